"""The queries of `launch.predict`."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from launch.cli.labels import Labels
from reasoner.errors import InputError
from reasoner.kg.data.vocabulary import Triple, Vocabulary
from reasoner.kg.files.triples import open_facts
from reasoner.kg.files.user_rules import check_not_a_name
from reasoner.logic.parser import parse_query
from reasoner.logic.terms import Builtin, Var, variables

Query = tuple[str | None, str, str | None]  # None is the missing end; with none, a fact to check


def read_queries(
    texts: Iterable[str], path: str | None, names: Vocabulary, labels: Labels
) -> list[Query]:
    """All are checked before any is answered. A label may stand for its id."""
    entities, relations = labels.entities, labels.relations
    queries = []
    for place, (head, relation, tail) in (*_from_flags(texts, names, labels), *_from_file(path)):
        if head is None and tail is None:
            raise InputError(f"{place}: both ends are open; --missing lists likely facts")
        queries.append(
            (
                head and entities.id(head, place),
                relations.id(relation, place),
                tail and entities.id(tail, place),
            )
        )
    if not queries:
        raise InputError(f"{path}: holds no query")
    return queries


def _from_flags(
    texts: Iterable[str], names: Vocabulary, labels: Labels
) -> Iterator[tuple[str, Query]]:
    for text in texts:
        goals = parse_query(text, "--query", numerals_as_names=True)
        is_plain = len(goals) == 1 and not isinstance(goals[0], Builtin) and len(goals[0].args) == 2
        if not (is_plain and all(term and isinstance(term, str | Var) for term in goals[0].args)):
            raise InputError("--query: expected one atom with two arguments, such as r(ann, X)")
        for term in goals[0].args:
            if isinstance(term, Var):
                check_not_a_name(term, names, "--query")
                labels.entities.check_not_a_label(term, "--query")
        if not any(isinstance(term, str) for term in goals[0].args):
            for term in variables(goals):
                if hint := labels.entities.hint(term):
                    raise InputError(f"--query: {hint}")
        head, tail = (term if isinstance(term, str) else None for term in goals[0].args)
        yield "--query", (head, goals[0].predicate, tail)


def _from_file(path: str | None) -> Iterator[tuple[str, Query]]:
    for number, (head, relation, tail) in (
        () if path is None else open_facts(Path(path).expanduser())
    ):
        yield (
            f"{path}:{number}",
            (None if head == "?" else head, relation, None if tail == "?" else tail),
        )


def read_facts(path: str, labels: Labels, **reading: Any) -> Iterator[Triple]:
    """A label may stand for its id. A name that is neither stays as it is, even an empty one."""
    table, entity = open_facts(Path(path).expanduser(), **reading), labels.entities.id_or_same
    if (first := next(rows := table.with_gaps(), None)) is None:
        raise InputError(f"{path}: holds no fact")
    for _, (head, relation, tail) in chain([first], rows):
        yield entity(head), labels.relations.id_or_same(relation), entity(tail)
