"""Facts, sorted by arc, with what is derived from them."""

import copy
from collections.abc import Hashable
from functools import cached_property, partial

import numpy as np

from reasoner.kg.data.adjacency import Adjacency
from reasoner.kg.data.arcs import X, Y, arc_of, orient, relation_of
from reasoner.kg.data.edges import Edges, Fans
from reasoner.kg.data.space import BITS, Space, entity_of, packed, starts_of
from reasoner.kg.data.values import Values
from reasoner.runtime.cache import Cache

_CACHE_BYTES, _CACHE_BYTES_A_FACT = 2**28, 32  # whichever is more


class Graph:
    """A set of facts. An arc's matrix is made when it is needed, and kept within a fixed memory."""

    def __init__(
        self, facts: np.ndarray, num_entities: int, num_relations: int, values: Values | None = None
    ) -> None:
        """`facts` is [N, 3]: distinct rows of head, relation and tail."""
        self.num_entities = num_entities
        self.num_relations = num_relations
        self.values = values or Values()
        self.sizes = np.bincount(facts[:, 1], minlength=num_relations)  # [R] facts a relation
        self._by_arc, self._bounds = _by_arc(facts), starts_of(self.sizes.repeat(2)).tolist()
        self._hidden: dict[int, Hashable] = {}
        self._rest: dict[int, np.ndarray] = {}  # of the two arcs whose fold is hidden
        self.cache_bytes = max(_CACHE_BYTES, _CACHE_BYTES_A_FACT * len(facts))
        self._cache = Cache(self.cache_bytes)

    @property
    def facts(self) -> np.ndarray:
        """[N, 3] head, relation and tail."""
        heads, tails = np.hstack([self.ends(arc_of(r)) for r in range(self.num_relations)])
        relations = np.arange(self.num_relations, dtype=np.int32).repeat(self.sizes)
        return np.stack([heads, relations, tails], axis=1)

    def ends(self, arc: int) -> np.ndarray:
        """[2, N] where an arc's edges start and end, sorted."""
        if arc in self._rest:
            return self._rest[arc]
        return self._by_arc[:, self._bounds[arc] : self._bounds[arc + 1]]

    def pairs(self, relation: int) -> np.ndarray:
        """[N, 2] the heads and tails of a relation's facts, sorted."""
        return self.ends(arc_of(relation)).T

    def adjacency(self, arc: int) -> Adjacency:
        key = ("adjacency", arc, self._hidden.get(relation_of(arc)))
        size = adjacency_bytes(int(self.sizes[relation_of(arc)]), self.num_entities)
        return self._cache.get(key, lambda: Adjacency.of(self.ends(arc), self.num_entities), size)

    def folds(self, relation: int, count: int) -> np.ndarray:
        """[N] the fold of each of `pairs(relation)`: random, but always the same."""
        size = int(self.sizes[relation])
        return self._cache.get(
            ("folds", relation, count, size),
            lambda: np.random.default_rng(relation).permutation(size) % count,
            8 * size,
        )

    def without_fold(self, relation: int, fold: int, count: int) -> "Graph":
        """This graph with one of `count` folds of a relation's facts hidden."""

        def by_tail() -> np.ndarray:
            order = partial(np.argsort, self.pairs(relation)[:, 1], kind="stable")
            return self._cache.get(("by tail", relation), order, lambda found: found.nbytes)

        def build() -> Graph:
            graph = copy.copy(self)
            for name in ("degrees", "log_degrees", "isolated", "edges", "fans"):
                vars(graph).pop(name, None)
            is_kept = self.folds(relation, count) != fold
            graph._rest = {
                arc: self.ends(arc).compress(own, axis=1)
                for arc, own in enumerate((is_kept, is_kept[by_tail()]), arc_of(relation))
            }
            graph.sizes = self.sizes.copy()
            graph.sizes[relation] = is_kept.sum()
            graph._hidden = {relation: (fold, count)}
            return graph

        assert not self._hidden, "only one fold can be hidden at a time"
        size = 16 * int(self.sizes[relation]) + 16 * self.num_relations
        return self._cache.get(("without", relation, fold, count), build, size)

    @property
    def version(self) -> Hashable:
        """Tells this graph from those that share its cache."""
        return tuple(self._hidden.items())

    @cached_property
    def everything(self) -> Space:
        return Space.everything(self.num_entities)

    @cached_property
    def edges(self) -> Edges:
        return Edges(self._all, self.sizes.repeat(2), self.degrees)

    @cached_property
    def fans(self) -> Fans:
        return Fans(self._all, self.sizes.repeat(2), self.num_entities)

    @cached_property
    def degrees(self) -> np.ndarray:
        """[E] the facts of each entity. A self-loop counts twice."""
        return np.bincount(self._all[0], minlength=self.num_entities).astype(np.int32)

    @cached_property
    def log_degrees(self) -> np.ndarray:
        return np.log1p(self.degrees, dtype=np.float32)

    @cached_property
    def isolated(self) -> np.ndarray:
        """The entities without a fact."""
        return np.flatnonzero(self.degrees == 0)

    @property
    def _all(self) -> np.ndarray:
        if not self._rest:
            return self._by_arc
        return np.hstack([self.ends(arc) for arc in range(2 * self.num_relations)])


def adjacency_bytes(edges: int, num_entities: int) -> int:
    """With all that it derives. Tables over all entities are kept only where they are small."""
    return 40 * edges + 16 * num_entities * (num_entities <= max(2**16, 8 * edges))


def oriented(facts: np.ndarray, arc: int) -> np.ndarray:
    """[N, 2] where each of `facts`, [M, 3], starts and ends, if it is an edge of `arc`."""
    return facts[facts[:, 1] == relation_of(arc)][:, orient(arc, 0, 2)]


def _by_arc(facts: np.ndarray) -> np.ndarray:
    """[2, 2 N] the starts and the ends of all edges, sorted by arc and then by those."""
    heads, relations, tails = facts.T
    keys = np.empty(2 * len(facts), np.int64)
    for given, (starts, ends) in ((X, (heads, tails)), (Y, (tails, heads))):
        keys.reshape(2, -1)[given] = packed(packed(arc_of(relations, given), starts), ends)
    keys.sort()
    found = np.empty((2, len(keys)), np.int32)
    found[1] = entity_of(keys)
    keys >>= BITS
    found[0] = entity_of(keys)
    return found
