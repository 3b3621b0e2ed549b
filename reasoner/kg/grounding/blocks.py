"""Blocks: for each of Q rows, the number of ways in which each entity has been reached.

A block is sparse while its rows reach few entities. Behind a hub they reach most entities of some
kind, and a dense block over just those entities is about ten times faster. Counts are float32,
which cannot overflow into zero as a narrow integer does.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from scipy import sparse

from reasoner.kg.data.adjacency import Adjacency
from reasoner.kg.data.space import BITS, Column, Space, entity_of, is_first, packed, spans

# SciPy clears a table as wide as its result. For a few entries of a large graph, a sort is quicker.
_CLEARED = 40  # entities, in the time in which one entry is sorted
_FEW = 1000  # entries that are sorted in the time that any call to SciPy's matrices takes


@dataclass(frozen=True, eq=False)
class Sparse:
    """Compressed rows, unsorted and without zeros. Bare arrays spare SciPy's checks."""

    starts: np.ndarray  # [Q + 1] int32
    entities: np.ndarray  # [N] int32
    counts: np.ndarray  # [N] float32
    num_entities: int

    @staticmethod
    def at(entities: np.ndarray, num_entities: int) -> "Sparse":
        """The block whose row i stands on `entities[i]`."""
        starts = np.arange(len(entities) + 1, dtype=np.int32)
        return Sparse(starts, entities, np.ones(len(entities), np.float32), num_entities)

    @staticmethod
    def of(matrix: sparse.csr_array) -> "Sparse":
        return Sparse(matrix.indptr, matrix.indices, matrix.data, matrix.shape[1])

    @staticmethod
    def of_cells(
        rows: np.ndarray, entities: np.ndarray, counts: np.ndarray, num_rows: int, num_entities: int
    ) -> "Sparse":
        """`rows` are sorted."""
        starts = rows.searchsorted(np.arange(num_rows + 1)).astype(np.int32)
        return Sparse(starts, entities.astype(np.int32), counts.astype(np.float32), num_entities)

    @property
    def num_rows(self) -> int:
        return len(self.starts) - 1

    @property
    def size(self) -> int:
        return len(self.counts)

    @cached_property
    def rows(self) -> np.ndarray:
        """[N] the row of each entry."""
        return np.repeat(np.arange(self.num_rows), self.row_sizes())

    def matrix(self) -> sparse.csr_array:
        shape = (self.num_rows, self.num_entities)
        return sparse.csr_array((self.counts, self.entities, self.starts), shape=shape)

    def row_sizes(self) -> np.ndarray:
        return self.starts[1:] - self.starts[:-1]

    def reached(self) -> Space:
        return Space.of(self.entities, self.num_entities)

    def fan_out(self, edges: Adjacency) -> int:
        """The multiplications that a sparse product would make."""
        return int(edges.degree.take(self.entities).sum())

    def times(self, edges: Adjacency, fan_out: int) -> "Sparse":
        """`self @ edges`, which takes `fan_out` multiplications."""
        width = edges.num_entities
        if _CLEARED * (fan_out + self.size + _FEW // 2) > edges.targets.size:
            return Sparse(*edges.times(self.starts, self.entities, self.counts, fan_out), width)
        places = edges.sources.places(self.entities)
        sizes = edges.degree.by_place.take(places)
        taken = spans(edges.starts.take(places), sizes)
        cells = (self.rows << BITS).repeat(sizes) | edges.ends.take(taken)
        cells = cells.take(order := cells.argsort())
        firsts = np.flatnonzero(is_first(cells))
        products = (self.counts.repeat(sizes) * edges.counts.take(taken)).take(order)
        cells = cells.take(firsts)
        starts = cells.searchsorted(np.arange(self.num_rows + 1) << BITS).astype(np.int32)
        return Sparse(starts, entity_of(cells), np.add.reduceat(products, firsts), width)

    def counts_at(self, rows: np.ndarray, entities: np.ndarray) -> np.ndarray:
        """Each row's count of the entity beside it."""
        if not self.size:
            return np.zeros(len(rows), np.float32)
        keys = packed(self.rows, self.entities)
        wanted, order = packed(rows, entities), keys.argsort()
        entries = order.take(keys.searchsorted(wanted, sorter=order), mode="clip")
        return self.counts[entries] * (keys[entries] == wanted)

    def holds(self, rows: np.ndarray, entities: np.ndarray) -> np.ndarray:
        """Whether `counts_at` is not zero, which a plain sort of a few entries tells sooner."""
        asked_rows, asked = np.zeros(self.num_rows, bool), np.zeros(self.num_entities, bool)
        asked_rows[rows] = asked[entities] = True
        entries = np.flatnonzero(asked_rows.repeat(self.row_sizes()) & asked.take(self.entities))
        if not len(entries):
            return np.zeros(len(rows), bool)
        sizes = np.diff(entries.searchsorted(self.starts))
        firsts = np.arange(self.num_rows) * self.num_entities
        keys = np.sort(firsts.repeat(sizes) + self.entities.take(entries))
        wanted = firsts.take(rows) + entities
        return keys.take(keys.searchsorted(wanted), mode="clip") == wanted

    def picked(self, entities: np.ndarray) -> np.ndarray:
        """[Q] each row's count of one entity, from [Q]; -1 picks nothing."""
        counts = np.zeros(self.num_rows, np.float32)
        rows, entries = self._entries(entities)
        counts[rows] = self.counts[entries]
        return counts

    def lessened(self, entities: np.ndarray, amounts: np.ndarray) -> "Sparse":
        """Subtracts an amount from each row's count of one entity."""
        rows, entries = self._entries(entities)
        counts = self.counts.copy()
        counts[entries] = np.maximum(counts[entries] - amounts[rows], 0)
        return self.recounted(counts)

    def _entries(self, entities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        entries = np.flatnonzero(self.entities == entities.repeat(self.row_sizes()))
        return self.starts.searchsorted(entries, "right") - 1, entries

    def scaled(self, weights: Column | np.ndarray) -> "Sparse":
        """Multiplies each count by its entity's weight."""
        return self.recounted(self.counts * weights.take(self.entities))

    def recounted(self, counts: np.ndarray) -> "Sparse":
        if (is_kept := counts > 0).all():
            return Sparse(self.starts, self.entities, counts, self.num_entities)
        kept = np.flatnonzero(is_kept)
        starts = kept.searchsorted(self.starts).astype(np.int32)
        return Sparse(starts, self.entities.take(kept), counts.take(kept), self.num_entities)

    def as_sparse(self) -> "Sparse":
        return self

    def as_dense(self, space: Space) -> "Dense":
        """Leaves out the entities that `space` lacks."""
        counts = np.zeros((space.size + 1, self.num_rows), np.float32)
        cells = np.multiply(space.places(self.entities), self.num_rows, dtype=np.intp)
        cells += self.rows
        counts.ravel()[cells] = self.counts
        return Dense(space, counts[:-1])


@dataclass(frozen=True, eq=False)
class Dense:
    """Entity by row, the layout in which SciPy's sparse-by-dense product is vectorised."""

    space: Space
    counts: np.ndarray  # [n, Q] float32

    @property
    def num_rows(self) -> int:
        return self.counts.shape[1]

    @property
    def size(self) -> int:
        return self.counts.size

    @cached_property
    def pattern(self) -> np.ndarray:
        return self.counts > 0

    def row_sizes(self) -> np.ndarray:
        kind = np.min_scalar_type(self.space.size)  # The narrower, the quicker.
        return np.einsum("ij->j", self.pattern.view(np.uint8), dtype=kind).astype(np.int32)

    def reached(self) -> Space:
        return Space(self.space.ids[self.pattern.any(axis=1)], self.space.num_entities)

    def fan_out(self, edges: Adjacency) -> int:
        return int(self._rows_an_entity @ edges.degree[self.space.ids])

    @cached_property
    def _rows_an_entity(self) -> np.ndarray:
        kind = np.min_scalar_type(self.num_rows)  # Along a short axis, `sum` is three times slower.
        return np.einsum("ij->i", self.pattern.view(np.uint8), dtype=kind).astype(int)

    def counts_at(self, rows: np.ndarray, entities: np.ndarray) -> np.ndarray:
        if not self.size:
            return np.zeros(len(rows), np.float32)
        places, size = self.space.places(entities), self.space.size
        return self.counts[np.minimum(places, size - 1), rows] * (places < size)

    def holds(self, rows: np.ndarray, entities: np.ndarray) -> np.ndarray:
        return self.counts_at(rows, entities) > 0

    def picked(self, entities: np.ndarray) -> np.ndarray:
        return self.counts_at(np.arange(self.num_rows), entities)

    def lessened(self, entities: np.ndarray, amounts: np.ndarray) -> "Dense":
        rows = np.flatnonzero((places := self.space.places(entities)) < self.space.size)
        cells = places[rows], rows
        counts = self.counts.copy()
        counts[cells] = np.maximum(counts[cells] - amounts[rows], 0)
        return Dense(self.space, counts)

    def scaled(self, weights: Column | np.ndarray) -> "Dense":
        return Dense(self.space, self.counts * weights.take(self.space.ids)[:, None])

    def as_sparse(self) -> Sparse:
        size = self.space.size
        cells = np.flatnonzero(np.ascontiguousarray(self.pattern.T))
        starts = cells.searchsorted(np.arange(self.num_rows + 1) * size).astype(np.int32)
        rows = np.arange(self.num_rows).repeat(starts[1:] - starts[:-1])
        places = cells - rows * size
        counts = self.counts.take(places * self.num_rows + rows)
        return Sparse(starts, self.space.ids.take(places), counts, self.space.num_entities)

    def as_dense(self, space: Space) -> "Dense":
        if space is self.space:
            return self
        inside = (places := self.space.places(space.ids)) < self.space.size
        counts = np.zeros((space.size, self.num_rows), np.float32)
        counts[inside] = self.counts[places[inside]]
        return Dense(space, counts)


Block: TypeAlias = Sparse | Dense


def meet(a: Block, b: Block) -> Block:
    """The element-wise product."""
    if isinstance(a, Sparse):
        if isinstance(b, Sparse) and _CLEARED * (a.size + b.size - _FEW) > a.num_entities:
            return Sparse.of(a.matrix().multiply(b.matrix()))
        return a.recounted(a.counts * b.counts_at(a.rows, a.entities))
    if isinstance(b, Sparse) or b.size < a.size:
        return meet(b, a)
    return Dense(a.space, a.counts * b.as_dense(a.space).counts)


def stacked(parts: Sequence[tuple[int, Sparse]], num_rows: int, width: int) -> Sparse:
    """[num_rows, width] of blocks that each begin at some row. Repeated entries stay apart."""
    if len(parts) == 1 and parts[0][1].num_rows == num_rows:
        return parts[0][1]
    none = np.zeros(0, np.int32)
    if not parts:
        return Sparse.of_cells(none, none, none, num_rows, width)
    rows = np.concatenate([none, *(first + np.arange(part.num_rows) for first, part in parts)])
    sizes = np.concatenate([none, *(part.row_sizes() for _, part in parts)])
    entities = np.concatenate([none, *(part.entities for _, part in parts)])
    counts = np.concatenate([none.astype(np.float32), *(part.counts for _, part in parts)])
    starts = np.concatenate([[0], sizes.cumsum()]).astype(np.int32)
    order = rows.argsort(kind="stable")
    by_row = sparse.csr_array((counts, entities, starts), (len(rows), width))[order]
    starts = by_row.indptr[rows[order].searchsorted(np.arange(num_rows + 1))]
    return Sparse(starts, by_row.indices, by_row.data, width)


def merged(block: Sparse) -> Sparse:
    """Adds up repeated entries. A product does so without the sort that `sum_duplicates` needs."""
    identity = sparse.eye_array(block.num_rows, dtype=np.float32, format="csr")
    return Sparse.of(identity @ block.matrix())
