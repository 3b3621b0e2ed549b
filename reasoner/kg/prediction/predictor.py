"""Answers with their evidence, and the most likely missing facts."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from reasoner.errors import InputError
from reasoner.kg.data.graph import Graph
from reasoner.kg.data.labels import X, Y, given_variable, label_of, orient, relation_of
from reasoner.kg.data.vocabulary import Triple
from reasoner.kg.grounding.grounder import Budget, Grounder
from reasoner.kg.prediction.calibration import Calibration, logistic_features, shortlist
from reasoner.kg.prediction.explanation import Explainer, Reason
from reasoner.kg.prediction.noisy_or import confident_rules, noisy_or, noisy_or_of_all
from reasoner.kg.prediction.priors import candidate_priors, pair_priors
from reasoner.kg.prediction.ranking import highest
from reasoner.kg.prediction.scoring import LAST, Scorer
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.rule_set import RuleSet

_ANCHORS = 3000  # scored at least, in a search for missing facts
_CANDIDATES = 20  # of each
_ROUNDING = 1e-4  # of a score, in float32

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prediction:
    fact: Triple
    score: float  # the sum of the contributions; it compares only within one query
    probability: float | None  # that the fact is true; None without a calibration
    known: bool
    because: tuple[Reason, ...] = ()


class Predictor:
    """Applies rules to facts, [N, 3], that are numbered by the rules' vocabulary."""

    def __init__(
        self,
        facts: np.ndarray,
        rules: RuleSet,
        calibration: Calibration | None = None,
        *,
        rule_memory: float = Budget.memory,
    ) -> None:
        self._names, self._rules = rules.vocabulary, rules
        self._graph = Graph(facts, len(self._names.entities), len(self._names.relations))
        self._grounder = Grounder(self._graph, rule_memory)
        self._calibration = calibration or Calibration({})
        self._labels: dict[int, tuple[Scorer, Explainer, dict[Rule, float]]] = {}

    def answer(
        self,
        head: str | None,
        relation: str,
        tail: str | None,
        *,
        top_k: int = 10,
        include_known: bool = False,
        reasons: int = 5,
    ) -> list[Prediction]:
        """The best entities for the end that is None. One for which nothing speaks is left out.

        Raises:
            InputError: With the nearest names, for one that the graph lacks.
        """
        given = tail if head is None else head
        if given is None or None not in (head, tail):
            raise InputError("a query needs exactly one missing end")
        label = label_of(self._names.relation(relation), Y if head is None else X)
        return self._predict(label, self._names.entity(given), None, top_k, include_known, reasons)

    def check(self, fact: Triple, *, reasons: int = 5) -> Prediction:
        """What speaks for one fact. A known fact is no evidence for itself."""
        ids = (
            self._names.entity(fact[0]),
            self._names.relation(fact[1]),
            self._names.entity(fact[2]),
        )
        predictor, label = self, label_of(ids[1])
        known = ids[2] in self._graph.adjacency(label).neighbours(ids[0])
        if known:
            others, memory = (
                self._graph.facts[(self._graph.facts != ids).any(axis=1)],
                self._grounder.memory,
            )
            predictor = Predictor(others, self._rules, self._calibration, rule_memory=memory)
        (found,) = predictor._predict(label, ids[0], ids[2], 1, False, reasons)
        return replace(found, known=known)

    def missing(
        self, number: int, relations: Iterable[str] | None = None, *, spread: bool = False
    ) -> list[Prediction]:
        """The likeliest facts that the graph lacks, without their reasons.

        With `spread`, a relation's k-th fact competes with 1/k of its probability.

        A fact is listed only if the rules, without the priors, are in its favour. Only the heads
        with the highest `noisy_or` are scored: at least 3,000, and three for each fact.
        """
        names = self._names.relations if relations is None else relations
        ids = dict.fromkeys(map(self._names.relation, [names] if isinstance(names, str) else names))
        labels = [label_of(relation) for relation in ids if self._rules.of(relation)]
        if not labels:
            return []
        wanted = max(_ANCHORS, 3 * number)
        anchors, noisy_ors = map(
            np.stack, zip(*(self._likeliest(label, wanted) for label in labels), strict=True)
        )
        chosen = np.zeros(noisy_ors.shape, bool)
        # A relation needs many heads for each fact that it gives.
        claims = noisy_ors / (1 + spread * np.arange(noisy_ors.shape[1]) / _CANDIDATES)
        chosen.T.flat[np.argsort(-claims.T.ravel(), kind="stable")[:wanted]] = True
        found, skipped = [], 0
        for label, own, ors, kept in zip(labels, anchors, noisy_ors, chosen, strict=True):
            if kept.any():
                scorer = Scorer(self._grounder, label, [self._rules.weighting(label)])
                best = enumerate(self._missing(scorer, own[kept], ors[kept], number))
                found += [(merit / (1 + spread * place), each) for place, (merit, each) in best]
                skipped += len(scorer.skipped)
        _warn_of_skipped(skipped, "some heads")
        return [prediction for _, prediction in sorted(found, key=lambda pair: -pair[0])[:number]]

    def explain(self, prediction: Prediction, *, reasons: int = 5) -> Prediction:
        """Adds the reasons to one of the `missing` facts."""
        checked = self.check(prediction.fact, reasons=reasons)
        return replace(checked, probability=prediction.probability)

    def _likeliest(self, label: int, number: int) -> tuple[np.ndarray, np.ndarray]:
        noisy_ors = noisy_or_of_all(self._grounder, label, confident_rules(self._rules, label))
        anchors = np.argsort(-noisy_ors, kind="stable")[:number]
        return anchors, noisy_ors[anchors]

    def _missing(
        self, scorer: Scorer, anchors: np.ndarray, noisy_ors: np.ndarray, number: int
    ) -> list[tuple[float, Prediction]]:
        """Each after its merit: its probability, or a stand-in where there is no calibration."""
        label, (weighting,) = scorer.label, scorer.weightings
        best = shortlist(scorer, anchors, noisy_ors, _CANDIDATES)
        calibrated = self._probabilities(label, best.features)
        merits = (
            np.exp(best.features[..., 1]) * noisy_ors[:, None] if calibrated is None else calibrated
        )
        cells = np.arange(len(anchors)).repeat(best.entities.shape[1]), best.entities.ravel()
        values = candidate_priors(self._graph, label, cells[1])
        priors = sum(weighting.priors.get(name, 0) * value for name, value in values.items())
        for name, block in pair_priors(self._graph, label, anchors, scorer.priors):
            priors += weighting.of_pairs(name).contributions(block.counts_at(*cells))
        by_rules = (best.scores.ravel() - priors).reshape(merits.shape)
        rows, places = np.nonzero((by_rules > _ROUNDING) & (merits > 0))
        order = np.argsort(-merits[rows, places], kind="stable")[:number]
        return [
            (
                merits[cell],
                Prediction(
                    self._fact(label, anchors[cell[0]], best.entities[cell]),
                    float(best.scores[cell]),
                    None if calibrated is None else float(calibrated[cell]),
                    known=False,
                ),
            )
            for cell in zip(rows[order], places[order], strict=True)
        ]

    def _predict(
        self,
        label: int,
        anchor: int,
        only: int | None,
        top_k: int,
        include_known: bool,
        reasons: int,
    ) -> list[Prediction]:
        if label not in self._labels:
            explainer = Explainer(self._grounder, self._rules, label)
            scorer = Scorer(self._grounder, label, [explainer.weighting])
            self._labels[label] = scorer, explainer, confident_rules(self._rules, label)
        (scorer, explainer, confident), anchors = self._labels[label], np.array([anchor])
        scorer.skipped.clear()
        firings = list(scorer.ground(anchors))
        _warn_of_skipped(len(scorer.skipped), self._names.entities[anchor])
        scores = next(scorer.add_up(anchors, firings))[1][0, 0]
        new, known = scores.copy(), self._graph.adjacency(label).neighbours(anchor)
        new[known] = LAST
        best = _best(scores if include_known else new, top_k) if only is None else np.array([only])
        noisy_ors = noisy_or(self._graph, label, confident, anchors, firings)
        found = logistic_features(
            self._graph, label, anchors, noisy_ors, new[None], new[None, best]
        )
        calibrated = self._probabilities(label, found[0])
        breakdowns, predictions = explainer.contributions.of(anchor, best, firings), []
        for index, (entity, parts) in enumerate(zip(best.tolist(), breakdowns, strict=True)):
            if parts.is_backed or only is not None:
                because = tuple(explainer.explain(anchor, entity, parts, reasons))
                chance = None if calibrated is None else float(calibrated[index])
                score, is_known = sum(reason.contribution for reason in because), entity in known
                fact = self._fact(label, anchor, entity)
                predictions.append(
                    Prediction(fact, score, 1.0 if is_known else chance, is_known, because)
                )
        return predictions

    def _probabilities(self, label: int, found: np.ndarray) -> np.ndarray | None:
        relation = self._names.relations[relation_of(label)]
        return self._calibration.probabilities(relation, given_variable(label), found)

    def _fact(self, label: int, anchor: int, answer: int) -> Triple:
        head, tail = orient(label, self._names.entities[anchor], self._names.entities[answer])
        return head, self._names.relations[relation_of(label)], tail


def _warn_of_skipped(rules: int, where: str) -> None:
    if rules:
        _log.warning(
            "warning: %d rules are too costly to apply to %s, and are skipped", rules, where
        )


def _best(scores: np.ndarray, number: int) -> np.ndarray:
    """The places of the highest scores that are not LAST; of equal ones, the first."""
    places = highest(scores, min(number, len(scores)))
    return places[scores[places] > LAST]
