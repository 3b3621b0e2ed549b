"""The counts of given rules, of any shape."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from reasoner.hooks import Hooks
from reasoner.kg.data.dataset import Dataset
from reasoner.kg.data.labels import relation_of
from reasoner.kg.grounding.counting import count_all
from reasoner.kg.grounding.traits import count_trait_rules
from reasoner.kg.mining.settings import CountSettings
from reasoner.kg.mining.training_data import TrainingData
from reasoner.kg.rules.counts import Counts
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.rule_set import RuleSet, WeightedRule
from reasoner.kg.rules.trait_rule import AnyRule, TraitRule
from reasoner.runtime.workers import Workers


def counts_of(
    config: CountSettings, data: TrainingData, rules: Sequence[AnyRule]
) -> dict[Any, Counts | None]:
    """None for a rule that is too costly to count."""
    joining = (rule for rule in rules if isinstance(rule, Rule))
    counted: dict[Any, Counts | None] = {}
    counted |= count_all(data.grounder, joining, config.count_budget, singly=True)
    about_one = [r for r in rules if isinstance(r, TraitRule) and data.graph.sizes[r.relation]]
    if about_one:
        counted |= count_trait_rules(data.graph, data.grounder.traits, about_one)
    return counted


def recounted(
    workers: Workers[TrainingData],
    stage: str,
    rules: RuleSet,
    relations: Sequence[int],
    grown: Collection[int],
    config: CountSettings,
) -> list[list[WeightedRule]]:
    """The rules of each of `relations`, with new counts where they name a `grown` relation."""
    tasks = [
        [each.rule for each in rules.of(relation) if not _relations(each.rule).isdisjoint(grown)]
        for relation in relations
    ]
    stage = workers.context.stage(stage) if any(tasks) else ""
    counted = workers.run_stage(stage, partial(counts_of, config), tasks, list(map(len, tasks)))
    return [
        [replace(each, counts=counts.get(each.rule) or each.counts) for each in rules.of(relation)]
        for relation, counts in zip(relations, counted, strict=True)
    ]


def counted_on_all_facts(
    dataset: Dataset, rules: RuleSet, config: CountSettings, hooks: Hooks, workers: int | None
) -> RuleSet:
    """The same weights, with the counts that a person is shown."""
    if not dataset.one_source:
        return rules
    relations = range(len(dataset.vocabulary.relations))
    with Workers(TrainingData(dataset.shown, memory=config.rule_memory), workers, hooks) as pool:
        parts = recounted(pool, "count-all", rules, relations, relations, config)
    found = (each for part in parts for each in part)
    return RuleSet(rules.vocabulary, found, rules.priors).measured_as(rules)


def _relations(rule: AnyRule) -> set[int]:
    body = (atom[1] for atom in rule.atoms) if isinstance(rule, Rule) else [relation_of(rule.label)]
    return {rule.relation, *body}
