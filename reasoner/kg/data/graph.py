"""Facts as one sparse matrix for each arc."""

import copy
from collections.abc import Hashable
from functools import cached_property

import numpy as np
from scipy import sparse

from reasoner.kg.data.arcs import orient, relation_of
from reasoner.kg.data.values import Values
from reasoner.runtime.cache import Cache

_CACHE_BYTES = 2**28


class Space:
    """Some of the entities, numbered from 0: the axis of a dense block."""

    def __init__(self, members: np.ndarray) -> None:
        self.ids = np.flatnonzero(members).astype(np.int32)  # [n] entity at each position
        self.positions = np.full(len(members), -1, np.int32)  # [E] position, -1 if absent
        self.positions[self.ids] = np.arange(len(self.ids))


class Adjacency:
    """Weighted edges between entities."""

    def __init__(self, matrix: sparse.csr_array) -> None:
        self.matrix = matrix  # [E, E] float32
        self.degree = np.diff(matrix.indptr)  # [E] edges out of each entity

    @cached_property
    def sources(self) -> Space:
        """The entities that some edge leaves."""
        return Space(self.degree > 0)

    @cached_property
    def targets(self) -> Space:
        """The entities that some edge leads to."""
        members = np.zeros(len(self.degree), bool)
        members[self.matrix.indices] = True
        return Space(members)

    @cached_property
    def _into_targets(self) -> sparse.csr_array:
        return self.matrix.T.tocsr()[self.targets.ids]

    def neighbours(self, entity: int) -> list[int]:
        starts = self.matrix.indptr
        return self.matrix.indices[starts[entity] : starts[entity + 1]].tolist()

    def weights(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """The weight of the edge from each source to its target, or 0."""
        return self.matrix[sources, targets] if len(sources) else np.zeros(0, np.float32)

    def from_space(self, space: Space) -> sparse.csr_array:
        """[targets, space]: the edges that leave `space`, ready to multiply a dense block."""
        edges = self._into_targets
        columns = space.positions[edges.indices]
        kept = columns >= 0
        starts = np.concatenate([[0], kept.cumsum()]).astype(np.int32)[edges.indptr]
        shape = (edges.shape[0], len(space.ids))
        return sparse.csr_array((edges.data[kept], columns[kept], starts), shape=shape)


class Graph:
    """A set of facts. Matrices are made when first needed, and kept within a fixed memory."""

    def __init__(
        self, facts: np.ndarray, num_entities: int, num_relations: int, values: Values | None = None
    ) -> None:
        """`facts` is [N, 3]: distinct rows of head, relation and tail."""
        self.num_entities = num_entities
        self.num_relations = num_relations
        self.values = values or Values()
        facts = facts[np.lexsort((facts[:, 2], facts[:, 0], facts[:, 1]))].astype(np.int32)
        self.sizes = np.bincount(facts[:, 1], minlength=num_relations)  # [R] facts a relation
        self._pairs = np.split(facts[:, [0, 2]], self.sizes.cumsum()[:-1])
        self.everything = Space(np.ones(num_entities, bool))
        self._hidden: dict[int, Hashable] = {}
        self._cache = Cache(_CACHE_BYTES)

    @property
    def facts(self) -> np.ndarray:
        """[N, 3] head, relation and tail."""
        heads, tails = np.concatenate(self._pairs).T
        return np.stack([heads, np.repeat(np.arange(self.num_relations), self.sizes), tails], 1)

    def pairs(self, relation: int) -> np.ndarray:
        """[N, 2] the heads and tails of a relation's facts, sorted."""
        return self._pairs[relation]

    def adjacency(self, arc: int) -> Adjacency:
        pairs = self._pairs[relation_of(arc)]
        key = ("adjacency", arc, self._hidden.get(relation_of(arc)))
        size = 16 * self.num_entities + 24 * len(pairs)
        return self._cache.get(key, lambda: self._edges(*orient(arc, *pairs.T)), size)

    def folds(self, relation: int, count: int) -> np.ndarray:
        """[N] the fold of each of `pairs(relation)`: random, but always the same."""
        size = len(self._pairs[relation])
        return self._cache.get(
            ("folds", relation, count, size),
            lambda: np.random.default_rng(relation).permutation(size) % count,
            8 * size,
        )

    def without_fold(self, relation: int, fold: int, count: int) -> "Graph":
        """This graph with one of `count` folds of a relation's facts hidden."""

        def build() -> Graph:
            graph = copy.copy(self)
            graph._pairs = list(self._pairs)
            graph._pairs[relation] = self._pairs[relation][self.folds(relation, count) != fold]
            graph.sizes = self.sizes.copy()
            graph.sizes[relation] = len(graph._pairs[relation])
            graph._hidden = {relation: (fold, count)}
            return graph

        assert not self._hidden, "only one fold can be hidden at a time"
        size = 8 * len(self._pairs[relation]) + 16 * self.num_relations
        return self._cache.get(("without", relation, fold, count), build, size)

    @property
    def version(self) -> Hashable:
        """Tells this graph from those that share its cache."""
        return tuple(self._hidden.items())

    def links(self, backwards: bool = False) -> Adjacency:
        """The number of facts from each entity to each other, of any relation."""

        def build() -> Adjacency:
            return self._edges(*self.facts[:, [2, 0] if backwards else [0, 2]].astype(np.int32).T)

        size = 8 * (int(self.sizes.sum()) + self.num_entities)
        return self._cache.get(("links", backwards, self.version), build, size)

    @property
    def neighbours(self) -> Adjacency:
        """The number of facts between each two entities, in either direction."""
        return self._cache.get(
            ("neighbours", self.version),
            lambda: Adjacency(self.links().matrix + self.links(backwards=True).matrix),
            16 * (int(self.sizes.sum()) + self.num_entities),
        )

    @property
    def degrees(self) -> np.ndarray:
        """[E] the facts of each entity. A self-loop counts twice."""
        return self._cache.get(
            ("degrees", self.version),
            lambda: np.bincount(self.facts[:, [0, 2]].ravel(), minlength=self.num_entities),
            8 * self.num_entities,
        )

    def _edges(self, sources: np.ndarray, targets: np.ndarray) -> Adjacency:
        ones, shape = np.ones(len(sources), np.float32), (self.num_entities, self.num_entities)
        return Adjacency(sparse.csr_array((ones, (sources, targets)), shape))


def oriented(facts: np.ndarray, arc: int) -> np.ndarray:
    """[N, 2] where each of `facts`, [M, 3], starts and ends, if it is an edge of `arc`."""
    return facts[facts[:, 1] == relation_of(arc)][:, orient(arc, 0, 2)]
