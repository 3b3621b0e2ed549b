"""Queries and facts as a user gives them. A label may stand for its id."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from reasoner.errors import InputError
from reasoner.kg.data.fact_table import FactTable, Rows, as_negatives, as_triples
from reasoner.kg.data.values import as_date, as_number
from reasoner.kg.data.vocabulary import Triple, Vocabulary
from reasoner.kg.files.triples import open_facts
from reasoner.kg.prediction.ranked.query import linked
from reasoner.logic.goals import called
from reasoner.logic.labels import Labels
from reasoner.logic.parser import parse_query
from reasoner.logic.terms import Atom, Builtin, Term, Var, mapped, terms_of, variables

Query = tuple[str | None, str, str | None]  # None is the missing end; with none, a fact to check
Goals = list[Atom]  # a query of several atoms

_log = logging.getLogger(__name__)


def read_query(text: str, names: Vocabulary, place: str = "<query>") -> Query | Goals:
    goals, entities = parse_query(text, place, numerals_as_names=True), names.labels.entities
    for variable in variables(goals):
        entities.check_not_a_name(variable, place)
    hints = list(filter(None, map(entities.hint, variables(goals))))
    if len(goals) > 1 or any(isinstance(term, str) for term in terms_of(goals)):
        for hint in hints:
            _log.warning("warning: %s: %s", place, hint)
    if len(goals) > 1 or names.labels.relations.id_or_same(goals[0].predicate) in names.values.ids:
        return _checked(goals, names, place)
    is_plain = len(goals) == 1 and not isinstance(goals[0], Builtin) and len(goals[0].args) == 2
    if not (is_plain and all(term and isinstance(term, str | Var) for term in goals[0].args)):
        raise InputError(f"{place}: expected atoms with two arguments, such as r(ann, X)")
    head, tail = (term if isinstance(term, str) else None for term in goals[0].args)
    if hints and head is tail is None:
        raise InputError(f"{place}: {hints[0]}")
    return _with_ids((head, goals[0].predicate, tail), names.labels, place)


def read_queries(path: str | Path, names: Vocabulary, **reading: Any) -> list[Query]:
    """From a table with `?` for a missing end. A row that is marked false is asked too."""
    table, queries = _open(path, names.labels, reading), []
    for line, (head, relation, tail) in table.complete():
        query = None if head == "?" else head, relation, None if tail == "?" else tail
        queries.append(_with_ids(query, names.labels, table.place(line)))
    if not queries:
        raise InputError(f"{path}: holds no query")
    return queries


def relations_of(query: Query | Goals, names: Vocabulary) -> list[str]:
    if isinstance(query, tuple):
        return [query[1]]
    return [name for name, _ in called(query, ()) if name in names.relation_ids]


def read_facts(facts: str | Path | Rows, labels: Labels, **reading: Any) -> Iterator[Triple]:
    """Every row. A name that is neither an id nor a label stays, even an empty one."""
    if not isinstance(facts, str | Path):
        return _known(as_triples(facts, with_gaps=True), labels)
    rows = [fact for _, fact in _open(facts, labels, reading).with_gaps()]
    return _known(_not_empty(rows, facts), labels)


def read_negatives(facts: str | Path | Rows, labels: Labels, **reading: Any) -> Iterator[Triple]:
    """Like `read_facts`. If rows are marked true or false, only the false ones."""
    if not isinstance(facts, str | Path):
        return _known(as_negatives(facts), labels)
    return _known(_not_empty(_open(facts, labels, reading).negatives(), facts), labels)


def _with_ids(query: Query, labels: Labels, place: str) -> Query:
    head, relation, tail = query
    if head is None and tail is None:
        raise InputError(
            f"{place}: both ends are open; a name with a capital first stands in single quotes,"
            " and --missing lists likely facts"
        )
    ends = [end and labels.entities.id(end, place) for end in (head, tail)]
    return ends[0], labels.relations.id(relation, place), ends[1]


def _checked(goals: Iterable[Atom], names: Vocabulary, place: str) -> Goals:
    def entity(term: Term) -> Term:
        """A number or a date may be meant as a value."""
        if not isinstance(term, str) or as_number(term) is not None or as_date(term) is not None:
            return term
        return names.labels.entities.id(term, place)

    found = [mapped(goal, entity, names.labels.relations.id_or_same) for goal in goals]
    try:
        linked(found, names)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    return found


def _open(path: str | Path, labels: Labels, reading: dict[str, Any]) -> FactTable:
    return open_facts(Path(path).expanduser(), entities=labels.entities, **reading)


def _not_empty(facts: list[Triple], path: str | Path) -> list[Triple]:
    if not facts:
        raise InputError(f"{path}: holds no fact")
    return facts


def _known(facts: Iterable[Triple], labels: Labels) -> Iterator[Triple]:
    entity, relation = labels.entities.id_or_same, labels.relations.id_or_same
    return ((entity(h), relation(r), entity(t)) for h, r, t in facts)
