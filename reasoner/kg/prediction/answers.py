"""The answers to the queries of one arc, with their probabilities and reasons."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from reasoner.kg.constraints.mining.counted import Counted
from reasoner.kg.constraints.types import misfits
from reasoner.kg.data.arcs import X, Y, arc_of, given_variable, orient, relation_of
from reasoner.kg.data.graph import Graph
from reasoner.kg.data.vocabulary import Triple
from reasoner.kg.grounding.grounder import Grounder
from reasoner.kg.grounding.hiding import Hidden
from reasoner.kg.prediction.contributions import NETWORK, Part
from reasoner.kg.prediction.explanation import Explainer, Reason
from reasoner.kg.prediction.features import LOG_SHARE, Direction, score_facts, score_pairs
from reasoner.kg.prediction.noisy_or import confident_rules
from reasoner.kg.prediction.probability.calibration import Calibration
from reasoner.kg.prediction.ranking import LAST, highest
from reasoner.kg.prediction.scoring import Scorer
from reasoner.kg.rules.rule_set import RuleSet
from reasoner.kg.rules.weighting import Weighting

_SPARE = 20

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prediction:
    fact: Triple
    score: float  # the sum of the contributions; it compares only within one query
    probability: float | None  # as `Calibration.meaning` says; None without a calibration
    known: bool
    because: tuple[Reason, ...] = ()


class Answerer:
    """For one arc. Its parts are made when they are first needed."""

    def __init__(
        self,
        grounder: Grounder,
        rules: RuleSet,
        calibration: Calibration,
        arc: int,
        rejected: Graph | None = None,
        types: Counted | None = None,
    ) -> None:
        self.rejected, self._types = rejected, types
        self.grounder, self.rules, self.arc = grounder, rules, arc
        self.confident = confident_rules(rules, arc)
        self.law = calibration.laws.get(rules.vocabulary.relations[relation_of(arc)])

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.grounder, self.arc, [self.rules.weighting(self.arc)], self.rejected)

    @cached_property
    def plain_scorer(self) -> Scorer:
        """By the rules alone, for a first look at very many queries."""
        if not self.rules.is_corrected:
            return self.scorer
        return Scorer(self.grounder, self.arc, [self.plain_weighting], self.rejected)

    @property
    def plain_weighting(self) -> Weighting:
        return replace(self.rules.weighting(self.arc), network=None)

    @cached_property
    def misfits(self) -> np.ndarray:
        """[E] the entities that are of the wrong type to be offered."""
        if self._types is None:
            return np.zeros(self.grounder.graph.num_entities, bool)
        return misfits(self._types, self.arc)

    @cached_property
    def explainer(self) -> Explainer:
        return Explainer(self.grounder, self.rules, self.arc)

    def guesses(self, features: np.ndarray) -> np.ndarray:
        """From the features of this direction, [..., F]. Without a law, half the share serves."""
        if self.law is None:
            return np.exp(features[..., LOG_SHARE]) / 2
        return self.law.guess(given_variable(self.arc), features)

    def fact(self, anchor: int, answer: int) -> Triple:
        names = self.rules.vocabulary
        head, tail = orient(self.arc, names.entities[anchor], names.entities[answer])
        return head, names.relations[relation_of(self.arc)], tail


Answerers = Callable[[int], Answerer]  # by arc


class Verdicts(NamedTuple):
    """Of N facts. A known one is no evidence for itself."""

    scores: np.ndarray  # [N] as a tail
    features: np.ndarray  # [N, F] as a tail
    probabilities: np.ndarray | None  # [N]
    skipped: int  # rules that were too costly for some of them

    def probability(self, index: int) -> float | None:
        return None if self.probabilities is None else float(self.probabilities[index])


def judge(answerers: Answerers, relation: int, pairs: np.ndarray) -> Verdicts:
    """Of [N, 2] heads and tails. Every probability that is shown comes from here."""
    ends = [answerers(arc_of(relation, given)) for given in (X, Y)]
    directions = [Direction(each.scorer, each.confident) for each in ends]
    for scorer, _ in directions:
        scorer.skipped.clear()
    if (law := ends[X].law) is None:
        return Verdicts(*score_pairs(*directions[X], pairs), None, len(ends[X].scorer.skipped))
    scores, features = score_facts(directions, pairs)
    skipped = len({rule for scorer, _ in directions for rule in scorer.skipped})
    chances = law.probabilities(features) * (scores[:, X] > LAST)
    return Verdicts(scores[:, X], features[:, X], chances, skipped)


def shortlisted(number: int) -> int:
    """How many of the best by one query's guess are judged, to find the `number` likeliest."""
    return 2 * number + _SPARE


