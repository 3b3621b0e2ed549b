"""The types of entities, and the counts of unary rules, whose body is a type."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from reasoner.kg.data.arcs import X, Y, arc_of, given_variable, inverse
from reasoner.kg.data.graph import Graph
from reasoner.kg.grounding.hiding import Hidden
from reasoner.kg.rules.counts import Counts
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.unary import ANY, columns_of, row_of


class Types:
    """Entities by T types. A type is to have an edge of some arc: to one value, or to ANY."""

    def __init__(self, graph: Graph) -> None:
        heads, relations, tails = graph.facts.astype(np.int64).T
        self._size = graph.num_entities
        entities, arcs = np.r_[heads, tails], np.r_[arc_of(relations), arc_of(relations, Y)]
        keys = [
            self._key(arcs, np.r_[tails, heads]),
            self._key(arcs, ANY),
            np.full(self._size, self._key(ANY, ANY)),
        ]
        self._keys, columns = np.unique(np.concatenate(keys), return_inverse=True)
        self.arcs, self.values = np.array(np.divmod(self._keys, self._size + 1)) - 1  # [T] each
        cells = np.r_[entities, entities, : self._size].astype(np.int32), columns.astype(np.int32)
        # One more column, for the types that nothing has.
        shape = (self._size, len(self._keys) + 1)
        self.matrix = sparse.csc_array((np.ones(len(columns), np.float32), cells), shape)  # edges
        self.sizes = np.diff(self.matrix.indptr)  # [T + 1] entities with each type

    def columns(self, arcs: np.ndarray | int, values: np.ndarray | int) -> np.ndarray:
        keys = self._key(np.asarray(arcs, np.int64), values)
        found = self._keys.searchsorted(keys)
        return np.where(self._keys.take(found, mode="clip") == keys, found, len(self._keys))

    def of_entity(self, entity: int, hidden: Hidden | None = None) -> list[tuple[int, int, int]]:
        """The arc, the value and the groundings of each of its types. `hidden` has one row."""
        rows = self.by_entity
        span = slice(rows.indptr[entity], rows.indptr[entity + 1])
        columns = rows.indices[span]
        found = np.c_[self.arcs[columns], self.values[columns], rows.data[span].astype(int)]
        for start, arc, end in hidden.edges() if hidden else ():
            if start == entity:
                found[:, 2] -= (found[:, 0] == arc) & np.isin(found[:, 1], (end, ANY))
        return list(zip(*found[found[:, 2] > 0].T.tolist(), strict=True))

    @cached_property
    def by_entity(self) -> sparse.csr_array:
        return self.matrix.tocsr()

    def totals(self, values: np.ndarray) -> np.ndarray:
        """[T] for each type, the sum of `values`, [E], over the entities that have it."""
        return (self._holders @ values.astype(np.float32))[:-1]

    @cached_property
    def _holders(self) -> sparse.csr_array:
        return self.matrix.sign().T

    def groundings(
        self, entities: np.ndarray, columns: np.ndarray, hidden: Hidden | None = None
    ) -> sparse.csr_array:
        """[N, C] the edges that give each entity each of some sorted, distinct types.

        `hidden` has a row for each of `entities`.
        """
        counts = self.matrix[:, columns].tocsr()[entities]
        if hidden is None or not len(columns):
            return counts
        rows, lost = [], []
        for arc in (hidden.arc, inverse(hidden.arc)):
            sources, targets = hidden.ends(arc)
            own = np.flatnonzero(entities == sources)
            rows += [own, own]
            lost += [self.columns(arc, value) for value in (targets[own], np.full(len(own), ANY))]
        places = columns.searchsorted(wanted := np.concatenate(lost))
        asked = columns.take(places, mode="clip") == wanted
        cells = np.concatenate(rows)[asked].astype(np.int32), places[asked].astype(np.int32)
        return counts - sparse.csr_array((np.ones(asked.sum(), np.float32), cells), counts.shape)

    def firings(
        self, rules: Sequence[Rule], ends: tuple[np.ndarray, np.ndarray], hidden: Hidden
    ) -> Iterator[tuple[Rule, np.ndarray, np.ndarray]]:
        """Each rule with the places of the pairs for which it fires, and its groundings there.

        `ends` has the heads and the tails of N pairs, and `hidden` a row for each.
        """
        variables, arcs, values, constants = columns_of(rules)
        for variable in np.unique(variables).tolist():
            own = np.flatnonzero(variables == variable)
            columns, column_of = np.unique(
                self.columns(arcs[own], values[own]), return_inverse=True
            )
            table = self.groundings(ends[variable], columns, hidden).tocsc()
            for index, column in zip(own.tolist(), column_of, strict=True):
                span, constant = slice(*table.indptr[column : column + 2]), constants[index]
                pairs, counts = table.indices[span], table.data[span]
                fires = (ends[1 - variable][pairs] == constant) | (constant == ANY)
                yield rules[index], pairs[fires], counts[fires]

    def _key(self, arcs: np.ndarray | int, values: np.ndarray | int) -> np.ndarray:
        return np.asarray((arcs + 1) * (self._size + 1) + values + 1)


def count_unary(graph: Graph, types: Types, rules: Sequence[Rule]) -> dict[Rule, Counts]:
    """Exact counts. A free variable ranges over the entities that the relation has in its place."""
    groups: dict[int, list[Rule]] = {}
    for rule in rules:
        groups.setdefault(arc_of(rule.relation, row_of(rule).variable), []).append(rule)
    return {
        rule: counts
        for arc, group in groups.items()
        for rule, counts in zip(group, _count(graph, types, arc, group), strict=True)
    }


def _count(graph: Graph, types: Types, arc: int, rules: list[Rule]) -> list[Counts]:
    """For rules about the variable that `arc` leaves."""
    edges, back = graph.adjacency(arc), graph.adjacency(inverse(arc))
    _, arcs, values, constants = columns_of(rules)
    columns, column_of = np.unique(types.columns(arcs, values), return_inverse=True)
    sources, targets = edges.matrix.nonzero()
    free = constants == ANY

    def support(hidden: Hidden | None) -> np.ndarray:
        facts, held = types.groundings(sources, columns, hidden).nonzero()
        shape = (graph.num_entities, len(columns))
        table = sparse.csr_array((np.ones(len(facts), int), (targets[facts], held)), shape)
        return np.where(free, table.sum(axis=0)[column_of], table[constants, column_of])

    others = np.where(free, len(back.sources.ids), 1)
    body_size = types.sizes[columns][column_of] * others
    if given_variable(arc) == X:
        subjects = types.groundings(edges.sources.ids, columns).count_nonzero(axis=0)
        pca_body_size = subjects[column_of] * others
    else:
        pca_body_size = body_size * (free | (back.degree[constants] > 0))
    head_size = np.full(len(rules), len(sources))
    held_out = support(Hidden(arc, sources, targets))
    table = np.stack([support(None), body_size, pca_body_size, head_size, held_out], axis=1)
    return [Counts(*row) for row in table.tolist()]
