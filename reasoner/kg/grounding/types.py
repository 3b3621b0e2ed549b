"""The types of entities, and the counts of unary rules, whose body is a type."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from reasoner.kg.data.arcs import X, arc_of, given_variable, inverse
from reasoner.kg.data.graph import Graph
from reasoner.kg.data.space import Space, spans, starts_of
from reasoner.kg.grounding.hiding import Hidden
from reasoner.kg.rules.counts import Counts
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.unary import ANY, columns_of, row_of

_COMMON = 3  # entities with a type, from which a rule may be learned of it
_LOOK_UP = 16  # holders of a type that are listed in the time in which one is looked up


class Types:
    """A type is to have an edge of some arc: to one value, or to ANY. Each has a *column*.

    The holders of a type with a value are the ends of a fan, whose number is its column. The arcs
    follow, then the type that all entities have, and then one that none has.
    """

    def __init__(self, graph: Graph) -> None:
        self._graph, self._fans = graph, graph.fans
        self._first = self._fans.size  # of the columns without a value
        self._everyone = self._first + 2 * graph.num_relations
        self._sizes = np.r_[np.diff(self._fans.of_arcs), graph.num_entities, 0]  # of those

    def columns(self, arcs: np.ndarray | int, values: np.ndarray | int) -> np.ndarray:
        fans, nobody = self._fans.find(inverse(arcs), values), self._everyone + 1
        arcs = np.where(np.less(arcs, 2 * self._graph.num_relations), arcs, nobody - self._first)
        general = np.where(arcs == ANY, self._everyone, self._first + arcs)
        return np.where(values == ANY, general, np.where(fans < self._first, fans, nobody))

    def described(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Their arcs and their values."""
        arcs = np.where(columns < self._everyone, columns - self._first, ANY)
        values, own = np.full(len(columns), ANY), np.flatnonzero(columns < self._first)
        arcs[own] = inverse(self._fans.arcs(columns[own]))
        values[own] = self._fans.entities[columns[own]]
        return arcs, values

    def sizes(self, columns: np.ndarray) -> np.ndarray:
        """The entities that have each."""
        general = self._sizes.take(columns - self._first, mode="clip")
        return np.where(
            columns < self._first, self._fans.sizes(columns.clip(0, self._first)), general
        )

    def holders(self, columns: np.ndarray) -> sparse.csr_array:
        """[C, E] the edges that give each entity each of some sorted types."""
        fans, size = self._fans, self._graph.num_entities
        valued = columns[: columns.searchsorted(self._first)]
        entities = [fans.ends.take(spans(fans.firsts[valued], fans.sizes(valued)))]
        counts: list[np.ndarray] = [np.ones(len(entities[0]), np.float32)]
        for column in columns[len(valued) :].tolist():
            if column < self._everyone:
                low, high = fans.of_arcs[column - self._first :][:2]
                entities.append(fans.entities[low:high])
                counts.append(fans.firsts[low + 1 : high + 1] - fans.firsts[low:high])
            elif column == self._everyone:
                entities.append(self._graph.everything.ids)
                counts.append(np.ones(size, np.float32))
        arrays = np.concatenate(counts, dtype=np.float32), np.concatenate(entities)
        return sparse.csr_array((*arrays, starts_of(self.sizes(columns))), (len(columns), size))

    @cached_property
    def common(self) -> tuple[np.ndarray, sparse.csr_array]:
        """[T] the columns that rules may be learned of, and [E, T] whether an entity has each."""
        sizes = np.r_[np.diff(self._fans.firsts), self._sizes[:-2].astype(np.int32)]
        holders = self.holders(columns := np.flatnonzero(sizes >= _COMMON))
        holders.data = np.ones(holders.nnz, bool)
        return columns, holders.T.tocsr()

    def groundings(
        self, entities: np.ndarray, columns: np.ndarray, hidden: Hidden | None = None
    ) -> sparse.csr_array:
        """[N, C] the edges that give each entity each of some sorted, distinct types.

        `hidden` has a row for each of `entities`.
        """
        asked = Space.of(entities, self._graph.num_entities)
        is_few = asked.size * len(columns) * _LOOK_UP < self.sizes(columns).sum()
        table = self._looked_up(asked, columns) if is_few else self._listed(asked, columns)
        counts = table[asked.places(entities)]
        if hidden is None or not len(columns):
            return counts
        rows, lost = [], []
        for arc in (hidden.arc, inverse(hidden.arc)):
            sources, targets = hidden.ends(arc)
            own = np.flatnonzero(entities == sources)
            rows += [own, own]
            lost += [self.columns(arc, value) for value in (targets[own], np.full(len(own), ANY))]
        places = columns.searchsorted(wanted := np.concatenate(lost))
        is_asked = columns.take(places, mode="clip") == wanted
        cells = np.concatenate(rows)[is_asked].astype(np.int32), places[is_asked].astype(np.int32)
        return counts - sparse.csr_array((np.ones(len(cells[0]), np.float32), cells), counts.shape)

    def counts(self, entities: np.ndarray, arcs: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The edges that give each entity the type beside it. The three are broadcast."""
        general = np.where(arcs == ANY, 1, self._fans.sizes(self._fans.find(arcs, entities)))
        return np.where(values == ANY, general, self._graph.edges.has(entities, arcs, values))

    def _looked_up(self, asked: Space, columns: np.ndarray) -> sparse.csr_array:
        counts = self.counts(asked.ids[:, None], *self.described(columns))
        return sparse.csr_array((counts * (columns <= self._everyone)).astype(np.float32))

    def _listed(self, asked: Space, columns: np.ndarray) -> sparse.csr_array:
        holders = self.holders(columns)
        kept = np.flatnonzero((places := asked.places(holders.indices)) < asked.size)
        starts = kept.searchsorted(holders.indptr).astype(np.int32)
        arrays = holders.data.take(kept), places.take(kept), starts
        return sparse.csc_array(arrays, (asked.size, len(columns))).tocsr()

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
    sources, targets = graph.ends(arc)
    free = constants == ANY

    def support(hidden: Hidden | None) -> np.ndarray:
        facts, held = types.groundings(sources, columns, hidden).nonzero()
        cells = back.sources.places(targets[facts]), held
        table = sparse.csr_array(
            (np.ones(len(facts), int), cells), (len(back.starts), len(columns))
        )
        own = table[back.sources.places(constants), column_of]
        return np.where(free, table.sum(axis=0)[column_of], own)

    others = np.where(free, back.sources.size, 1)
    body_size = types.sizes(columns)[column_of] * others
    if given_variable(arc) == X:
        subjects = types.groundings(edges.sources.ids, columns).count_nonzero(axis=0)
        pca_body_size = subjects[column_of] * others
    else:
        pca_body_size = body_size * (free | (back.degree[constants] > 0))
    head_size = np.full(len(rules), len(sources))
    held_out = support(Hidden(arc, sources, targets))
    table = np.stack([support(None), body_size, pca_body_size, head_size, held_out], axis=1)
    return [Counts(*row) for row in table.tolist()]
