"""A graph's edges by entity, for finding the facts among a few entities."""

import numpy as np
from scipy import sparse

from reasoner.kg.data.arcs import Y, arc_of, given_variable, inverse
from reasoner.kg.data.graph import Graph
from reasoner.kg.grounding.grounder import Grounder
from reasoner.kg.grounding.hiding import NOTHING

HUB = 256  # edges, above which an entity's are looked up and never listed


class Surroundings:
    """Each fact is an edge from either of its ends. They are sorted by start, end and arc."""

    def __init__(self, graph: Graph) -> None:
        (heads, relations, tails), size = graph.facts.T.astype(np.int64), graph.num_entities
        starts, ends = np.r_[heads, tails], np.r_[tails, heads]
        arcs = np.r_[arc_of(relations), arc_of(relations, Y)]
        order = np.lexsort((arcs, keys := starts << 32 | ends))
        self._keys, self.ends, self.arcs = keys[order], ends[order], arcs[order].astype(np.int16)
        self._firsts = self._keys.searchsorted(np.arange(size + 1) << 32)
        ones, shape = np.ones(len(arcs), np.float32), (size + 1, 2 * graph.num_relations)
        self._counts = sparse.csr_array((ones, (starts, arcs)), shape)  # The last row is for gaps.

    @staticmethod
    def of(grounder: Grounder) -> "Surroundings":
        graph = grounder.graph
        size = 50 * int(graph.sizes.sum()) + 12 * graph.num_entities
        return grounder.cache.get((Surroundings, graph.version), lambda: Surroundings(graph), size)

    def listed(self, entities: np.ndarray, is_hub: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The edges of those that are no hubs: the place of each one's start, and its own."""
        lows = self._firsts[entities]
        return _spans(lows, np.where(is_hub, 0, self._firsts[entities + 1] - lows))

    def among(
        self, entities: np.ndarray, is_hub: np.ndarray, places: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each fact once: the places of its head and of its tail, and its forward arc.

        `places`, [E], has the place of each of `entities`, and -1 elsewhere.
        """
        starts, edges = self.listed(entities, is_hub)
        if len(hubs := np.flatnonzero(is_hub)):
            own = entities[hubs].astype(np.int64)
            keys = (own[:, None] << 32 | own).ravel()
            lows = self._keys.searchsorted(keys)
            pairs, more = _spans(lows, self._keys.searchsorted(keys, "right") - lows)
            starts, edges = np.r_[starts, hubs[pairs // len(hubs)]], np.r_[edges, more]
        inside = np.flatnonzero((ends := places[self.ends[edges]]) >= 0)
        starts, ends, arcs = starts[inside], ends[inside], self.arcs[edges[inside]]
        is_back = given_variable(arcs) == Y
        kept = ~is_back | (is_hub[ends] & ~is_hub[starts])
        heads, tails = np.where(is_back, ends, starts), np.where(is_back, starts, ends)
        return heads[kept], tails[kept], (arcs - is_back)[kept]

    def degrees(self, nodes: np.ndarray, arcs: np.ndarray, lost: np.ndarray) -> sparse.csr_array:
        """[Q N, 2 R] the log of one plus each node's edges of each arc.

        `nodes`, [Q, N], start with the anchor, whose edge of `arcs` to `lost`, [Q], is left out.
        """
        counts = self._counts[nodes.ravel()]
        rows = np.flatnonzero(lost != NOTHING)
        row, place = np.nonzero((nodes == lost[:, None]) & (lost != NOTHING)[:, None])
        firsts = np.r_[rows, row] * nodes.shape[1]
        cells = firsts + np.r_[0 * rows, place], np.r_[arcs[rows], inverse(arcs[row])]
        if len(firsts):
            counts -= sparse.csr_array((np.ones(len(firsts), np.float32), cells), counts.shape)
        return counts.log1p()


def _spans(lows: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For all members of some ranges: the number of the range, and the member."""
    owners = np.arange(len(lows)).repeat(sizes)
    return owners, np.arange(len(owners)) + (lows - sizes.cumsum() + sizes)[owners]
