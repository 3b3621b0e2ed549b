"""Takes a score apart into the contributions that it is the sum of."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reasoner.kg.data.labels import asked_variable, given_variable, orient, relation_of
from reasoner.kg.data.vocabulary import Triple
from reasoner.kg.grounding.grounder import Grounder
from reasoner.kg.grounding.proximity import main_path
from reasoner.kg.grounding.witness import Fact, witness
from reasoner.kg.prediction.priors import candidate_priors
from reasoner.kg.prediction.scoring import Firing
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.rule_set import RuleSet
from reasoner.kg.rules.trait_rule import ANY, TraitRule
from reasoner.kg.rules.weighting import ROUTES, Weight

REMAINDER, PROXIMITY = "remainder", "proximity"

_Part = tuple[float, Rule | TraitRule | str, int]  # a contribution, its source and its groundings


@dataclass(frozen=True)
class Reason:
    """A rule with facts that satisfy it; or, with a `name`, a prior or the remainder.

    Proximity has the `route` that contributes most, its `walkers`, and the `facts` of one way.
    """

    contribution: float
    rule: str | None = None
    name: str | None = None
    confidence: float | None = None  # with the predicted fact hidden
    support: int | None = None
    groundings: int | None = None
    facts: tuple[Triple, ...] = ()
    route: str | None = None
    walkers: int | None = None


class Explainer:
    """For the queries of one label."""

    def __init__(self, grounder: Grounder, rules: RuleSet, label: int) -> None:
        self._grounder, self._graph = grounder, grounder.graph
        self._rules, self._label = rules, label
        self._records = {each.rule: each for each in rules.of(relation_of(label))}
        self.weighting = rules.weighting(label)

    def explain(
        self, anchor: int, candidates: np.ndarray, firings: Sequence[Firing], shown: int
    ) -> list[list[Reason]]:
        """For each candidate, its `shown` largest contributions and the sum of the others.

        `firings` are from the anchor alone.
        """
        parts = [self._trait_parts(anchor, candidate) for candidate in candidates.tolist()]
        rows = np.zeros(len(candidates), int)
        routes: list[list[_Part]] = [[] for _ in parts]
        for term, _, block in firings:
            counts, weight = block.counts_at(rows, candidates), self.weighting.of_pairs(term)
            for index in np.flatnonzero(counts).tolist():
                part = _part(term, weight, float(counts[index]))
                (routes if term in ROUTES else parts)[index].append(part)
        for own, found in zip(parts, routes, strict=True):
            own += [_as_one(found)] if found else []
        for name, values in candidate_priors(self._graph, self._label, candidates).items():
            for own, value in zip(parts, values.tolist(), strict=True):
                own.append((self.weighting.priors.get(name, 0) * value, name, 0))
        ends = (orient(self._label, anchor, e) for e in candidates.tolist())
        return [self._reasons(own, h, t, shown) for own, (h, t) in zip(parts, ends, strict=True)]

    def _trait_parts(self, anchor: int, candidate: int) -> list[_Part]:
        weights, parts = self.weighting.trait_rules, []
        given, asked = given_variable(self._label), asked_variable(self._label)
        sides = ((given, anchor, candidate), (asked, candidate, anchor))
        for variable, entity, other in sides if weights else ():
            for label, value, groundings in self._grounder.traits.of_entity(entity):
                for constant in (other, ANY):
                    rule = TraitRule(relation_of(self._label), variable, label, value, constant)
                    if rule in weights:
                        parts.append(_part(rule, weights[rule], groundings))
        return parts

    def _reasons(self, parts: list[_Part], head: int, tail: int, shown: int) -> list[Reason]:
        """The strongest rule in favour is always shown: it is what a reader asks for first."""
        parts = sorted((part for part in parts if part[0]), key=lambda part: -abs(part[0]))
        best = next((p for p in parts if p[0] > 0 and not isinstance(p[1], str)), None)
        parts.sort(key=lambda part: part is not best)
        reasons = [self._reason(part, head, tail) for part in parts[:shown]]
        reasons.sort(key=lambda reason: (reason.rule is None, -reason.contribution))
        if rest := parts[shown:]:
            reasons.append(Reason(sum(part[0] for part in rest), name=REMAINDER))
        return reasons

    def _reason(self, part: _Part, head: int, tail: int) -> Reason:
        contribution, source, groundings = part
        if isinstance(source, str):
            if source not in ROUTES:
                return Reason(contribution, name=source)
            anchor, candidate = orient(self._label, head, tail)
            path = self._named(main_path(self._grounder, self._label, anchor, source, candidate))
            return Reason(
                contribution, name=PROXIMITY, facts=path, route=source, walkers=groundings
            )
        record, facts = self._records[source], witness(self._graph, source, head, tail)
        assert facts is not None
        return Reason(
            contribution,
            rule=self._rules.text(record),
            confidence=record.counts.held_out.confidence,
            support=record.counts.held_out.support,
            groundings=groundings,
            facts=self._named(facts),
        )

    def _named(self, facts: list[Fact]) -> tuple[Triple, ...]:
        return tuple(self._rules.vocabulary.decode(np.array(facts)))


def _as_one(routes: list[_Part]) -> _Part:
    """All of proximity, under the route that does most to make it what it is."""
    total = sum(part[0] for part in routes)
    return total, *max(routes, key=lambda part: part[0] * total)[1:]


def _part(source: Rule | TraitRule | str, weight: Weight, count: float) -> _Part:
    return weight.fires + weight.groundings * math.log(max(count, 1)), source, max(round(count), 1)
