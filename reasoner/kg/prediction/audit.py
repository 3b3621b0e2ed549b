"""The known facts that are likeliest to be wrong. Each is judged as if it were missing."""

import logging
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from reasoner.kg.data.arcs import arc_of, relation_of
from reasoner.kg.data.graph import Graph
from reasoner.kg.data.vocabulary import Triple
from reasoner.kg.grounding.witness import Fact
from reasoner.kg.prediction.answers import (
    Answerer,
    Answerers,
    Answers,
    Prediction,
    judge,
    warn_of_skipped,
)
from reasoner.kg.prediction.explanation import BASELINE, REMAINDER, Reason
from reasoner.kg.prediction.features import LOG_SHARE, score_pairs
from reasoner.kg.prediction.ranking import highest

_SUPPORTED = 3  # facts of each of its entities, from which a fact is like any other
TYPICAL = special.logit(0.03)  # the least that a relation's median fact is taken to have
_MIN_COVERAGE = 0.5  # of a rule whose absence counts against a fact
_SAMPLE = 24  # facts of a relation that show what is typical, at least
_ALTERNATIVES = 2
_NEAR = 2.0  # below the best score, for an alternative to be worth naming

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Violation:
    """A constraint that a fact is blamed for breaking."""

    text: str
    clause: str
    kind: str
    cases: int
    exceptions: int
    facts: tuple[Triple, ...] = ()  # the others with which it does so
    lacking: Triple | None = None  # a new fact that would mend it too, with none in its way


@dataclass(frozen=True)
class Suspect:
    fact: Triple
    probability: float | None  # that it would have if it were missing
    because: tuple[Reason, ...] = ()  # the evidence against it
    instead: tuple[Prediction, ...] = ()  # the repair, and tails that rank higher
    violates: tuple[Violation, ...] = ()
    runner_up: bool = False  # A change of another fact would mend the same, and is likelier.


class Belief(NamedTuple):
    """What the rules make of N known facts of one relation."""

    pairs: np.ndarray  # [N, 2] sorted
    log_odds: np.ndarray  # [N] by which they are put in order


def beliefs(
    answerers: Answerers, arcs: Iterable[int], share: float, needed: Graph
) -> dict[int, Belief]:
    """By relation, from each fact's tail query: its head query would only blur the order.

    Where no rule predicts a relation, or little is known of an entity, every fact is improbable. So
    a fact must also have a far lower softmax share than is typical of such facts.

    Of each relation, a `share` of the facts is judged, and also those that are `needed`.
    """
    found, skipped = {}, 0
    for answerer in map(answerers, arcs):
        graph, relation = answerer.grounder.graph, relation_of(answerer.arc)
        if not len(pairs := graph.pairs(relation)):
            continue
        (scorer := answerer.plain_scorer).skipped.clear()
        is_sample, is_odd = _chosen(scorer.base.scores[pairs[:, 1]], share)
        kept = is_sample | is_odd | needed.adjacency(answerer.arc).has(*pairs.T)
        pairs, is_sample = pairs[kept], is_sample[kept]
        _, features = score_pairs(scorer, answerer.confident, pairs)
        odds = shares = features[:, LOG_SHARE]
        if answerer.law:
            odds = special.logit(answerer.guesses(features).clip(1e-99, 0.999))
        support = np.minimum(graph.degrees[pairs].min(axis=1), _SUPPORTED)
        typical = np.zeros(_SUPPORTED + 1)
        for number in np.unique(support).tolist():
            like = (support == number) & is_sample
            typical[number] = np.median(shares[like if like.any() else is_sample])
        odds = np.maximum(odds, TYPICAL + shares - typical[support])
        found[relation], skipped = Belief(pairs, odds), skipped + len(scorer.skipped)
    warn_of_skipped(skipped, "some facts")
    return found


def _chosen(scores: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray]:
    """[N] twice: a random sample of facts, and those whose tails have the lowest base `scores`."""
    number, size = math.ceil(share * len(scores)), len(scores)
    is_sample, is_odd = np.zeros((2, size), bool)
    sampled = size if number >= size else min(max(number // 8, _SAMPLE), size)
    is_sample[np.random.default_rng(0).choice(size, sampled, replace=False)] = True
    is_odd[highest(-scores, min(number, size))] = True
    return is_sample, is_odd


def with_evidence(answerers: Answerers, fact: Fact, reasons: int) -> Suspect:
    head, relation, tail = fact
    answers = Answers(answerer := answerers(arc_of(relation)), head, tail)
    known = sorted(answers.known, key=lambda entity: -answers.scores[entity])[:1]
    known = [entity for entity in known if answers.scores[entity] > answers.scores[tail]]
    best = answers.best(_ALTERNATIVES)
    bar = max(answers.scores[tail], answers.new.max() - _NEAR)
    better = [entity for entity in best.tolist() if answers.new[entity] > bar]
    own, *others = answers.explained(np.array([tail, *better, *known]), reasons, backed=False)
    verdicts = judge(answerers, relation, np.array([(head, end) for end in (tail, *better)]))
    for index in range(len(better)):
        others[index] = replace(others[index], probability=verdicts.probability(1 + index))
    note = f"{1 + np.count_nonzero(answers.new > answers.scores[tail]):,} among the possible tails"
    if number := len(answers.known):
        note += f", beside the {number:,} that the head already has"
    lead = others[0].score - own.score if better else 0.0
    against = [
        reason
        for reason in own.because
        if reason.contribution < 0 and reason.name not in (BASELINE, REMAINDER)
    ]
    because = [
        Reason(-abs(lead), name="rank", note=note),
        *_unmet(answerer, answers, tail),
        *against,
    ]
    # A known tail is an alternative only if a head seldom has two.
    degrees = answerer.grounder.graph.adjacency(answerer.arc).degree
    is_single = float(degrees.values.mean()) < 1.5
    instead = [*others[len(better) :]] * is_single + others[: len(better)]
    return Suspect(
        own.fact, verdicts.probability(0), tuple(because), tuple(instead[:_ALTERNATIVES])
    )


def _unmet(answerer: Answerer, answers: Answers, tail: int) -> list[Reason]:
    """The weightiest rule that most of the relation's facts satisfy, and this one does not."""
    (weighting,), row = answerer.scorer.weightings, np.zeros(1, int)
    met = {term for term, _, block in answers.firings if block.counts_at(row, row + tail)[0]}
    reasons = [
        Reason(
            -weight,
            rule=answerer.rules.text(each),
            note=f"it holds for {coverage:.0%} of this relation's facts, but not for this one",
        )
        for each in answerer.rules.of(relation_of(answerer.arc))
        if not each.rule.is_unary
        and (coverage := each.counts.held_out.coverage) >= _MIN_COVERAGE
        and (weight := weighting.of_pairs(each.rule).fires) > 0
        and each.rule not in met
    ]
    return sorted(reasons, key=lambda reason: reason.contribution)[:1]
