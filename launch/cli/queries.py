"""The queries of `launch.predict`."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from launch.cli.labels import Labels
from reasoner.errors import InputError
from reasoner.kg.data.fact_table import FactTable
from reasoner.kg.data.vocabulary import Triple, Vocabulary
from reasoner.kg.files.triples import open_facts
from reasoner.kg.files.user_rules import check_not_a_name
from reasoner.kg.prediction.ranked.query import linked
from reasoner.logic.parser import parse_query
from reasoner.logic.terms import Atom, Builtin, Term, Var, mapped, terms_of, variables

Query = tuple[str | None, str, str | None]  # None is the missing end; with none, a fact to check
Goals = list[Atom]  # a query of several atoms

_log = logging.getLogger(__name__)


def read_queries(
    texts: Iterable[str], path: str | None, names: Vocabulary, labels: Labels, **reading: Any
) -> list[Query | Goals]:
    """All are checked before any is answered. A label may stand for its id."""

    def with_ids(place: str, query: Query) -> Query:
        (head, relation, tail), entities = query, labels.entities
        if head is None and tail is None:
            raise InputError(f"{place}: both ends are open; --missing lists likely facts")
        ends = [end and entities.id(end, place) for end in (head, tail)]
        return ends[0], labels.relations.id(relation, place), ends[1]

    typed = (_from_flag(text, names, labels) for text in texts)
    queries = [each if isinstance(each, list) else with_ids("--query", each) for each in typed]
    if path is not None:
        queries += [with_ids(*each) for each in _from_file(_open(path, labels, reading))]
    if not queries:
        raise InputError(f"{path}: holds no query")
    return queries


def _from_flag(text: str, names: Vocabulary, labels: Labels) -> Query | Goals:
    goals = parse_query(text, "--query", numerals_as_names=True)
    for variable in variables(goals):
        check_not_a_name(variable, names, "--query")
        labels.entities.check_not_a_label(variable, "--query")
    hints = list(filter(None, map(labels.entities.hint, variables(goals))))
    if len(goals) > 1 or any(isinstance(term, str) for term in terms_of(goals)):
        for hint in hints:
            _log.warning("warning: --query: %s", hint)
    if len(goals) > 1:
        return _checked(goals, names, labels)
    is_plain = len(goals) == 1 and not isinstance(goals[0], Builtin) and len(goals[0].args) == 2
    if not (is_plain and all(term and isinstance(term, str | Var) for term in goals[0].args)):
        raise InputError("--query: expected atoms with two arguments, such as r(ann, X)")
    head, tail = (term if isinstance(term, str) else None for term in goals[0].args)
    if hints and head is tail is None:
        raise InputError(f"--query: {hints[0]}")
    return head, goals[0].predicate, tail


def _checked(goals: Iterable[Atom], names: Vocabulary, labels: Labels) -> Goals:
    def entity(term: Term) -> Term:
        return labels.entities.id(term, "--query") if isinstance(term, str) else term

    found = [mapped(goal, entity, labels.relations.id_or_same) for goal in goals]
    try:
        linked(found, names)
    except InputError as error:
        raise InputError(f"--query: {error}") from None
    return found


def _from_file(table: FactTable) -> Iterator[tuple[str, Query]]:
    """A row that is marked false is asked like any other."""
    for line, (head, relation, tail) in table.complete():
        yield (
            table.place(line),
            (None if head == "?" else head, relation, None if tail == "?" else tail),
        )


def read_facts(path: str, labels: Labels, **reading: Any) -> Iterator[Triple]:
    """Every row. A label may stand for its id. A name that is neither stays, even an empty one."""
    return _with_ids(path, [fact for _, fact in _open(path, labels, reading).with_gaps()], labels)


def read_negatives(path: str, labels: Labels, **reading: Any) -> Iterator[Triple]:
    """Like `read_facts`. If rows are marked true or false, only the false ones."""
    return _with_ids(path, _open(path, labels, reading).negatives(), labels)


def _open(path: str, labels: Labels, reading: dict[str, Any]) -> FactTable:
    return open_facts(Path(path).expanduser(), entities=labels.entities, **reading)


def _with_ids(path: str, facts: list[Triple], labels: Labels) -> Iterator[Triple]:
    if not facts:
        raise InputError(f"{path}: holds no fact")
    entity, relation = labels.entities.id_or_same, labels.relations.id_or_same
    return ((entity(h), relation(r), entity(t)) for h, r, t in facts)
