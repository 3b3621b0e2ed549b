"""The counts of given rules, of any shape."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

from reasoner.hooks import Hooks
from reasoner.kg.data.dataset import Dataset
from reasoner.kg.grounding.counting import count_all
from reasoner.kg.grounding.types import count_unary
from reasoner.kg.mining.settings import CountSettings
from reasoner.kg.mining.training_data import TrainingData
from reasoner.kg.rules.counts import Counts
from reasoner.kg.rules.rule import Rule, unary_apart
from reasoner.kg.rules.rule_set import RuleSet, WeightedRule
from reasoner.runtime.workers import Workers


def counts_of(
    config: CountSettings, data: TrainingData, rules: Sequence[Rule]
) -> dict[Rule, Counts | None]:
    """None for a rule that is too costly to count."""
    unary, others = unary_apart(rules)
    counted = count_all(data.grounder, others, config.count_budget, singly=True)
    if unary := [rule for rule in unary if data.graph.sizes[rule.relation]]:
        counted |= count_unary(data.graph, data.grounder.types, unary)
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
        [each.rule for each in rules.of(relation) if not each.rule.relations.isdisjoint(grown)]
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
