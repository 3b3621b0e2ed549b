"""From the last round's fits to the rule set: validation facts say how much to prune."""

from typing import Any, NamedTuple

import numpy as np

from grid_jax.candidates import best_counted
from grid_jax.config import Config
from grid_jax.scores import SCORES
from grid_jax.supply import Supply
from grid_jax.weights import terms
from grid_jax.weights.boosting import STRENGTHS, is_rare, settle
from grid_jax.weights.constants import constant_rules
from reasoner.hooks import Hooks
from reasoner.kg.counts import Counts, count
from reasoner.kg.dataset import Dataset
from reasoner.kg.rule import BRANCHED, Rule
from reasoner.kg.rule_set import WeightedRule
from reasoner.kg.scoring import Weight, Weighting
from reasoner.kg.traits import AnyRule, TraitRule, count_trait_rules
from reasoner.storage import Arrays, pack_json, unpack_json
from reasoner.workers import Workers

_PRIOR_QUERIES = 50  # what the whole graph's figures count for in a label's choice
_RARE_RULES = 20  # kept for a rare relation
_RARE_SCALE = 10.0  # its rules' weights, as multiples of their confidence
_RARE_PRIORS = {"frequency": 1.0}
_DIGITS = 4


class _Task(NamedTuple):
    relation: int
    kept: list[terms.Coefficients]  # for a tail, and for a head
    imported: list[AnyRule]
    unweighed: list[AnyRule]  # all that a rare relation was offered


def choose_strengths(
    workers: Workers[Dataset], kept: list[terms.Coefficients], config: Config, hooks: Hooks
) -> list[terms.Coefficients]:
    """For each label, the fit whose penalty gives the lowest validation loss."""
    tasks = [(config, label, coefficients) for label, coefficients in enumerate(kept)]
    facts = np.minimum(workers.context.graph.sizes.repeat(2), config.queries)
    parts = workers.run_stage("validate", settle, tasks, list(facts * list(map(len, kept))))
    sizes = np.array([part["queries"] for part in parts])
    losses, reciprocals = (np.stack([part[name] for part in parts]) for name in ("loss", "mrr"))
    overall = losses.sum(axis=0) / max(sizes.sum(), 1)
    choices = (losses + _PRIOR_QUERIES * overall).argmin(axis=1)
    if sizes.any():
        chosen = np.arange(len(parts)), choices
        figures = {"loss": losses[chosen], "mrr": reciprocals[chosen]}
        means = {name: float(values.sum() / sizes.sum()) for name, values in figures.items()}
        hooks.record("validate", 1, means | {"strength": float(np.take(STRENGTHS, choices).mean())})
    fits = (unpack_json(part["kept"]) for part in parts)
    return [terms.from_json(each[choice]) for each, choice in zip(fits, choices, strict=True)]


def count_rules(
    workers: Workers[Dataset],
    kept: list[terms.Coefficients],
    supply: Supply,
    config: Config,
) -> tuple[list[WeightedRule], dict[int, dict[str, float]]]:
    """The rules that have a weight, counted, and each label's priors.

    A relation's rules come by falling confidence.
    """
    dataset = workers.context
    tasks = [
        _Task(
            r,
            kept[2 * r : 2 * r + 2],
            supply.imported[r],
            list(offered) if is_rare(dataset, r, config) else [],
        )
        for r, offered in enumerate(supply.offered)
    ]
    loads = dataset.graph.sizes * [sum(map(len, task.kept)) + len(task.imported) for task in tasks]
    parts = workers.run_stage("count", _count, [(config, task) for task in tasks], list(loads))
    rules, priors = [], dict[int, dict[str, float]]()
    for relation, part in enumerate(parts):
        priors |= dict(enumerate(unpack_json(part["priors"]), 2 * relation))
        weighted, imported = [], set(supply.imported[relation])
        for fields, counts, *weights in unpack_json(part["rules"]):
            rule: Rule | TraitRule
            if len(fields) == len(Rule._fields):
                rule = Rule.from_json(fields)
                origin = "diffusion" if rule in supply.generated else "walk"
            else:
                rule, origin = TraitRule(*fields), "constant"
            if rule in imported:
                origin = "imported"
            weighted.append(WeightedRule(rule, Counts(*counts), origin, *map(tuple, weights)))
        rules += sorted(
            weighted, key=lambda w: (w.origin == "constant", -SCORES["confidence"](w.counts))
        )
    return rules, {label: weights for label, weights in priors.items() if weights}


def _count(dataset: Dataset, task: tuple[Config, _Task]) -> Arrays:
    config, (relation, kept, imported, unweighed) = task
    graph = dataset.graph
    if is_rare(dataset, relation, config):
        # On so few facts, any branch raises a rule's confidence by chance.
        plain = [rule for rule in unweighed if rule.shape not in BRANCHED or rule in imported]
        ends = [
            _by_confidence(dataset, plain, config) if graph.sizes[relation] else Weighting()
        ] * 2
    else:
        constants = constant_rules(graph, relation, config)
        ends = [terms.weighting(2 * relation + end, kept[end], constants) for end in (0, 1)]
    tables: list[dict[Any, Weight]] = [{**end.rules, **end.trait_rules} for end in ends]
    weights = {
        rule: np.round([table.get(rule, Weight(0)) for table in tables], _DIGITS).T
        for rule in (*tables[0], *tables[1], *imported)
    }
    rules = dict.fromkeys([*(rule for rule, table in weights.items() if table.any()), *imported])
    counted: dict[Any, Counts | None] = {
        rule: count(graph, rule, config.count_budget) for rule in rules if isinstance(rule, Rule)
    }
    if graph.sizes[relation]:
        counted |= count_trait_rules(graph, [r for r in rules if isinstance(r, TraitRule)])
    records = [
        (rule, counts, *weights[rule].tolist()) for rule, counts in counted.items() if counts
    ]
    priors = [{name: round(w, _DIGITS) for name, w in end.priors.items()} for end in ends]
    return {"rules": pack_json(records), "priors": pack_json(priors)}


def _by_confidence(dataset: Dataset, rules: list[AnyRule], config: Config) -> Weighting:
    best = best_counted(dataset, (r for r in rules if isinstance(r, Rule)), _RARE_RULES, config)
    weights = {rule: Weight(_RARE_SCALE * SCORES["confidence"](best[rule])) for rule in best}
    return Weighting(weights, priors=_RARE_PRIORS)
