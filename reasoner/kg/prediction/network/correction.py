"""The network's term of a score, and the facts that it rests on."""

from functools import cache, partial

import numpy as np

from reasoner.kg.data.arcs import relation_of
from reasoner.kg.grounding.blocks import Sparse
from reasoner.kg.grounding.grounder import Grounder
from reasoner.kg.grounding.hiding import NOTHING, Hidden
from reasoner.kg.grounding.witness import Fact
from reasoner.kg.prediction.network.evidence import JOINING, Evidence, Gatherer, in_parts
from reasoner.kg.prediction.network.forward import Pass, halved
from reasoner.kg.prediction.network.surroundings import Surroundings
from reasoner.kg.prediction.sums import Sums
from reasoner.kg.rules.network import UNKNOWN, Network
from reasoner.kg.rules.weighting import Weighting

_ROWS = 32  # whose states stay in the CPU's cache
_FACTS = 3  # that are shown for a term


class Correction:
    """Of a few queries."""

    def __init__(self, network: Network, evidence: Evidence, around: Surroundings) -> None:
        self.evidence, self._halved = evidence, cache(partial(halved, network, evidence, around))
        self.terms = Pass(network, evidence, around).terms  # [Q, K]
        self.candidates = evidence.nodes[:, 1 : 1 + self.terms.shape[1]]  # [Q, K]

    def term(self, entity: int) -> float:
        """Of the only query."""
        return float(self.terms[0] @ (self.candidates[0] == entity))

    def facts(self, entity: int) -> list[Fact]:
        """Of the only query: those that push a candidate's term most the way that it goes."""
        places = np.flatnonzero(self.candidates[0] == entity)
        (pushes,) = self._halved().slopes(places) * np.sign(self.term(entity))
        best = [at for at in np.argsort(-pushes)[:_FACTS] if pushes[at] > 0]
        heads, tails = self.evidence.nodes[0][self.evidence.ends[0, best]].T
        facts = np.c_[heads, relation_of(self.evidence.edges[0, best]), tails]
        return list(map(tuple, facts.tolist()))


class Corrector:
    """For the queries of one arc."""

    def __init__(self, grounder: Grounder, arc: int, whole: Weighting, network: Network) -> None:
        usable = network.own_arcs[: 2 * grounder.graph.num_relations] != UNKNOWN
        self.parts = in_parts(whole)  # of a score, which it needs beside the whole
        self._gatherer = Gatherer(grounder.graph, arc, self.parts[JOINING], network.window, usable)
        self._around, self._network = Surroundings(grounder.graph), network.of_first(len(usable))

    @staticmethod
    def of(grounder: Grounder, arc: int, whole: Weighting) -> "Corrector | None":
        return Corrector(grounder, arc, whole, whole.network) if whole.network else None

    def correct(self, sums: list[Sums], anchors: np.ndarray, hidden: Hidden | None) -> Correction:
        """Adds its term to the first of the sums, which those of the `parts` follow.

        Returns the correction of the last few queries.
        """
        lost = hidden.targets if hidden else np.full(len(anchors), NOTHING, np.int32)
        evidence = self._gatherer.gather(anchors, self._gatherer.leaders(anchors, sums, lost), lost)
        for start in range(0, len(anchors), _ROWS):
            span = slice(start, min(start + _ROWS, len(anchors)))
            own = Correction(self._network, evidence.at(span), self._around)
            rows, places = np.nonzero(own.candidates >= 0)
            cells = rows, own.candidates[rows, places], own.terms[rows, places]
            sums[0].add(span, Sparse.of_cells(*cells, len(own.terms), sums[0].base.size))
        return own
