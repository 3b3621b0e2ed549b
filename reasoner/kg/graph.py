"""Facts as one sparse matrix for each relation and direction.

A *label* is a relation with a direction: `2 * r` leads from a fact's head to its tail, and
`2 * r + 1` back, so `label ^ 1` is the inverse.
"""

import copy
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from cachetools import LRUCache
from scipy import sparse

T = TypeVar("T")

_CACHE_BYTES = 2**29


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

    def __init__(self, facts: np.ndarray, num_entities: int, num_relations: int) -> None:
        """`facts` is [N, 3]: distinct rows of head, relation and tail."""
        self.num_entities = num_entities
        self.num_relations = num_relations
        facts = facts[np.lexsort((facts[:, 2], facts[:, 0], facts[:, 1]))].astype(np.int32)
        self.sizes = np.bincount(facts[:, 1], minlength=num_relations)  # [R] facts a relation
        self._pairs = np.split(facts[:, [0, 2]], self.sizes.cumsum()[:-1])
        self.everything = Space(np.ones(num_entities, bool))
        self._hidden: dict[int, Hashable] = {}
        self._cache: LRUCache[Hashable, tuple[Any, int]] = LRUCache(_CACHE_BYTES, _size_of)

    @property
    def facts(self) -> np.ndarray:
        """[N, 3] head, relation and tail."""
        heads, tails = np.concatenate(self._pairs).T
        return np.stack([heads, np.repeat(np.arange(self.num_relations), self.sizes), tails], 1)

    def pairs(self, relation: int) -> np.ndarray:
        """[N, 2] the heads and tails of a relation's facts, sorted."""
        return self._pairs[relation]

    def adjacency(self, label: int) -> Adjacency:
        def build() -> Adjacency:
            pairs = self._pairs[label >> 1]
            ends = (pairs[:, label & 1], pairs[:, 1 - (label & 1)])
            shape = (self.num_entities, self.num_entities)
            return Adjacency(sparse.csr_array((np.ones(len(pairs), np.float32), ends), shape))

        key = ("adjacency", label, self._hidden.get(label >> 1))
        return self.cached(key, build, 16 * self.num_entities + 24 * len(self._pairs[label >> 1]))

    def folds(self, relation: int, count: int) -> np.ndarray:
        """[N] the fold of each of `pairs(relation)`: random, but always the same."""
        size = len(self._pairs[relation])
        return self.cached(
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
        return self.cached(("without", relation, fold, count), build, size)

    @property
    def version(self) -> Hashable:
        """Tells this graph from those that share its cache."""
        return tuple(self._hidden.items())

    def cached(self, key: Hashable, build: Callable[[], T], size: int) -> T:
        """Keeps a derived value of about `size` bytes. Graphs with a hidden fold share keys."""
        try:
            return self._cache[key][0]
        except KeyError:
            value = build()
            self._cache[key] = (value, min(size + 1000, _CACHE_BYTES))
            return value


def oriented(facts: np.ndarray, label: int) -> np.ndarray:
    """[N, 2] where each of `facts`, [M, 3], starts and ends, if it is an edge of `label`."""
    return facts[facts[:, 1] == label >> 1][:, [2, 0] if label & 1 else [0, 2]]


def _size_of(entry: tuple[Any, int]) -> int:
    return entry[1]
