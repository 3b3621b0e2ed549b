"""What the terms of some queries add to the base scores, kept as sparse as it comes."""

from collections.abc import Iterator

import numpy as np

from reasoner.kg.data.kernels import add_at, add_rows
from reasoner.kg.data.space import Space
from reasoner.kg.grounding.blocks import Block, Sparse, merged, stacked
from reasoner.kg.prediction.ranking import LAST
from reasoner.kg.prediction.rows import Base, Row

_CELLS = 2**21  # So few stay in the CPU's cache.


class Sums:
    """Of Q queries. Sparse and dense blocks are summed apart, each in its own layout."""

    def __init__(self, base: Base, num_rows: int, most: float) -> None:
        """A dense sum may have so many cells at `most`."""
        self.base, self._num_rows, self._most = base, num_rows, most
        self.shifts = np.zeros(num_rows, np.float32)  # [Q] for all candidates. No row has them.
        self._sparse: list[tuple[int, Sparse]] = []
        self._merged = self._entries = 0
        self._dense: dict[Space, np.ndarray] = {}
        self._shared: list[tuple[Sparse, np.ndarray]] = []
        self._barred: list[tuple[int, Sparse]] = []

    @property
    def size(self) -> int:
        """The numbers that it holds."""
        return self._merged + self._entries + sum(each.size for each in self._dense.values())

    def add(self, rows: slice, block: Block) -> None:
        if isinstance(block, Sparse) or block.space.size * self._num_rows > self._most:
            self._add_sparse(rows.start, block.as_sparse())
            return
        if block.space not in self._dense:
            held = sum(each.size for each in self._dense.values())
            if held + block.size > min(self._num_rows * self.base.size, self._most):
                self._unite()
            self._dense[block.space] = np.zeros((block.space.size, self._num_rows), np.float32)
        self._dense[block.space][:, rows] += block.counts

    def add_shared(self, block: Sparse, places: np.ndarray) -> None:
        """Each query gets the row of the block at its place, of `places`, [Q]."""
        if block.size:
            self._shared.append((block, places))

    def bar(self, rows: np.ndarray, entities: np.ndarray) -> None:
        """Rules out the entity beside each of some sorted rows."""
        block = Sparse.of_cells(rows, entities, np.ones(len(rows)), self._num_rows, self.base.size)
        self._barred.append((0, block))

    def __iter__(self) -> Iterator[Row]:
        """Each is valid until the next is asked for."""
        base, shape = self.base, (self._num_rows, self.base.size)
        self._sparse = [(0, stacked(self._sparse, *shape))]
        every = np.arange(self._num_rows)
        parts = [_rows(*each) for each in ((self._sparse[0][1], every), *self._shared)]
        if self._dense:
            parts.append(self._dense_rows())
        barred = _rows(stacked(self._barred, *shape), every)
        scores = base.spare.pop() if base.spare else base.scores.copy()
        for (out, _), *terms in zip(barred, *parts, strict=True):
            touched = [out]
            for entities, amounts in terms:
                if len(entities):
                    add_at(scores, entities, amounts)
                touched.append(entities)
            scores[out] = LAST
            yield (row := Row(base, scores, touched))
            row.reset()
        base.spare.append(scores)

    def _add_sparse(self, first: int, block: Sparse) -> None:
        self._sparse.append((first, block))
        self._entries += block.size
        if self._entries > max(self._most / 4, _CELLS, self._merged):
            whole = merged(stacked(self._sparse, self._num_rows, self.base.size))
            self._sparse, self._merged, self._entries = [(0, whole)], whole.size, 0

    def _dense_rows(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        self._unite()
        ((space, by_entity),) = self._dense.items()
        size = max(16, _CELLS // 16 // max(space.size, 1))
        for start in range(0, self._num_rows, size):
            for amounts in np.ascontiguousarray(by_entity[:, start : start + size].T):
                yield space.ids, amounts

    def _unite(self) -> None:
        if len(self._dense) > 1:
            union = Space.of(np.concatenate([space.ids for space in self._dense]), self.base.size)
            total = np.zeros((union.size, self._num_rows), np.float32)
            for space, counts in self._dense.items():
                add_rows(total, union.places(space.ids), counts)
            self._dense = {union: total}


def _rows(block: Sparse, places: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    bounds = zip(block.starts[places].tolist(), block.starts[places + 1].tolist(), strict=True)
    return ((block.entities[low:high], block.counts[low:high]) for low, high in bounds)
