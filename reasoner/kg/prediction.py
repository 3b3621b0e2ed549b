"""Answers with their evidence, and the most likely missing facts."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from reasoner.errors import InputError
from reasoner.kg.calibration import Calibration, shortlist, signs
from reasoner.kg.dataset import Triple
from reasoner.kg.explanation import Explainer, Reason
from reasoner.kg.graph import Graph
from reasoner.kg.priors import prior_values
from reasoner.kg.promise import confident_rules, promise, survey
from reasoner.kg.rule import Rule
from reasoner.kg.rule_set import RuleSet
from reasoner.kg.scoring import LAST, Scorer
from reasoner.suggestions import did_you_mean

_ANCHORS = 3000  # scored at least, in a search for missing facts
_CANDIDATES = 20  # of each
_ROUNDING = 1e-4  # of a score, in float32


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
        self, facts: np.ndarray, rules: RuleSet, calibration: Calibration | None = None
    ) -> None:
        self._names, self._rules = rules.vocabulary, rules
        self._graph = Graph(facts, len(self._names.entities), len(self._names.relations))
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
        label = 2 * self._relation(relation) + (head is None)
        found = self._predict(label, self._entity(given), None, top_k, include_known, reasons)
        return [each for each in found if any(reason.contribution > 0 for reason in each.because)]

    def check(self, fact: Triple, *, reasons: int = 5) -> Prediction:
        """What speaks for one fact. A known fact is no evidence for itself."""
        ids = self._entity(fact[0]), self._relation(fact[1]), self._entity(fact[2])
        predictor, known = self, ids[2] in self._graph.adjacency(2 * ids[1]).neighbours(ids[0])
        if known:
            facts = self._graph.facts
            predictor = Predictor(facts[(facts != ids).any(axis=1)], self._rules, self._calibration)
        (found,) = predictor._predict(2 * ids[1], ids[0], ids[2], 1, False, reasons)
        return replace(found, known=known)

    def missing(self, number: int, relations: Iterable[str] | None = None) -> list[Prediction]:
        """The likeliest facts that the graph lacks, without their reasons.

        A fact is listed only if the rules, without the priors, are in its favour. Only the most
        promising heads are scored: at least 3,000, and three for each fact.
        """
        names = self._names.relations if relations is None else relations
        ids = dict.fromkeys(map(self._relation, [names] if isinstance(names, str) else names))
        labels = [2 * relation for relation in ids if self._rules.of(relation)]
        if not labels:
            return []
        wanted = max(_ANCHORS, 3 * number)
        anchors, hopes = map(
            np.stack, zip(*(self._promising(label, wanted) for label in labels), strict=True)
        )
        chosen = np.zeros(hopes.shape, bool)
        chosen.T.flat[np.argsort(-hopes.T.ravel(), kind="stable")[:wanted]] = True
        found = [
            each
            for index, (label, kept) in enumerate(zip(labels, chosen, strict=True))
            for each in self._missing(label, anchors[index, kept], hopes[index, kept], number)
        ]
        return [prediction for _, prediction in sorted(found, key=lambda pair: -pair[0])[:number]]

    def explain(self, prediction: Prediction, *, reasons: int = 5) -> Prediction:
        """Adds the reasons to one of the `missing` facts."""
        checked = self.check(prediction.fact, reasons=reasons)
        return replace(checked, probability=prediction.probability)

    def _promising(self, label: int, number: int) -> tuple[np.ndarray, np.ndarray]:
        hopes = survey(self._graph, label, confident_rules(self._rules, label))
        anchors = np.argsort(-hopes, kind="stable")[:number]
        return anchors, hopes[anchors]

    def _missing(
        self, label: int, anchors: np.ndarray, hopes: np.ndarray, number: int
    ) -> list[tuple[float, Prediction]]:
        """Each after its merit: its probability, or a stand-in where there is no calibration."""
        if not len(anchors):
            return []
        weighting = self._rules.weighting(label)
        best = shortlist(self._graph, label, weighting, anchors, hopes, _CANDIDATES)
        chances = self._probabilities(label, best.signs)
        merits = np.exp(best.signs[..., 1]) * hopes[:, None] if chances is None else chances
        cells = anchors.repeat(best.entities.shape[1]), best.entities.ravel()
        values = prior_values(self._graph, label, *cells)
        priors = sum(weight * values[name] for name, weight in weighting.priors.items())
        by_rules = (best.scores.ravel() - priors).reshape(merits.shape)
        rows, places = np.nonzero((by_rules > _ROUNDING) & (merits > 0))
        order = np.argsort(-merits[rows, places], kind="stable")[:number]
        return [
            (
                merits[cell],
                Prediction(
                    self._fact(label, anchors[cell[0]], best.entities[cell]),
                    float(best.scores[cell]),
                    None if chances is None else float(chances[cell]),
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
            explainer = Explainer(self._graph, self._rules, label)
            scorer = Scorer(self._graph, label, [explainer.weighting])
            self._labels[label] = scorer, explainer, confident_rules(self._rules, label)
        (scorer, explainer, confident), anchors = self._labels[label], np.array([anchor])
        firings = list(scorer.ground(anchors))
        scores = scorer.add_up(anchors, firings)[0, 0]
        new, known = scores.copy(), self._graph.adjacency(label).neighbours(anchor)
        new[known] = LAST
        best = _best(scores if include_known else new, top_k) if only is None else np.array([only])
        hopes = promise(self._graph, label, confident, anchors, firings)
        chances = self._probabilities(
            label, signs(self._graph, label, anchors, hopes, new[None], new[None, best])[0]
        )
        return [
            Prediction(
                self._fact(label, anchor, entity),
                sum(reason.contribution for reason in because),
                1.0 if entity in known else None if chances is None else float(chances[index]),
                entity in known,
                tuple(because),
            )
            for index, (entity, because) in enumerate(
                zip(best.tolist(), explainer.explain(anchor, best, firings, reasons), strict=True)
            )
        ]

    def _probabilities(self, label: int, found: np.ndarray) -> np.ndarray | None:
        return self._calibration.probabilities(self._names.relations[label >> 1], label & 1, found)

    def _fact(self, label: int, anchor: int, answer: int) -> Triple:
        head, tail = (answer, anchor) if label & 1 else (anchor, answer)
        return (
            self._names.entities[head],
            self._names.relations[label >> 1],
            self._names.entities[tail],
        )

    def _entity(self, name: str) -> int:
        return _look_up(name, self._names.entity_ids, "entity")

    def _relation(self, name: str) -> int:
        return _look_up(name, self._names.relation_ids, "relation")


def _look_up(name: str, ids: dict[str, int], kind: str) -> int:
    name = str(name)  # A graph may have been made from whole numbers.
    if name not in ids:
        raise InputError(f"the graph has no {kind} {name!r}{did_you_mean(name, ids)}")
    return ids[name]


def _best(scores: np.ndarray, number: int) -> np.ndarray:
    """The places of the highest scores that are not LAST; of equal ones, the first."""
    bar = np.partition(scores, -number)[-number] if number < len(scores) else LAST
    places = np.flatnonzero((scores >= bar) & (scores > LAST))
    return places[np.argsort(-scores[places], kind="stable")[:number]]
