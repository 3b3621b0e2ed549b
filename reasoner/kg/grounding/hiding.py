"""A different fact hidden from each row of a block.

Counts are sums over groundings, so the groundings through one fact can be subtracted as a path is
followed. That makes every training fact a fold of its own, for the price of one pass.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from reasoner.kg.data.adjacency import Adjacency
from reasoner.kg.data.arcs import inverse, relation_of
from reasoner.kg.grounding.blocks import Block

NOTHING = -1


@dataclass(frozen=True, eq=False)
class Hidden:
    """For each of Q rows, an edge of `arc` that is in the graph, or NOTHING at both ends."""

    arc: int
    sources: np.ndarray  # [Q] int32
    targets: np.ndarray  # [Q] int32

    @property
    def relation(self) -> int:
        return relation_of(self.arc)

    @property
    def is_no_loop(self) -> np.ndarray:
        return self.sources != self.targets

    def __getitem__(self, rows: slice | np.ndarray) -> "Hidden":
        return Hidden(self.arc, self.sources[rows], self.targets[rows])

    def ends(self, arc: int) -> tuple[np.ndarray, np.ndarray]:
        """Where the hidden edges start and end, as edges of `arc` or of its inverse."""
        return (self.sources, self.targets) if arc == self.arc else (self.targets, self.sources)

    def edges(self) -> list[tuple[int, int, int]]:
        """The start, the arc and the end of the first row's edge, and of its inverse."""
        source, target = int(self.sources[0]), int(self.targets[0])
        return [(source, self.arc, target), (target, inverse(self.arc), source)]

    def from_product(
        self, block: Block, product: Block, edges: Adjacency, arcs: Collection[int]
    ) -> Block:
        """Corrects `block @ edges`, where `edges` are the pairs that all of `arcs` join."""
        own = [arc for arc in arcs if relation_of(arc) == self.relation]
        for index, arc in enumerate(own):
            sources, targets = self.ends(arc)
            amounts = block.picked(sources)
            if len(arcs) > 1:
                amounts *= edges.has(sources, targets)
            if index:  # A self-loop is one edge, whichever way it is read.
                amounts *= sources != targets
            if amounts.any():
                product = product.lessened(targets, amounts)
        return product

    def from_arrivals(self, block: Block, scaled: Block, arc: int) -> Block:
        """Corrects `block` times the number of edges of `arc` that arrive at each entity."""
        targets = self.ends(arc)[1]
        return scaled.lessened(targets, block.picked(targets))

    def from_loops(self, block: Block) -> Block:
        """Corrects a block that stands on entities with a self-loop of the hidden relation."""
        loops = np.where(self.sources == self.targets, self.sources, NOTHING)
        return block.lessened(loops, block.picked(loops))
