"""A known fact that may be wrong, and the evidence against it."""

from dataclasses import dataclass, replace

import numpy as np

from reasoner.kg.data.arcs import arc_of, relation_of
from reasoner.kg.data.vocabulary import Triple
from reasoner.kg.grounding.witness import Fact
from reasoner.kg.prediction.answers import (
    Answerer,
    Answerers,
    Answers,
    Prediction,
    judge,
)
from reasoner.kg.prediction.explanation import BASELINE, REMAINDER, Reason

_MIN_COVERAGE = 0.5  # of a rule whose absence counts against a fact
_ALTERNATIVES = 2
_NEAR = 2.0  # below the best score, for an alternative to be worth naming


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
