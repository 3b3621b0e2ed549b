"""All of a graph's edges, in two orders. Each fact is an edge from either of its ends."""

from functools import cached_property

import numpy as np
from scipy import sparse

from reasoner.kg.data.adjacency import Adjacency
from reasoner.kg.data.space import (
    BITS,
    Space,
    among,
    entity_of,
    found_in,
    is_first,
    members,
    packed,
    starts_of,
)

_ARC_BITS = 63 - 2 * BITS


class Edges:
    """Sorted by start, end and arc."""

    def __init__(self, by_arc: np.ndarray, sizes: np.ndarray, degrees: np.ndarray) -> None:
        """`by_arc`, [2, 2 N], has the starts and ends of one arc after another, of `sizes`."""
        self._keys = keys = packed(*by_arc)
        keys <<= _ARC_BITS
        keys |= np.arange(len(sizes), dtype=np.int16).repeat(sizes)
        keys.sort()
        self.ends, self.firsts = entity_of(keys >> _ARC_BITS), starts_of(degrees)
        everything = Space.everything(len(degrees))
        self.adjacency = Adjacency(everything, self.firsts, self.ends, everything.size)
        self.adjacency.targets = everything

    def arcs(self, edges: np.ndarray) -> np.ndarray:
        return self._keys.take(edges, mode="clip") & (1 << _ARC_BITS) - 1

    def leaving(self, entities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For all edges of some entities: the place of its start among those, and its own."""
        lows = self.firsts.take(entities)
        return members(lows, self.firsts.take(entities + 1) - lows)

    def between(self, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each pair, its first edge and the number of its edges."""
        keys = packed(starts, ends) << _ARC_BITS
        lows, lasts = self._keys.searchsorted(keys), keys | (1 << _ARC_BITS) - 1
        if not len(self._keys):
            return lows, lows
        sizes, linked = np.zeros_like(lows), self._keys.take(lows, mode="clip") < lasts
        sizes[linked] = self._keys.searchsorted(lasts[linked]) - lows[linked]
        return lows, sizes

    def has(self, starts: np.ndarray, arcs: np.ndarray, ends: np.ndarray) -> np.ndarray:
        return found_in(self._keys, packed(starts, ends) << _ARC_BITS | arcs) < len(self._keys)


class Fans:
    """A *fan* is the edges of one arc that leave one entity. There are P, in that order."""

    def __init__(self, by_arc: np.ndarray, sizes: np.ndarray, num_entities: int) -> None:
        starts, self._by_arc, self._shape = by_arc[0], by_arc, (num_entities + 1, len(sizes))
        begins, bounds = is_first(starts), starts_of(sizes)
        begins[bounds[:-1][sizes > 0]] = True
        self.firsts = np.append(np.flatnonzero(begins), len(starts)).astype(np.int32)  # [P + 1]
        self.of_arcs = self.firsts.searchsorted(bounds).astype(np.int32)  # [2 R + 1] the first fan
        self.entities = starts.take(self.firsts[:-1])  # [P]
        self.size = len(self.entities)
        self._keys = packed(np.arange(len(sizes)).repeat(np.diff(self.of_arcs)), self.entities)

    @property
    def ends(self) -> np.ndarray:
        """[2 N] of one fan after another."""
        return self._by_arc[1]

    def find(self, arcs: np.ndarray | int, entities: np.ndarray | int) -> np.ndarray:
        """P for one that has no edge."""
        return found_in(self._keys, packed(arcs, entities))

    def arcs(self, fans: np.ndarray) -> np.ndarray:
        return self._keys.take(fans) >> BITS

    def sizes(self, fans: np.ndarray) -> np.ndarray:
        return self.firsts.take(fans + 1, mode="clip") - self.firsts.take(fans)

    def random_edges(self, fans: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The place among the `ends` of one of each."""
        return among(self.firsts.take(fans), self.sizes(fans), rng)

    def sources(self, arc: int) -> np.ndarray:
        """The entities that it leaves."""
        return self.entities[self.of_arcs[arc] : self.of_arcs[arc + 1]]

    @cached_property
    def by_entity(self) -> sparse.csr_array:
        """[E + 1, 2 R] the number of each fan. The last row is empty."""
        numbers = np.arange(self.size, dtype=np.int32)
        return sparse.csc_array((numbers, self.entities, self.of_arcs), self._shape).tocsr()

    def counts(self, entities: np.ndarray | None = None) -> sparse.csr_array:
        """[N, 2 R] the edges of each arc that leave some entities, or all. A gap, -1, has none."""
        own = self.by_entity[:-1] if entities is None else self.by_entity[entities]
        sizes = self.sizes(own.data).astype(np.float32)
        return sparse.csr_array((sizes, own.indices, own.indptr), own.shape)

    @cached_property
    def together(self) -> sparse.csr_array:
        """[2 R, 2 R] the entities that both of two arcs leave."""
        own = self.by_entity
        has = sparse.csr_array((np.ones(own.nnz, np.int32), own.indices, own.indptr), own.shape)
        return has.T.tocsr() @ has
