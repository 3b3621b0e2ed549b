"""The queries and the labels of `launch.predict`."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from reasoner.errors import InputError
from reasoner.kg.data.vocabulary import Vocabulary
from reasoner.kg.files.rdf import is_rdf, read_rdf_labels
from reasoner.kg.files.tables import read_rows
from reasoner.kg.files.triples import numbered_triples
from reasoner.kg.files.user_rules import check_not_a_name
from reasoner.logic.parser import parse_query
from reasoner.logic.terms import Var
from reasoner.runtime.suggestions import did_you_mean

Query = tuple[str | None, str, str | None]  # None is the missing end; with none, a fact to check


def read_labels(path: Path, names: Vocabulary) -> dict[str, str]:
    """An id and its name on each row, whatever cells follow; or RDF with `rdfs:label`."""
    if is_rdf(path):
        labels = read_rdf_labels(path)
    else:
        labels = {cells[0]: cells[1] for _, cells in read_rows(path, 2) if len(cells) > 1}
    if labels.keys().isdisjoint([*names.entities, *names.relations]):
        raise InputError(
            f"{path}: has no label for any of the graph's ids, such as {names.entities[0]!r}"
        )
    return labels


def read_relations(texts: Iterable[str], names: Vocabulary, labels: Mapping[str, str]) -> list[str]:
    relations = _Names("relation", names.relation_ids, labels)
    return [relations.id(text, "--relation") for text in texts]


def read_queries(
    texts: Iterable[str], path: str | None, names: Vocabulary, labels: Mapping[str, str]
) -> list[Query]:
    """All are checked before any is answered. A label may stand for its id."""
    entities = _Names("entity", names.entity_ids, labels)
    relations = _Names("relation", names.relation_ids, labels)
    queries = []
    for place, (head, relation, tail) in (*_from_flags(texts, names), *_from_file(path)):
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


def _from_flags(texts: Iterable[str], names: Vocabulary) -> Iterator[tuple[str, Query]]:
    for text in texts:
        goals = parse_query(text, "--query", numerals_as_names=True)
        if len(goals) != 1 or len(goals[0].args) != 2 or "" in goals[0].args:
            raise InputError("--query: expected one atom with two arguments, such as r(ann, X)")
        for term in goals[0].args:
            if isinstance(term, Var):
                check_not_a_name(term, names, "--query")
        head, tail = (term if isinstance(term, str) else None for term in goals[0].args)
        yield "--query", (head, goals[0].predicate, tail)


def _from_file(path: str | None) -> Iterator[tuple[str, Query]]:
    for number, (head, relation, tail) in (
        () if path is None else numbered_triples(Path(path).expanduser())
    ):
        yield (
            f"{path}:{number}",
            (None if head == "?" else head, relation, None if tail == "?" else tail),
        )


class _Names:
    def __init__(self, kind: str, ids: Mapping[str, int], labels: Mapping[str, str]) -> None:
        self._kind, self._ids = kind, ids
        self._by_label: dict[str, list[str]] = {}
        for name, label in labels.items():
            if name in ids:
                self._by_label.setdefault(label, []).append(name)

    def id(self, name: str, place: str) -> str:
        found = [name] if name in self._ids else self._by_label.get(name, [])
        if len(found) > 1:
            raise InputError(
                f"{place}: {name!r} is the label of {', '.join(found[:5])}; give the id"
            )
        if not found:
            hint = did_you_mean(name, [*self._ids, *self._by_label])
            raise InputError(f"{place}: the graph has no {self._kind} {name!r}{hint}")
        return found[0]
