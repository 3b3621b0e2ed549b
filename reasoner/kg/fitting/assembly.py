"""From fitted coefficients to the rules that a user gets, with their counts and origins."""

from functools import partial
from typing import Any

import numpy as np

from reasoner.kg.data.labels import X, Y, label_of
from reasoner.kg.fitting.settings import FitSettings
from reasoner.kg.fitting.terms import Coefficients, weighting
from reasoner.kg.grounding.counting import count
from reasoner.kg.grounding.grounder import Grounder
from reasoner.kg.grounding.traits import count_trait_rules
from reasoner.kg.mining.constants import constant_rules
from reasoner.kg.mining.scores import SCORES
from reasoner.kg.mining.screening import best_counted
from reasoner.kg.mining.training_data import TrainingData
from reasoner.kg.rules.counts import Counts
from reasoner.kg.rules.rule import BRANCHED, Rule
from reasoner.kg.rules.rule_set import WeightedRule
from reasoner.kg.rules.trait_rule import AnyRule, TraitRule
from reasoner.kg.rules.weighting import Weight, Weighting
from reasoner.runtime.workers import Workers

_RARE_RULES = 20  # kept for a relation with too few facts to fit weights to
_RARE_SCALE = 10.0  # its rules' weights, as multiples of their confidence
_RARE_PRIORS = {"frequency": 1.0}
_DIGITS = 4

Priors = dict[int, dict[str, float]]  # weights by label and name


def assemble(
    workers: Workers[TrainingData],
    kept: list[Coefficients],
    offered: list[dict[AnyRule, str]],
    config: FitSettings,
) -> tuple[list[WeightedRule], Priors]:
    """The rules that have a weight or were imported, by relation and by falling confidence."""
    tasks = [(r, [kept[label_of(r, v)] for v in (X, Y)], each) for r, each in enumerate(offered)]
    loads = workers.context.graph.sizes * [1 + sum(map(len, ends)) for _, ends, _ in tasks]
    parts = workers.run_stage("count", partial(_assemble, config), tasks, list(loads))
    priors = {label: weights for _, own in parts for label, weights in own.items() if weights}
    return [rule for rules, _ in parts for rule in rules], priors


def _assemble(
    config: FitSettings,
    data: TrainingData,
    task: tuple[int, list[Coefficients], dict[AnyRule, str]],
) -> tuple[list[WeightedRule], Priors]:
    (relation, kept, origins), grounder = task, data.grounder
    if not data.graph.sizes[relation]:
        ends = [Weighting()] * 2
    elif data.sizes[relation] < config.min_facts:
        ends = [_by_confidence(grounder, origins, config)] * 2
    else:
        constants = constant_rules(grounder, relation, config.constant_rules)
        ends = [weighting(label_of(relation, v), kept[v], constants) for v in (X, Y)]
    imported = [rule for rule, origin in origins.items() if origin == "imported"]
    tables: list[dict[Any, Weight]] = [{**end.rules, **end.trait_rules} for end in ends]
    weights = {
        rule: np.round([table.get(rule, Weight(0)) for table in tables], _DIGITS).T
        for rule in (*tables[0], *tables[1], *imported)
    }
    rules = dict.fromkeys([*(rule for rule, table in weights.items() if table.any()), *imported])
    counted: dict[Any, Counts | None] = {
        rule: count(grounder, rule, config.count_budget) for rule in rules if isinstance(rule, Rule)
    }
    if data.graph.sizes[relation]:
        about_one = [rule for rule in rules if isinstance(rule, TraitRule)]
        counted |= count_trait_rules(data.graph, grounder.traits, about_one)
    found = [
        WeightedRule(
            rule, counts, origins.get(rule, "constant"), *map(tuple, weights[rule].tolist())
        )
        for rule, counts in counted.items()
        if counts
    ]
    found.sort(key=lambda each: (each.origin == "constant", -SCORES["confidence"](each.counts)))
    priors = ({name: round(w, _DIGITS) for name, w in end.priors.items()} for end in ends)
    return found, dict(enumerate(priors, label_of(relation)))


def _by_confidence(
    grounder: Grounder, origins: dict[AnyRule, str], config: FitSettings
) -> Weighting:
    """On so few facts, any branch raises a rule's confidence by chance, so none is taken."""
    plain = [r for r, origin in origins.items() if r.shape not in BRANCHED or origin == "imported"]
    best = best_counted(grounder, (r for r in plain if isinstance(r, Rule)), _RARE_RULES, config)
    weights = {rule: Weight(_RARE_SCALE * SCORES["confidence"](best[rule])) for rule in best}
    return Weighting(weights, priors=_RARE_PRIORS)
