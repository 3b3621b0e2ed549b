"""What the network sees of a query: its best candidates, and the facts around them.

The nodes are the anchor, the candidates, and the entities that both walkers from the anchor and
facts of the candidates reach most. The edges are the facts among these that join the first nodes
by the relations that the query's rules weigh most.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reasoner.kg.data.arcs import arc_of, inverse, orient, relation_of
from reasoner.kg.data.graph import Graph
from reasoner.kg.grounding.hiding import NOTHING, Hidden
from reasoner.kg.grounding.proximity import walks
from reasoner.kg.prediction.network.surroundings import HUB, Surroundings
from reasoner.kg.prediction.ranking import LAST
from reasoner.kg.prediction.sums import Sums
from reasoner.kg.rules.network import Window
from reasoner.kg.rules.rule import unary_apart
from reasoner.kg.rules.unary import ANY, row_of
from reasoner.kg.rules.weighting import Weighting
from reasoner.runtime.parts import storable

JOINING, CONSTANTS, OTHERS = range(3)  # the parts of a score
FEATURES = 16  # of a node

_STEPS = 3  # of the walkers
_LEADERS = 3  # times the candidates. A node beyond them has no score among its features.
_LEAST = -20.0  # of the log of a share


@storable
class Evidence(NamedTuple):
    """Of Q queries. Node 0 is the anchor, and the K candidates follow it. A gap is -1."""

    arcs: np.ndarray  # [Q]
    lost: np.ndarray  # [Q] the answer whose fact is hidden, or NOTHING
    nodes: np.ndarray  # [Q, N] entities, of which the network gets only their numbers of edges
    features: np.ndarray  # [Q, N, FEATURES]
    log_shares: np.ndarray  # [Q, K] by the rules; -inf for a gap
    ends: np.ndarray  # [Q, M, 2] the nodes at each fact's head and tail
    edges: np.ndarray  # [Q, M] its forward arc

    def at(self, rows: np.ndarray | slice) -> "Evidence":
        return Evidence(*(column[rows] for column in self))


class Leaders(NamedTuple):
    """The L best new answers of Q queries, from the top down. The first few are the candidates."""

    entities: np.ndarray  # [Q, L] -1 for a gap
    parts: np.ndarray  # [Q, L, 3] of their scores

    @property
    def scores(self) -> np.ndarray:
        return np.where(self.entities >= 0, self.parts.sum(axis=2, dtype=float), -1e30)

    def in_order(self) -> "Leaders":
        """After their parts have been changed."""
        order = np.arange(len(self.entities))[:, None], np.argsort(-self.scores, kind="stable")
        return Leaders(self.entities[order], self.parts[order])

    def at(self, rows: np.ndarray) -> "Leaders":
        return Leaders(self.entities[rows], self.parts[rows])


def joined(several: Sequence[Evidence]) -> Evidence:
    return Evidence(*map(np.concatenate, zip(*several, strict=True)))


def in_parts(weighting: Weighting) -> list[Weighting]:
    """Those of JOINING and of CONSTANTS. The OTHERS are what they leave."""
    unary, others = unary_apart(weighting.rules)
    constants = [rule for rule in unary if row_of(rule).constant != ANY]
    return [Weighting({r: weighting.rules[r] for r in own}) for own in (others, constants)]


class Gatherer:
    """For the queries of one arc. Facts of the arcs that are not `usable`, [2 R], are no edges."""

    def __init__(
        self, graph: Graph, arc: int, joining: Weighting, window: Window, usable: np.ndarray
    ) -> None:
        self._graph, self._arc, self._window = graph, arc, window
        weights = np.zeros(len(usable))
        for rule, weight in joining.rules.items():
            weights[[arc_of(r) for r in rule.relations]] += max(map(abs, weight))
        self._relevance = np.sqrt(weights / max(weights.max(), 1e-9) + 0.01) * usable
        ranks = np.r_[0.1, 1 : window.candidates + 1, 1 : window.nodes - window.candidates]
        self._importance = ranks**-0.5  # [N]

    def leaders(self, anchors: np.ndarray, sums: Sequence[Sums], lost: np.ndarray) -> Leaders:
        """From the sums of whole scores, and of those `in_parts`."""
        shape = len(anchors), min(_LEADERS * self._window.candidates, self._graph.num_entities)
        best, parts = np.empty(shape, int), np.empty((*shape, 3), np.float32)
        known = self._graph.adjacency(self._arc).each(anchors)
        for at, (whole, joining, constants) in enumerate(zip(*sums, strict=True)):
            whole.rule_out(np.append(known[at][known[at] != lost[at]], anchors[at]))
            best[at] = own = whole.best(shape[1])
            for part, row in ((JOINING, joining), (CONSTANTS, constants), (OTHERS, whole)):
                parts[at, :, part] = row.scores[own]
        is_new = parts[..., OTHERS] > LAST
        parts *= is_new[..., None]
        parts[..., OTHERS] -= parts[..., JOINING] + parts[..., CONSTANTS]
        return Leaders(np.where(is_new, best, -1), parts)

    def gather(self, anchors: np.ndarray, leaders: Leaders, lost: np.ndarray) -> Evidence:
        (candidates, size, most), number = self._window, len(anchors)
        hidden = None
        if (lost != NOTHING).any():
            sources = np.where(lost != NOTHING, anchors, NOTHING).astype(np.int32)
            hidden = Hidden(self._arc, sources, lost.astype(np.int32))
        ((_, trail),) = walks(self._graph, self._arc, anchors, [f"near_{_STEPS}"], hidden)
        found = Evidence(
            np.full(number, self._arc, np.int16),
            lost,
            np.full((number, size), -1, np.int32),
            np.zeros((number, size, FEATURES), np.float16),
            np.full((number, candidates), -np.inf, np.float32),
            np.zeros((number, most, 2), np.int16),
            np.full((number, most), -1, np.int16),
        )
        walkers = np.zeros((number, size, _STEPS), np.float32)
        query = _Query(self._graph, self._arc, self._window)
        for row, anchor in enumerate(anchors.tolist()):
            spans = (slice(*block.starts[row : row + 2]) for block in trail[1:])
            steps = [(b.entities[s], b.counts[s]) for b, s in zip(trail[1:], spans, strict=True)]
            query.start(anchor, int(lost[row]))
            found.nodes[row] = nodes = query.nodes(leaders.entities[row, :candidates], steps)
            walkers[row] = query.walkers(nodes, steps)
            heads, tails, arcs = query.facts(nodes)
            merits = self._relevance[arcs] * self._importance[heads] * self._importance[tails]
            best = np.lexsort((arcs, tails, heads, -merits))[: min(most, np.count_nonzero(merits))]
            found.ends[row, : len(best), 0], found.ends[row, : len(best), 1] = (
                heads[best],
                tails[best],
            )
            found.edges[row, : len(best)] = arcs[best]
        self._describe(found, leaders, walkers)
        return found

    def _describe(self, found: Evidence, leaders: Leaders, walkers: np.ndarray) -> None:
        """Fills in the features and the shares."""
        graph, nodes, own = self._graph, found.nodes, slice(1, 1 + self._window.candidates)
        rows, is_node = np.arange(len(nodes))[:, None], nodes >= 0
        same = nodes[..., None] == leaders.entities[:, None]
        places, is_new, role = (
            same.argmax(axis=2),
            is_node & same.any(axis=2),
            np.zeros(len(same[0])),
        )
        scores = np.where(is_new, leaders.scores[rows, places], -1e30)
        logs = scores - scores.max(axis=1, keepdims=True)
        logs -= np.log(np.exp(logs[:, own]).sum(axis=1, keepdims=True))
        found.log_shares[:] = np.where(is_node[:, own], logs[:, own], -np.inf)
        role[own] = 1 / np.arange(1, own.stop)
        sums = leaders.parts[rows, places].transpose(2, 0, 1)
        anchors = nodes[:, 0].repeat(nodes.shape[1])
        is_known = graph.adjacency(self._arc).has(anchors, nodes.ravel().clip(0))
        # Only the first is 0 where nothing fires; the others may be shifted by any amount.
        sums[1:] -= (sums[1:, :, own] * np.exp(found.log_shares)).sum(axis=2, keepdims=True)
        is_hiding = (found.lost != NOTHING)[:, None]
        starts, ends = is_hiding & (nodes == nodes[:, :1]), nodes == found.lost[:, None]
        counts = (
            graph.degrees[nodes] - starts - ends,
            graph.adjacency(self._arc).degree[nodes] - starts,
            graph.adjacency(inverse(self._arc)).degree[nodes] - ends,
        )
        columns = [
            np.arange(nodes.shape[1]) == 0,
            role > 0,
            role,
            is_known.reshape(nodes.shape) & ~ends,
            is_new * (1 + logs.clip(_LEAST, 0) / 5),
            is_new * np.exp(logs.clip(max=0)),
            is_new[:, 1:2] * np.exp(logs[:, 1:2]),
            *(is_new * np.arcsinh(sums / 3)),
            *(np.log1p(walkers.transpose(2, 0, 1)) / 4),
            *(np.log1p(each.clip(0)) / 3 for each in counts),
        ]
        found.features[:] = np.stack(np.broadcast_arrays(*columns), axis=-1) * is_node[..., None]


class _Query:
    """One query at a time. Its tables over all entities are clean between calls."""

    def __init__(self, graph: Graph, arc: int, window: Window) -> None:
        self._around, self._degrees = Surroundings(graph), graph.degrees
        self._arc, self._window, size = arc, window, graph.num_entities
        self._places = np.full(size + 1, -1, np.int16)  # The last is for gaps.
        self._amounts = np.zeros(size + 1, np.float32)

    def start(self, anchor: int, lost: int) -> None:
        self._anchor, self._lost = anchor, lost

    def nodes(self, best: np.ndarray, steps: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
        """`steps` has the entities that walkers are on after each step, and their numbers."""
        (number, size, _), amounts = self._window, self._amounts
        best = best[best >= 0]
        for step, (entities, counts) in enumerate(steps):
            np.add.at(amounts, entities, counts / 2**step)
        amounts[best] = amounts[self._anchor] = 0
        reached = np.sort(np.concatenate([entities for entities, _ in steps]))
        reached = reached[(np.diff(reached, prepend=-1) > 0) & (amounts[reached] > 0)]
        forward, amounts[reached] = amounts[reached], 0

        degrees = self._degree(best)
        starts, edges = self._around.listed(best, degrees > HUB)
        ends, weights = (
            self._around.ends[edges],
            (np.arange(1, len(best) + 1) * degrees.clip(1)) ** -0.5,
        )
        np.add.at(amounts, ends, weights.astype(np.float32)[starts])
        # A hub would be next to every candidate, and say nothing of any.
        back = amounts[reached] / np.sqrt(self._degree(reached).clip(1)) + 0.002
        amounts[ends] = 0
        others = reached[np.argsort(-np.sqrt(forward) * back, kind="stable")[: size - number - 1]]
        nodes = np.full(size, -1, np.int32)
        nodes[0], nodes[1 : 1 + len(best)] = self._anchor, best
        nodes[1 + number : 1 + number + len(others)] = others
        return nodes

    def walkers(self, nodes: np.ndarray, steps: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
        """[N, steps]."""
        found = np.zeros((len(nodes), len(steps)), np.float32)
        for step, (entities, counts) in enumerate(steps):
            np.add.at(self._amounts, entities, counts)
            found[:, step], self._amounts[entities] = self._amounts[nodes], 0
        return found

    def facts(self, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The nodes of their heads and of their tails, and their forward arcs."""
        own = np.flatnonzero(nodes >= 0)
        self._places[entities := nodes[own]] = np.arange(len(own))
        heads, tails, arcs = self._around.among(
            entities, self._degree(entities) > HUB, self._places
        )
        self._places[entities] = -1
        head, tail = orient(self._arc, self._anchor, self._lost)
        is_own = (entities[heads] == head) & (entities[tails] == tail)
        kept = ~(is_own & (relation_of(arcs) == relation_of(self._arc)))
        return own[heads[kept]], own[tails[kept]], arcs[kept]

    def _degree(self, entities: np.ndarray) -> np.ndarray:
        if self._lost == NOTHING:
            return self._degrees[entities]
        return self._degrees[entities] - (entities == self._anchor) - (entities == self._lost)
