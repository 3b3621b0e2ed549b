"""The reasons for a score: a few contributions that add up to it, with their evidence."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from reasoner.kg.data.arcs import asked_variable, inverse, orient, relation_of
from reasoner.kg.data.vocabulary import Triple
from reasoner.kg.grounding.grounder import Grounder
from reasoner.kg.grounding.hiding import Hidden
from reasoner.kg.grounding.proximity import WALKERS, main_path
from reasoner.kg.grounding.witness import Fact, tested_values, witness
from reasoner.kg.prediction.contributions import (
    NETWORK,
    POPULARITY,
    PROXIMITY,
    Breakdown,
    Contributions,
    Part,
)
from reasoner.kg.prediction.grouping import Group, Grouper, overlap
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.rule_set import RuleSet
from reasoner.kg.rules.weighting import PRIORS

REMAINDER, BASELINE = "remainder", "baseline"

_OTHER_PLACES = 3  # among the reasons shown, which are left for pooled rules and for priors


@dataclass(frozen=True)
class Reason:
    """A rule with facts that satisfy it; or, with a `name` and a `note`, any other term.

    Proximity has the `route` that contributes most, its `walkers`, and the `facts` of one way.
    """

    contribution: float  # beyond what a typical candidate gets
    rule: str | None = None
    name: str | None = None
    confidence: float | None = None  # with the predicted fact hidden
    support: int | None = None
    groundings: int | None = None
    facts: tuple[Triple, ...] = ()
    route: str | None = None
    walkers: int | None = None
    rules: int | None = None  # how many the contribution is of, `rule` included
    note: str | None = None  # what a named term says, in plain words


class Explainer:
    """For the queries of one arc."""

    def __init__(self, grounder: Grounder, rules: RuleSet, arc: int) -> None:
        self._grounder, self._graph = grounder, grounder.graph
        self._rules, self._arc = rules, arc
        self.weighting = rules.weighting(arc)
        self.contributions = Contributions(grounder, self.weighting, arc)
        self._grouper = Grouper(rules, relation_of(arc))

    def explain(
        self,
        anchor: int,
        candidate: int,
        score: Breakdown,
        shown: int,
        hidden: Hidden | None = None,
    ) -> list[Reason]:
        """At most `shown` reasons, then the sum of the others, then the baseline.

        The most convincing rule in favour comes first: it is what a reader asks for.
        """
        pair = orient(self._arc, anchor, candidate)

        @cache
        def facts(rule: Rule) -> list[Fact]:
            lost = orient(self._arc, *hidden.edges()[0][::2]) if hidden else None
            found = witness(self._graph, rule, *pair, lost)
            assert found is not None
            return found

        counts = {part.source: part.ways for part in score.parts}
        alone = [Group(s, c) for c, s, *_ in score.parts if c and not isinstance(s, str)]
        groups = self._grouper.groups(alone, facts, max(1, shown - _OTHER_PLACES))
        named = [part for part in score.parts if isinstance(part.source, str)]
        terms: list[Group | Part] = [*groups, *named]
        lead = groups[0] if groups and groups[0].contribution > 0 else None
        terms.sort(key=lambda term: (term is not lead, -abs(term.contribution)))
        groups = [group for group in groups if group in terms[:shown]]
        reasons = [self._of_rule(g, counts[g.rule], pair, facts(g.rule)) for g in groups]
        for part in sorted(named, key=lambda part: -part.contribution):
            if part in terms[:shown]:
                given = [facts(group.rule) for group in groups]
                reasons.append(self._of_name(part, anchor, candidate, given, hidden))
        if rest := score.lacking + sum(term.contribution for term in terms[shown:]):
            reasons.append(Reason(rest, name=REMAINDER, note="the smaller terms together"))
        if score.baseline:
            reasons.append(
                Reason(score.baseline, name=BASELINE, note="what a typical candidate gets")
            )
        return reasons

    def _of_rule(
        self, group: Group, groundings: int, pair: tuple[int, int], facts: list[Fact]
    ) -> Reason:
        record = self._grouper.records[group.rule]
        return Reason(
            group.contribution,
            rule=self._rules.text(record),
            confidence=record.counts.held_out.confidence,
            support=record.counts.held_out.support,
            groundings=groundings,
            facts=(
                *self._named(facts),
                *tested_values(self._rules.vocabulary, group.rule, *pair, facts),
            ),
            rules=group.size,
        )

    def _of_name(
        self,
        part: Part,
        anchor: int,
        candidate: int,
        given: Sequence[list[Fact]],
        hidden: Hidden | None,
    ) -> Reason:
        """A path that repeats the facts `given` for a rule is left out."""
        contribution, name, walkers, route, weighed = part
        assert isinstance(name, str)
        if name == NETWORK:
            note = "its correction, from the facts around the best candidates"
            return Reason(contribution, name=name, facts=self._named(weighed()), note=note)
        if name != PROXIMITY:
            note = (
                self._popularity(anchor, candidate, contribution, hidden)
                if name == POPULARITY
                else PRIORS[name]
            )
            return Reason(contribution, name=name, note=note)
        if route is None:
            return Reason(contribution, name=name, note="no random walker arrives")
        path = main_path(self._grounder, self._arc, anchor, route, candidate, hidden)
        facts = () if any(overlap(path, other) for other in given) else self._named(path)
        note = f"{walkers:,} of {WALKERS:,} random walkers arrive {_in_words(route)}"
        return Reason(contribution, name=name, facts=facts, route=route, walkers=walkers, note=note)

    def _popularity(
        self, anchor: int, candidate: int, contribution: float, hidden: Hidden | None
    ) -> str:
        counts = self._graph.adjacency(inverse(self._arc)).degree, self._graph.degrees
        lost = int(hidden is not None and candidate == hidden.targets[0])
        own, total = (int(each[candidate]) - lost for each in counts)
        sample = self.contributions.sample(anchor)
        usual, usual_total = (
            int(np.quantile(each[sample], 0.5, method="nearest")) for each in counts
        )
        end = ("head", "tail")[asked_variable(self._arc)]
        return (
            f"it is this relation's {end} in {own:,} of its {total:,} facts;"
            f" a typical candidate in {usual:,} of {usual_total:,}"
            + ", which the other terms overrate"
            * (contribution < 0 and own > usual)
        )

    def _named(self, facts: list[Fact]) -> tuple[Triple, ...]:
        return tuple(self._rules.vocabulary.decode(np.array(facts, int)))


def _in_words(route: str) -> str:
    kind, _, number = route.rpartition("_")
    steps = "1 step" if number == "1" else f"{number} steps"
    return {
        "near": f"in {steps}",
        "answer_of_near": f"as the answer of an entity {steps} away",
        "near_answer": f"in {steps} from a known answer",
    }[kind]
