"""The rulebook: a few rules for each relation, with weights of their own."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import partial

from reasoner.hooks import Hooks
from reasoner.kg.data.arcs import X, Y, arc_of
from reasoner.kg.data.dataset import Dataset
from reasoner.kg.fitting.assembly import Assembled, as_rule_set
from reasoner.kg.fitting.selection import Selection
from reasoner.kg.fitting.settings import FitSettings
from reasoner.kg.mining.supply import is_about
from reasoner.kg.mining.training_data import TrainingData
from reasoner.kg.prediction.evaluation import measured_rules
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.rule_set import RuleSet, WeightedRule
from reasoner.runtime.workers import Workers

_Task = tuple[int, list[WeightedRule], list[dict[str, float]]]  # a relation's rules and priors


def select_rulebook(
    dataset: Dataset,
    rules: RuleSet,
    size: int | None = None,
    *,
    config: FitSettings | None = None,
    vetoes: Collection[Rule] = (),
    hooks: Hooks | None = None,
    workers: int | None = None,
) -> RuleSet:
    """At most `size` rules for each relation, best first, refitted to rank without the others.

    Args:
        rules: As `learn` returns them. The rulebook may shorten them, and add types.
        size: By default the config's `rulebook_size`, which is 10.
        config: The `grid_jax.Config` that the rules were learned with. By default, a default run's.
        vetoes: Rules that it must not add, or shorten a rule to.
    """
    config = (config or FitSettings()).resolved(dataset)
    config = config if size is None else replace(config, rulebook_size=size)
    data = config.training_data(dataset, vetoes)
    rules = rules.suited_to(dataset.vocabulary)

    def select(data: TrainingData, rules: RuleSet) -> RuleSet:
        with Workers(data, workers, hooks) as pool:
            found = select_for(pool, rules, range(data.graph.num_relations), config)
        return as_rule_set(dataset.vocabulary, found)

    measured = select(data, measured_rules(dataset, rules))
    if not dataset.one_source:
        return measured
    return select(data.with_all_facts(dataset), rules).measured_as(measured)


def select_for(
    workers: Workers[TrainingData], rules: RuleSet, relations: Iterable[int], config: FitSettings
) -> list[Assembled]:
    """The part of each of some relations."""
    tasks = [
        (r, rules.of(r), [rules.priors.get(arc_of(r, end), {}) for end in (X, Y)])
        for r in relations
    ]
    loads = [
        float(workers.context.shares[r]) * bool(own or any(priors)) for r, own, priors in tasks
    ]
    stage = workers.context.stage("rulebook") if tasks else ""
    return workers.run_stage(stage, partial(_select, config), tasks, loads)


def _select(config: FitSettings, data: TrainingData, task: _Task) -> Assembled:
    relation, rules, priors = task
    if not (rules or any(priors)):
        return Assembled([], {})
    rules = [each for each in rules if is_about(data.graph, each.rule)]
    selection = Selection(data, relation, rules, priors, config)
    return selection.choose(config.rulebook_size)
