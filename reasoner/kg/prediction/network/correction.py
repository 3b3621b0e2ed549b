"""The network's term of a score, and the facts that it rests on."""

import numpy as np

from reasoner.kg.data.arcs import relation_of
from reasoner.kg.grounding.grounder import Grounder
from reasoner.kg.grounding.hiding import NOTHING, Hidden
from reasoner.kg.grounding.witness import Fact
from reasoner.kg.prediction.network.evidence import Evidence, Gatherer
from reasoner.kg.prediction.network.forward import Pass
from reasoner.kg.prediction.network.surroundings import Surroundings
from reasoner.kg.rules.network import UNKNOWN, Network
from reasoner.kg.rules.weighting import Weighting

_ROWS = 32  # whose states stay in the CPU's cache
_FACTS = 3  # that are shown for a term


class Correction:
    """Of a few queries."""

    def __init__(self, network: Network, evidence: Evidence, around: Surroundings) -> None:
        self.evidence, self.done = evidence, Pass(network, evidence, around)
        self.terms = self.done.terms  # [Q, K]
        self.candidates = evidence.nodes[:, 1 : 1 + self.terms.shape[1]]  # [Q, K]

    def part(self, entity: int) -> tuple[float, list[Fact]] | None:
        """Of the only query: a candidate's term, with the facts that push it most that way."""
        places = np.flatnonzero((self.candidates[0] == entity) & (self.terms[0] != 0))
        if not len(places):
            return None
        term, ends = float(self.terms[0, places[0]]), self.evidence.nodes[0][self.evidence.ends[0]]
        (pushes,) = self.done.effects(places) * np.sign(term)
        best = [at for at in np.argsort(-pushes)[:_FACTS] if pushes[at] > 0]
        facts = np.c_[ends[best, 0], relation_of(self.evidence.edges[0, best]), ends[best, 1]]
        return term, list(map(tuple, facts.tolist()))


class Corrector:
    """For the queries of one arc."""

    def __init__(self, grounder: Grounder, arc: int, joining: Weighting, network: Network) -> None:
        usable = network.own_arcs[: 2 * grounder.graph.num_relations] != UNKNOWN
        self._gatherer = Gatherer(grounder, arc, joining, network.window, usable)
        self._grounder, self._network = grounder, network.of_first(len(usable))

    def corrected(
        self, anchors: np.ndarray, parts: np.ndarray, hidden: Hidden | None
    ) -> tuple[np.ndarray, Correction]:
        """[Q, E] scores, from the rules' `PARTS`; and the correction of the last few queries."""
        scores, around = parts.sum(axis=0), Surroundings.of(self._grounder)
        lost = hidden.targets if hidden else np.full(len(anchors), NOTHING, np.int32)
        leaders = self._gatherer.leaders(anchors, parts, lost)
        evidence = self._gatherer.gather(anchors, leaders, lost)
        for start in range(0, len(anchors), _ROWS):
            own = Correction(self._network, evidence.at(slice(start, start + _ROWS)), around)
            rows, places = np.nonzero(own.candidates >= 0)
            scores[start + rows, own.candidates[rows, places]] += own.terms[rows, places]
        return scores, own
