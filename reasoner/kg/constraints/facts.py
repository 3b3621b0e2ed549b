"""A graph's facts and values by name, in a form that is cheap to change."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import cast

from reasoner.kg.data.adjacency import Adjacency
from reasoner.kg.data.arcs import X, Y, arc_of, orient
from reasoner.kg.data.graph import Graph
from reasoner.kg.data.values import as_date, as_number, shown
from reasoner.kg.data.vocabulary import Triple, Vocabulary

End = str | float  # an entity's name, or a value's number
Fact = tuple[str, str, End]


def as_fact(fact: Triple, names: Vocabulary) -> Fact:
    """A value, in any spelling, becomes its number."""
    (head, name, tail), values = fact, names.values
    if name not in values.ids:
        return fact
    number = (as_date if values.attributes[values.ids[name]].is_date else as_number)(str(tail))
    return fact if number is None else (head, name, number)


class _Index(dict[End, dict[End, None]]):
    """One end of a relation's facts by the other, in a stable order. It is filled as it is read."""

    def __init__(self, names: Vocabulary, edges: Adjacency | None) -> None:
        self._names, self._edges = names, edges

    def __missing__(self, start: End) -> dict[End, None]:
        self[start] = found = dict.fromkeys(self._stored(start))
        return found

    def pairs(self) -> Iterator[tuple[End, End]]:
        ids: list[int] = self._edges.sources.ids.tolist() if self._edges else []
        stored = dict.fromkeys(self._names.entities[number] for number in ids)
        for start in [*stored, *(start for start in self if start not in stored)]:
            yield from ((start, end) for end in self[start])

    def _stored(self, start: End) -> list[End]:
        if self._edges is None or (number := self._names.entity_ids.get(cast(str, start))) is None:
            return []
        return [self._names.entities[end] for end in self._edges.neighbours(number)]


class Facts:
    def __init__(self, names: Vocabulary, graph: Graph) -> None:
        self.vocabulary, self.graph = names, graph
        self.changes: set[Fact] = set()  # by which they differ from the graph's
        self._index = cache(self._new_index)

    def _new_index(self, name: str, given: int) -> _Index:
        names, values = self.vocabulary, self.vocabulary.values
        if name in names.relation_ids:
            return _Index(names, self.graph.adjacency(arc_of(names.relation_ids[name], given)))
        index, rows = _Index(names, None), values.rows(values.ids.get(name, -1))
        for owner, number in zip(values.owners[rows], values.numbers[rows].tolist(), strict=True):
            start, end = orient(given, names.entities[owner], number)
            index[start][end] = None
        return index

    def __contains__(self, fact: Fact) -> bool:
        return fact[2] in self.tails(fact[0], fact[1])

    def shown(self, fact: Fact) -> Triple:
        """As results have it: a value is a number or an ISO date."""
        (head, name, tail), values = fact, self.vocabulary.values
        if isinstance(tail, str):
            return head, name, tail
        return head, name, cast(str, shown(tail, values.attributes[values.ids[name]].is_date))

    def read(self, fact: Triple) -> Fact:
        return as_fact(fact, self.vocabulary)

    def tails(self, head: End, relation: str) -> Collection[End]:
        return self._index(relation, X)[head]

    def heads(self, relation: str, tail: End) -> Collection[End]:
        return self._index(relation, Y)[tail]

    def pairs(self, relation: str) -> Iterator[tuple[End, End]]:
        return self._index(relation, X).pairs()

    def add(self, fact: Fact) -> None:
        head, relation, tail = fact
        self._index(relation, X)[head][tail] = self._index(relation, Y)[tail][head] = None
        self.changes ^= {fact}

    def remove(self, fact: Fact) -> None:
        head, relation, tail = fact
        del self._index(relation, X)[head][tail], self._index(relation, Y)[tail][head]
        self.changes ^= {fact}

    def change(self, removed: Iterable[Fact], added: Iterable[Fact]) -> None:
        for fact in removed:
            self.remove(fact)
        for fact in added:
            self.add(fact)

    @contextmanager
    def changed(self, removed: Collection[Fact], added: Collection[Fact]) -> Iterator[None]:
        """For a while. All of `removed` are there, and none of `added`."""
        self.change(removed, added)
        try:
            yield
        finally:
            self.change(added, removed)
