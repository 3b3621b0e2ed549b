"""The known facts that are likeliest to be wrong. Each is judged as if it were missing."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from reasoner.kg.data.arcs import arc_of, relation_of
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
from reasoner.kg.prediction.features import LOG_SHARE

_MIN_FACTS = 2  # beside the one that is judged, about each of its entities
_TYPICAL = special.logit(0.03)  # the least that a relation's median fact is taken to have
_MIN_COVERAGE = 0.5  # of a rule whose absence counts against a fact
_ALTERNATIVES = 2
_NEAR = 2.0  # below the best score, for an alternative to be worth naming

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Suspect:
    fact: Triple
    probability: float | None  # that it would have if it were missing
    because: tuple[Reason, ...] = ()  # the evidence against it
    instead: tuple[Prediction, ...] = ()  # tails that rank higher


def least_believable(
    answerers: Answerers, arcs: Iterable[int], number: int, share: float | None
) -> list[Suspect]:
    """Of all facts, or quietly of a random `share`, without their reasons.

    In a relation that no rule predicts, every fact is improbable. So a fact must also have a far
    lower softmax share than is typical of its relation.
    """
    found, skipped, unsupported, rng = [], 0, 0, np.random.default_rng(0)
    example: Triple | None = None
    for answerer in map(answerers, arcs):
        graph = answerer.grounder.graph
        pairs = graph.pairs(relation_of(answerer.arc))
        pairs = pairs[rng.random(len(pairs)) < (1 if share is None else share)]
        supported = graph.degrees[pairs].min(axis=1) > _MIN_FACTS
        unsupported += int(np.count_nonzero(~supported))
        example = example or next((answerer.fact(*pair) for pair in pairs[~supported]), None)
        if not len(pairs := pairs[supported]):
            continue
        verdicts = judge(answerers, relation_of(answerer.arc), pairs)
        features, chances, skipped = (
            verdicts.features,
            verdicts.probabilities,
            skipped + verdicts.skipped,
        )
        odds = (
            features[:, LOG_SHARE] if chances is None else special.logit(chances.clip(1e-99, 0.999))
        )
        odds = np.maximum(
            odds, _TYPICAL + features[:, LOG_SHARE] - np.median(features[:, LOG_SHARE])
        )
        for index in np.argsort(odds, kind="stable")[:number].tolist():
            suspect = Suspect(answerer.fact(*pairs[index]), verdicts.probability(index))
            found.append((odds[index], suspect))
    warn_of_skipped(skipped, "some facts")
    if unsupported and share is None:
        _log.info(
            "not judged, since an entity has fewer than %d other facts: %d unsupported, such as %s",
            *(_MIN_FACTS, unsupported, ", ".join(example or ())),
        )
    return [suspect for _, suspect in sorted(found, key=lambda pair: pair[0])[:number]]


def with_evidence(answerers: Answerers, fact: Fact, reasons: int) -> Suspect:
    head, relation, tail = fact
    answers = Answers(answerer := answerers(arc_of(relation)), head, tail)
    known = sorted(answers.known, key=lambda entity: -answers.scores[entity])[:1]
    known = [entity for entity in known if answers.scores[entity] > answers.scores[tail]]
    best = answers.best(_ALTERNATIVES)
    bar = max(answers.new[tail], answers.new.max() - _NEAR)
    better = [entity for entity in best.tolist() if answers.new[entity] > bar]
    own, *others = answers.explained(np.array([tail, *better, *known]), reasons, backed=False)
    verdicts = judge(answerers, relation, np.array([(head, end) for end in (tail, *better)]))
    for index in range(len(better)):
        others[index] = replace(others[index], probability=verdicts.probability(1 + index))
    note = f"{1 + np.count_nonzero(answers.new > answers.new[tail]):,} among the possible tails"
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
    is_single = float(degrees[degrees > 0].mean()) < 1.5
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
