"""Rules by relation, each with an example."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from reasoner.kg import Dataset, RuleSet
from reasoner.kg.data.vocabulary import Triple
from reasoner.kg.grounding.grounder import Grounder
from reasoner.kg.grounding.witness import Fact, tested_values
from reasoner.kg.prediction.examples import examples
from reasoner.kg.rules.chance import has_pattern
from reasoner.kg.rules.clauses import to_clause
from reasoner.kg.rules.rule_set import WeightedRule, best_first
from reasoner.logic.terms import Atom, Clause


@dataclass(frozen=True)
class LearnedRule:
    relation: str
    text: str  # as Prolog, with ids
    confidence: float  # the share of all that it predicts that is known
    support: int  # the known facts that it predicts from other facts
    note: str  # what a reader would not guess from its confidence, if anything
    example: tuple[Triple, ...]  # a fact, then those from which the rule predicts it; or none
    head: Atom
    body: tuple[Atom, ...]
    record: dict[str, Any]  # its line of a rule file, with all counts and weights

    def __str__(self) -> str:
        return self.text

    @property
    def clause(self) -> Clause:
        return Clause(self.head, self.body)


class Section(NamedTuple):
    relation: str
    facts: int
    total: int  # of its rules, of which `rules` are the best
    rules: list[LearnedRule]
    is_chance: bool  # whether it has rules, and none of them shows a pattern


def sections(
    dataset: Dataset, rules: RuleSet, relations: Iterable[str] | None, top_k: int | None
) -> Iterator[Section]:
    """By default of all relations that have a rule, from the largest down."""
    names, graph, grounder = dataset.vocabulary, dataset.shown.graph, Grounder(dataset.shown.graph)
    every = (r for r in (-graph.sizes).argsort(kind="stable").tolist() if rules.of(r))
    for relation in every if relations is None else map(names.relation, relations):
        own = rules.of(relation)
        best = sorted(own, key=best_first)[:top_k]
        found = examples(grounder, relation, [e.rule for e in best if e.counts.held_out_support])
        listed = [_listed(each, rules, found.get(each.rule, [])) for each in best]
        is_chance = bool(own) and not has_pattern(own, graph)
        size = int(graph.sizes[relation])
        yield Section(names.relations[relation], size, len(own), listed, is_chance)


def _listed(each: WeightedRule, rules: RuleSet, facts: list[Fact]) -> LearnedRule:
    example = rules.vocabulary.decode(np.array(facts))
    if facts:
        example += tested_values(rules.vocabulary, each.rule, facts[0][0], facts[0][2], facts[1:])
    clause, counts = to_clause(each.rule, rules.vocabulary), each.counts.held_out
    return LearnedRule(
        relation=clause.head.predicate,
        text=str(clause),
        confidence=counts.confidence,
        support=counts.support,
        note=_note(each),
        example=tuple(example),
        head=clause.head,
        body=clause.body,
        record=rules.record(each),
    )


def _note(each: WeightedRule) -> str:
    weights = (*each.weights, *each.grounding_weights)
    if not any(weights):
        return "it has no weight"
    if max(weights) <= 0:
        return "it counts against a candidate"
    return "a type: it says what kind of entity fits" if each.rule.shape == "type" else ""
