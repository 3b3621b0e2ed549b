"""The rules that AMIE prints: the first column of its table, between the lines of its log."""

import re
from collections.abc import Iterator

from reasoner.errors import InputError
from reasoner.kg.data.vocabulary import Vocabulary
from reasoner.kg.files.anyburl import known, split_inequalities, unquoted_atom
from reasoner.logic.terms import Atom, Clause, Term, Var

RULE = re.compile(
    r"^(?!%)(?![^\n]*:-)([^\t\n]*\?[a-z][^\t\n]*?) => ([^\t\n]*\?[a-z][^\t\n]*)", re.MULTILINE
)

_VARIABLE = re.compile(r"\?[a-z]\d*")


def amie_clause(body: str, head: str, vocabulary: Vocabulary, place: str) -> Clause:
    """An atom is `?a  born_in  ?b`, or `born_in(?a,?b)`. A name may stand in angle brackets."""

    def term(name: str, _: str = "") -> Term | None:
        return Var(name) if _VARIABLE.fullmatch(name) else known(name, vocabulary.entity_ids)

    def relation(name: str) -> str | None:
        return known(name, vocabulary.relation_ids)

    def atoms(text: str) -> Iterator[Atom]:
        if not any(map(_VARIABLE.fullmatch, text.split())):
            for each in re.split(r"(?<=\)) +(?=\S+\()", text):
                yield unquoted_atom(each, relation, term, place)
            return
        words = re.split(" {2,}" if "  " in text else " ", text)
        for start in range(0, len(words), 3):
            first, name, second = [*words[start : start + 3], "", ""][:3]
            found, *ends = relation(name), term(first), term(second)
            if not (found and ends[0] and ends[1]):
                raise InputError(
                    f"{place}: {first} {name} {second} has a name that the graph lacks"
                )
            yield Atom(str(found), (ends[0], ends[1]))

    body, tests = split_inequalities(body)
    return Clause(next(atoms(head.strip())), (*atoms(body.strip()), *tests))
