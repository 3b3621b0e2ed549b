"""Edges as a sparse matrix over just the entities at their ends."""

from functools import cached_property

import numpy as np
from scipy import sparse

from reasoner.kg.data.kernels import Rows, product
from reasoner.kg.data.space import Column, Space, found_in, is_first, members, packed, starts_of


class Adjacency:
    """N edges from S `sources`. Those of the source at place i begin at `starts[i]`."""

    def __init__(
        self,
        sources: Space,
        starts: np.ndarray,
        ends: np.ndarray,
        num_entities: int,
        counts: np.ndarray | None = None,
    ) -> None:
        """`starts` is [S + 1], and `ends` and `counts` are [N]. By default an edge counts once."""
        self.sources, self.ends, self.num_entities = sources, ends, num_entities
        self.starts = np.append(starts, starts[-1]).astype(np.int32)  # Any other entity has none.
        self.counts = np.ones(len(ends), np.float32) if counts is None else counts
        self.degree = Column(sources, starts[1:] - starts[:-1])

    @staticmethod
    def of(pairs: np.ndarray, num_entities: int) -> "Adjacency":
        """From sorted starts and ends, [2, N]."""
        starts, ends = pairs
        firsts = np.flatnonzero(is_first(starts))
        sources = Space(starts[firsts], num_entities)
        return Adjacency(sources, np.append(firsts, len(starts)), ends, num_entities)

    @property
    def origins(self) -> np.ndarray:
        """[N] where each edge starts."""
        return self.sources.ids.repeat(self.degree.values)

    @cached_property
    def targets(self) -> Space:
        """The T entities that some edge leads to."""
        return Space.of(self.ends, self.num_entities)

    @cached_property
    def table(self) -> sparse.csr_array:
        """[S + 1, T] by their places."""
        targets = self.targets
        columns = self.ends if targets.size == self.num_entities else targets.places(self.ends)
        shape = self.sources.size + 1, targets.size
        return sparse.csr_array((self.counts, columns, self.starts), shape)

    @property
    def matrix(self) -> sparse.csr_array:
        """[E, E]. It is made anew, in time that follows all entities."""
        arrays = self.counts, self.ends, starts_of(self.degree.dense())
        return sparse.csr_array(arrays, (self.sources.num_entities, self.num_entities))

    def times(
        self, starts: np.ndarray, entities: np.ndarray, counts: np.ndarray, most: int
    ) -> Rows:
        """Some compressed rows times this matrix, with no more than the `most` entries."""
        is_whole = self.sources.is_of_few and self.num_entities == self.sources.num_entities
        if is_whole:
            width, own = self.num_entities, (self._all_starts, self.ends, self.counts)
        else:
            width, own = self.targets.size, (self.starts, self.table.indices, self.counts)
            entities = self.sources.places(entities)
        bounds, ends, sums = product((starts, entities, counts), own, width, most)
        return bounds, ends if width == self.num_entities else self.targets.ids.take(ends), sums

    @cached_property
    def _all_starts(self) -> np.ndarray:
        return starts_of(self.degree.dense())

    @cached_property
    def loops(self) -> Column:
        """1 for each entity with an edge to itself."""
        ids = self.ends[self.ends == self.origins]
        return Column(Space(ids, self.num_entities), np.ones(len(ids), np.float32))

    @cached_property
    def keys(self) -> np.ndarray:
        """[N] each edge's two ends in one number. Of sorted pairs, they are sorted."""
        return packed(self.origins, self.ends)

    def neighbours(self, entity: int) -> list[int]:
        place = int(self.sources.places(entity))
        return self.ends[self.starts[place] : self.starts[place + 1]].tolist()

    def leaving(self, entities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For all edges of some entities: the place of its start among those, and its end."""
        places = self.sources.places(entities)
        rows, edges = members(self.starts.take(places), self.degree.by_place.take(places))
        return rows, self.ends.take(edges)

    def each(self, entities: np.ndarray) -> list[np.ndarray]:
        """The ends of each one's edges."""
        places = self.sources.places(entities)
        bounds = zip(self.starts[places].tolist(), self.starts[places + 1].tolist(), strict=True)
        return [self.ends[low:high] for low, high in bounds]

    def has(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Whether an edge leads from each source to its target. The pairs must have been sorted."""
        return found_in(self.keys, packed(sources, targets)) < len(self.keys)

    def from_space(self, space: Space) -> sparse.csr_array:
        """[T, space]: the edges that leave `space`, ready to multiply a dense block."""
        edges = self._into_targets
        columns = space.places(self.sources.ids).take(edges.indices)
        kept = columns < space.size
        starts = starts_of(kept).take(edges.indptr)
        shape = (edges.shape[0], space.size)
        return sparse.csr_array((edges.data[kept], columns[kept], starts), shape=shape)

    @cached_property
    def _into_targets(self) -> sparse.csr_array:
        return self.table.T.tocsr()
