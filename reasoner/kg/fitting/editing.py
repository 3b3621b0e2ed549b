"""Refits a model after a curator's edits. No rule that joins X and Y is searched for."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

from reasoner.hooks import Hooks
from reasoner.kg.data.dataset import Dataset
from reasoner.kg.data.labels import X, Y, label_of, relation_of
from reasoner.kg.fitting.assembly import Assembled, as_rule_set, assemble, counts_of
from reasoner.kg.fitting.coefficients import Coefficients
from reasoner.kg.fitting.final_fit import final_fit
from reasoner.kg.fitting.rounds import start_round
from reasoner.kg.fitting.rulebook import select_for
from reasoner.kg.fitting.settings import FitSettings
from reasoner.kg.mining.constants import Family
from reasoner.kg.mining.training_data import TrainingData, links_are_rare
from reasoner.kg.rules.edits import Edits
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.rule_set import RuleSet, WeightedRule, is_definition
from reasoner.kg.rules.trait_rule import AnyRule
from reasoner.kg.rules.weighting import LOG
from reasoner.runtime.workers import Workers

_ROUND = 2  # A first round would leave proximity out.


def refit(
    dataset: Dataset,
    rules: RuleSet,
    rulebook: RuleSet | None,
    edits: Edits,
    config: FitSettings,
    hooks: Hooks,
    workers: int | None,
) -> tuple[RuleSet, RuleSet]:
    """The new rules and rulebook. A relation that the edits do not concern keeps its weights."""
    unlinked_only = config.linked and links_are_rare(dataset)
    data = TrainingData(dataset, unlinked_only, config.rule_memory, edits.vetoes)
    changed = edits.refitted(rules, rulebook)
    others = [r for r in range(data.graph.num_relations) if r not in changed]
    with Workers(data, workers, hooks) as pool:
        parts = _refitted(pool, rules, changed, edits.added, config, hooks) if changed else []
        parts += _recounted(pool, "recount", rules, others, edits.grown, config)
        rules = as_rule_set(dataset.vocabulary, parts)
        if rulebook is None:
            parts = select_for(pool, rules, [*changed, *others], config)
        else:
            parts = select_for(pool, rules, changed, config) if changed else []
            parts += _recounted(pool, "recount-rulebook", rulebook, others, edits.grown, config)
    return rules, as_rule_set(dataset.vocabulary, parts)


def _refitted(
    workers: Workers[TrainingData],
    rules: RuleSet,
    relations: list[int],
    added: Sequence[AnyRule],
    config: FitSettings,
    hooks: Hooks,
) -> list[Assembled]:
    """One round, in which the two directions offer each other their rules, and the final fit."""
    origins: list[dict[AnyRule, str]] = [{} for _ in rules.vocabulary.relations]
    kept: dict[int, Coefficients] = {}
    for relation in relations:
        own = [
            each
            for each in rules.of(relation)
            if (each.rule.shape, each.origin) != ("constant", "constant")  # A family stands for it.
            and not workers.context.vetoes.ban(each.rule)
        ]
        origins[relation] = {each.rule: each.origin for each in own}
        for end in (X, Y):
            label = label_of(relation, end)
            kept[label] = _coefficients(own, end, rules.priors.get(label, {}))
    for rule in added:
        origins[rule.relation][rule] = "imported"
    weighed = start_round(workers, _ROUND, kept, list(map(list, origins)), config, True)()
    kept = {label: result.kept for label, result in zip(kept, weighed, strict=True)}
    definitions = [each.rule for r in relations for each in rules.of(r) if is_definition(each)]
    return assemble(workers, final_fit(workers, kept, config, hooks), origins, config, definitions)


def _coefficients(rules: list[WeightedRule], end: int, priors: dict[str, float]) -> Coefficients:
    """A rule file has no weights of families, so those start from 0."""
    found: Coefficients = {Family(v, ridge): (0, 0) for v in (X, Y) for ridge in (False, True)}
    for name in (name.removesuffix(LOG) for name in priors):
        found[name] = priors.get(name, 0), priors.get(name + LOG, 0)
    pairs = ((each.rule, (each.weights[end], each.grounding_weights[end])) for each in rules)
    return found | {rule: pair for rule, pair in pairs if any(pair)}


def _recounted(
    workers: Workers[TrainingData],
    stage: str,
    rules: RuleSet,
    relations: list[int],
    grown: Collection[int],
    config: FitSettings,
) -> list[Assembled]:
    """The same rules and weights, with new counts where a rule names a relation that has grown."""
    tasks = [
        [each.rule for each in rules.of(relation) if not _relations(each.rule).isdisjoint(grown)]
        for relation in relations
    ]
    count = partial(counts_of, config)
    counted = workers.run_stage(stage if any(tasks) else "", count, tasks, list(map(len, tasks)))
    return [
        Assembled(
            [replace(e, counts=counts.get(e.rule) or e.counts) for e in rules.of(relation)],
            {label_of(relation, v): rules.priors.get(label_of(relation, v), {}) for v in (X, Y)},
        )
        for relation, counts in zip(relations, counted, strict=True)
    ]


def _relations(rule: AnyRule) -> set[int]:
    body = (atom[1] for atom in rule.atoms) if isinstance(rule, Rule) else [relation_of(rule.label)]
    return {rule.relation, *body}
