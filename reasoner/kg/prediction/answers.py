"""The answers to the queries of one label, with their probabilities and reasons."""

import logging
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reasoner.kg.data.labels import given_variable, orient, relation_of
from reasoner.kg.data.vocabulary import Triple
from reasoner.kg.grounding.grounder import Grounder
from reasoner.kg.grounding.hiding import Hidden
from reasoner.kg.prediction.calibration import Calibration
from reasoner.kg.prediction.explanation import Explainer, Reason
from reasoner.kg.prediction.noisy_or import confident_rules, noisy_or
from reasoner.kg.prediction.ranking import highest
from reasoner.kg.prediction.scoring import LAST, Scorer
from reasoner.kg.prediction.signs import log_totals, signs
from reasoner.kg.rules.rule_set import RuleSet

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prediction:
    fact: Triple
    score: float  # the sum of the contributions; it compares only within one query
    probability: float | None  # as `Calibration.meaning` says; None without a calibration
    known: bool
    because: tuple[Reason, ...] = ()


class Answerer:
    """For one label. Its parts are made when they are first needed."""

    def __init__(
        self, grounder: Grounder, rules: RuleSet, calibration: Calibration, label: int
    ) -> None:
        self.grounder, self.rules, self.label = grounder, rules, label
        self.confident, self.calibration = confident_rules(rules, label), calibration

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.grounder, self.label, [self.rules.weighting(self.label)])

    @cached_property
    def explainer(self) -> Explainer:
        return Explainer(self.grounder, self.rules, self.label)

    def probabilities(self, found: np.ndarray) -> np.ndarray | None:
        """From signs, [..., F]."""
        relation = self.rules.vocabulary.relations[relation_of(self.label)]
        return self.calibration.probabilities(relation, given_variable(self.label), found)

    def fact(self, anchor: int, answer: int) -> Triple:
        names = self.rules.vocabulary
        head, tail = orient(self.label, names.entities[anchor], names.entities[answer])
        return head, names.relations[relation_of(self.label)], tail


class Answers:
    """Of one query, in the graph without the answer `hiding`, if it has that."""

    def __init__(self, answerer: Answerer, anchor: int, hiding: int | None = None) -> None:
        self._answerer, self._anchor, scorer = answerer, anchor, answerer.scorer
        self.known = scorer.graph.adjacency(scorer.label).neighbours(anchor)
        anchors, self._hidden = np.array([anchor], np.int32), None
        if hiding is not None and hiding in self.known:
            self.known.remove(hiding)
            self._hidden = Hidden(scorer.label, anchors, np.array([hiding], np.int32))
        scorer.skipped.clear()
        self.firings = list(scorer.ground(anchors, self._hidden))
        warn_of_skipped(len(scorer.skipped), answerer.rules.vocabulary.entities[anchor])
        self.scores = next(scorer.add_up(anchors, self.firings, self._hidden))[1][0, 0]  # [E]
        self.new = self.scores.copy()  # [E] LAST for a known answer
        self.new[self.known] = LAST

    def best(self, number: int, include_known: bool = False) -> np.ndarray:
        """Of equal scores, the first."""
        scores = self.scores if include_known else self.new
        places = highest(scores, min(number, len(scores)))
        return places[scores[places] > LAST]

    def probabilities(self, candidates: np.ndarray) -> np.ndarray | None:
        """[K] as new answers."""
        answerer, anchors, hidden = self._answerer, np.array([self._anchor]), self._hidden
        graph, label = answerer.grounder.graph, answerer.label
        noisy_ors = noisy_or(graph, label, answerer.confident, anchors, self.firings, hidden)
        shares = self.new[None, candidates] - log_totals(self.new[None])
        return answerer.probabilities(signs(graph, label, anchors, noisy_ors, shares, hidden)[0])

    def explained(self, candidates: np.ndarray, reasons: int, backed: bool) -> list[Prediction]:
        """If `backed`, without those for which nothing speaks."""
        explainer, anchor, hidden = self._answerer.explainer, self._anchor, self._hidden
        breakdowns = explainer.contributions.of(anchor, candidates, self.firings, hidden)
        calibrated, predictions = self.probabilities(candidates), []
        for index, (entity, parts) in enumerate(zip(candidates.tolist(), breakdowns, strict=True)):
            if parts.is_backed or not backed:
                because = tuple(explainer.explain(anchor, entity, parts, reasons, hidden))
                chance = None if calibrated is None else float(calibrated[index])
                score, known = sum(reason.contribution for reason in because), entity in self.known
                fact = self._answerer.fact(anchor, entity)
                predictions.append(
                    Prediction(fact, score, 1.0 if known else chance, known, because)
                )
        return predictions


def warn_of_skipped(rules: int, where: str) -> None:
    if rules:
        _log.warning(
            "warning: %d rules are too costly to apply to %s, and are skipped", rules, where
        )