class Answers:
    """Of one query, in the graph without the answer `hiding`, if it has that."""

    def __init__(self, answerer: Answerer, anchor: int, hiding: int | None = None) -> None:
        self._answerer, self._anchor, scorer = answerer, anchor, answerer.scorer
        self.known = scorer.graph.adjacency(scorer.arc).neighbours(anchor)
        anchors, self._hidden = np.array([anchor], np.int32), None
        if hiding is not None and hiding in self.known:
            self.known.remove(hiding)
            self._hidden = Hidden(scorer.arc, anchors, np.array([hiding], np.int32))
        scorer.skipped.clear()
        (batch,) = scorer.batches(anchors, self._hidden, scorer.terms)
        warn_of_skipped(len(scorer.skipped), answerer.rules.vocabulary.entities[anchor])
        self.firings, self._correction = batch.firings, batch.correction
        for row in batch.sums[0]:
            self.scores = row.scores + batch.sums[0].shifts  # [E]

    @cached_property
    def new(self) -> np.ndarray:
        """[E] the scores, with LAST for a known answer, and for one of a wrong type."""
        new = self.scores.copy()
        np.putmask(new, self._answerer.misfits, LAST)
        new[self.known] = LAST
        return new

    def best(self, number: int, include_known: bool = False) -> np.ndarray:
        """Of equal scores, the first."""
        scores = self.scores if include_known else self.new
        places = highest(scores, min(number, len(scores)))
        return places[scores[places] > LAST]

    def explained(self, candidates: np.ndarray, reasons: int, backed: bool) -> Iterator[Prediction]:
        """Only a known one has its probability. If `backed`, only those that a term favours."""
        explainer, anchor, hidden = self._answerer.explainer, self._anchor, self._hidden
        breakdowns = explainer.contributions.of(anchor, candidates, self.firings, hidden)
        for entity, parts in zip(candidates.tolist(), breakdowns, strict=True):
            if parts.is_backed or not backed:
                if (own := self._correction) and (term := own.term(entity)):
                    parts.parts.append(Part(term, NETWORK, facts=partial(own.facts, entity)))
                because = tuple(explainer.explain(anchor, entity, parts, reasons, hidden))
                score, known = sum(reason.contribution for reason in because), entity in self.known
                fact = self._answerer.fact(anchor, entity)
                yield Prediction(fact, score, 1.0 if known else None, known, because)


def best_answers(
    answerers: Answerers, arc: int, anchor: int, top_k: int, include_known: bool, reasons: int
) -> list[Prediction]:
    """By probability, and else by score. One for which nothing speaks is left out."""
    answers = Answers(answerer := answerers(arc), anchor)
    if answerer.law is None:
        return list(answers.explained(answers.best(top_k, include_known), reasons, backed=True))
    new = answers.best(shortlisted(top_k))
    pairs = np.stack(orient(arc, np.full_like(new, anchor), new), axis=1)
    chances = judge(answerers, relation_of(arc), pairs).probabilities
    assert chances is not None
    known = sorted(answers.known, key=lambda entity: -answers.scores[entity]) * include_known
    order = np.array([*known[:top_k], *new[np.argsort(-chances, kind="stable")]], int)
    by_fact = {answerer.fact(anchor, e): float(p) for e, p in zip(new, chances, strict=True)}
    found = islice(answers.explained(order, reasons, backed=True), top_k)
    return [each if each.known else replace(each, probability=by_fact[each.fact]) for each in found]


def warn_of_skipped(rules: int, where: str) -> None:
    if rules:
        _log.warning(
            "warning: %d rules are too costly to apply to %s, and are skipped", rules, where
        )
