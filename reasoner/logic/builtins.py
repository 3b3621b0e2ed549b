"""Prolog's own predicates that a program might call. Taken as undefined, they would be false.

`builtins.txt` lists the system predicates of SWI-Prolog 9.0.4, and the exports of its libraries
`lists`, `apply`, `aggregate` and `solution_sequences`.
"""

from functools import cache
from importlib import resources

_BY_CAUSE = {
    "negation is not supported": "not/1 tnot/1 forall/2 \\+/1",
    "arithmetic is not supported": "is/2 between/3 succ/2 plus/3 </2 >/2 =</2 >=/2 =:=/2 =\\=/2",
    "dif/2 is not supported; use \\= after the goals that bind its variables": "dif/2",
}
_CAUSES = {name: cause for cause, names in _BY_CAUSE.items() for name in names.split()}

# These take goals as arguments, which would otherwise be refused as function symbols.
META_CALLS = frozenset("call findall bagof setof aggregate_all once ignore catch assertz".split())


def refusal(signature: tuple[str, int]) -> str | None:
    """Why a predicate that the program does not define cannot be called, if it is Prolog's."""
    name = f"{signature[0]}/{signature[1]}"
    if name not in _CAUSES and name in _built_in():
        return f"Prolog's built-in {name} is not supported; if it is yours, declare it dynamic"
    return _CAUSES.get(name)


@cache
def _built_in() -> frozenset[str]:
    return frozenset(
        resources.files(__package__).joinpath("builtins.txt").read_text("utf-8").split()
    )
