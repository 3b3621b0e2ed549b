"""The candidates that a fit sees, and what a block says about them.

A *cell* is a place in the table [Q, M] of each query's candidates, counted row by row.
"""

from collections.abc import Iterable
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from reasoner.kg.data.space import Space, found_in, packed
from reasoner.kg.grounding.blocks import Block, Sparse

Feature = tuple[np.ndarray, np.ndarray]  # the cells where it is not 0, and its values there

NOWHERE: Feature = (np.zeros(0, np.int32), np.zeros(0, np.float32))

_TABLE = 2**27  # entries, beyond which cells are searched for


class Cells:
    """The N cells that are not gaps."""

    def __init__(self, entities: np.ndarray, present: np.ndarray, num_entities: int) -> None:
        self.shape, self._num_entities = entities.shape, num_entities
        self.ids = np.flatnonzero(present).astype(np.int32)  # [N]
        self.rows = self.ids // self.shape[1]  # [N]
        self.candidates = entities.take(self.ids)  # [N]
        # Weak, since a long rule with a constant makes a space of its own.
        self._inside = WeakKeyDictionary[Space, tuple[np.ndarray, np.ndarray, np.ndarray]]()

    def feature(self, values: np.ndarray) -> Feature:
        """From [N] values."""
        kept = np.flatnonzero(values != 0)
        return self.ids.take(kept), values.take(kept).astype(np.float32)

    def look_up(self, rows: slice, block: Block) -> Feature:
        """The cells of `rows` that a block reaches, with its counts."""
        width = self.shape[1]
        if isinstance(block, Sparse):
            slots = self._slots(rows, block)
            found = np.flatnonzero(slots > 0)
            firsts = np.arange(rows.start, rows.stop, dtype=np.int32) * width - 1
            starts = found.searchsorted(block.starts)
            cells = firsts.repeat(starts[1:] - starts[:-1]) + slots.take(found)
            return cells.astype(np.int32, copy=False), block.counts.take(found)
        if block.space not in self._inside:
            positions = block.space.places(self.candidates)
            inside = positions < block.space.size
            self._inside[block.space] = self.ids[inside], self.rows[inside], positions[inside]
        cells, row, positions = self._inside[block.space]
        span = slice(*cells.searchsorted([rows.start * width, rows.stop * width]))
        counts = block.counts.take(positions[span] * block.num_rows + (row[span] - rows.start))
        found = np.flatnonzero(counts > 0)
        return cells[span].take(found), counts.take(found)

    def _slots(self, rows: slice, block: Sparse) -> np.ndarray:
        """For each entry of a block, its place in its row, from 1; or 0."""
        drawn, own = self._drawn, np.arange(rows.start, rows.stop)
        places = drawn.places(block.entities)
        if self.shape[0] * drawn.size <= _TABLE:
            return self._table.take((own * (drawn.size + 1)).repeat(block.row_sizes()) + places)
        keys, slots = self._sorted
        found, inside = np.zeros(block.size, slots.dtype), np.flatnonzero(places < drawn.size)
        found[inside] = slots[found_in(keys, packed(own[block.rows[inside]], places[inside]))]
        return found

    @cached_property
    def _drawn(self) -> Space:
        return Space.of(self.candidates, self._num_entities, is_busy=True)

    @cached_property
    def _table(self) -> np.ndarray:
        table = np.zeros((self.shape[0], self._drawn.size + 1), np.min_scalar_type(self.shape[1]))
        table[self.rows, self._drawn.places(self.candidates)] = self.ids % self.shape[1] + 1
        return table

    @cached_property
    def _sorted(self) -> tuple[np.ndarray, np.ndarray]:
        keys = packed(self.rows, self._drawn.places(self.candidates))
        return keys[order := keys.argsort()], np.append(self.ids[order] % self.shape[1] + 1, 0)


def joined(features: Iterable[Feature]) -> Feature:
    cells, values = zip(NOWHERE, *features, strict=True)
    return np.concatenate(cells), np.concatenate(values)
