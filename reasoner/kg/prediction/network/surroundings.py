"""The facts among a few entities, and their numbers of edges."""

import numpy as np
from scipy import sparse

from reasoner.kg.data.arcs import Y, given_variable, inverse
from reasoner.kg.data.graph import Graph
from reasoner.kg.data.space import spans
from reasoner.kg.grounding.hiding import NOTHING

HUB = 256  # edges, above which an entity's are looked up and never listed


class Surroundings:
    def __init__(self, graph: Graph) -> None:
        self._edges, self._fans, self.ends = graph.edges, graph.fans, graph.edges.ends

    def listed(self, entities: np.ndarray, is_hub: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The edges of those that are no hubs: the place of each one's start, and its own."""
        places, edges = self._edges.leaving(entities[others := np.flatnonzero(~is_hub)])
        return others[places], edges

    def among(
        self, entities: np.ndarray, is_hub: np.ndarray, places: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each fact once: the places of its head and of its tail, and its forward arc.

        `places`, [E], has the place of each of `entities`, and -1 elsewhere.
        """
        starts, edges = self.listed(entities, is_hub)
        if len(hubs := np.flatnonzero(is_hub)):
            lows, sizes = self._edges.between(entities[hubs, None], entities[hubs])
            starts = np.r_[starts, hubs.repeat(sizes.sum(axis=1))]
            edges = np.r_[edges, spans(lows.ravel(), sizes.ravel())]
        inside = np.flatnonzero((ends := places[self.ends[edges]]) >= 0)
        starts, ends, arcs = starts[inside], ends[inside], self._edges.arcs(edges[inside])
        is_back = given_variable(arcs) == Y
        kept = ~is_back | (is_hub[ends] & ~is_hub[starts])
        heads, tails = np.where(is_back, ends, starts), np.where(is_back, starts, ends)
        return heads[kept], tails[kept], (arcs - is_back)[kept]

    def degrees(self, nodes: np.ndarray, arcs: np.ndarray, lost: np.ndarray) -> sparse.csr_array:
        """[Q N, 2 R] the log of one plus each node's edges of each arc.

        `nodes`, [Q, N], start with the anchor, whose edge of `arcs` to `lost`, [Q], is left out.
        """
        counts = self._fans.counts(nodes.ravel())
        rows = np.flatnonzero(lost != NOTHING)
        row, place = np.nonzero((nodes == lost[:, None]) & (lost != NOTHING)[:, None])
        firsts = np.r_[rows, row] * nodes.shape[1]
        cells = firsts + np.r_[0 * rows, place], np.r_[arcs[rows], inverse(arcs[row])]
        if len(firsts):
            counts -= sparse.csr_array((np.ones(len(firsts), np.float32), cells), counts.shape)
        return counts.log1p()
