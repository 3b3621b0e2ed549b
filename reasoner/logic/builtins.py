"""Prolog's own predicates that a program might call. Taken as undefined, they would be false."""

_BY_CAUSE = {
    "negation is not supported": "not/1 tnot/1 forall/2 \\+/1",
    "arithmetic is not supported": "is/2 between/3 succ/2 plus/3 </2 >/2 =</2 >=/2 =:=/2 =\\=/2",
    "lists are not supported": "member/2 memberchk/2 append/3 length/2 findall/3 bagof/3 setof/3",
    "dif/2 is not supported; use \\= after the goals that bind its variables": "dif/2",
    "Prolog's built-in {} is not supported": (
        "call/1 call/2 call/3 call/4 once/1 ignore/1 catch/3 throw/1 repeat/0 halt/0 halt/1"
        " var/1 nonvar/1 atom/1 number/1 integer/1 float/1 atomic/1 compound/1 callable/1"
        " ground/1 is_list/1 string/1 compare/3 ==/2 \\==/2 @</2 @>/2 @=</2 @>=/2 ;/2 ,/2 !/0"
        " functor/3 arg/3 copy_term/2 unify_with_occurs_check/2 clause/2 assert/1 asserta/1"
        " assertz/1 retract/1 retractall/1 write/1 writeln/1 writeq/1 print/1 format/1 format/2"
        " nl/0 tab/1 read/1 atom_length/2 atom_concat/3 atom_chars/2 atom_codes/2 atom_number/2"
        " atom_string/2 sub_atom/5 char_code/2 upcase_atom/2 downcase_atom/2"
    ),
}
_CAUSES = {name: cause for cause, names in _BY_CAUSE.items() for name in names.split()}


def refusal(signature: tuple[str, int]) -> str | None:
    """Why a predicate that the program does not define cannot be called, if it is Prolog's."""
    name = f"{signature[0]}/{signature[1]}"
    return _CAUSES[name].format(name) if name in _CAUSES else None
