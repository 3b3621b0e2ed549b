"""From fitted coefficients to the rules that a user gets, with their counts and origins."""

import logging
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from reasoner.kg.data.arcs import X, Y, arc_of, relation_of
from reasoner.kg.data.vocabulary import Vocabulary
from reasoner.kg.fitting.coefficients import Coefficients, weighting
from reasoner.kg.fitting.settings import FitSettings
from reasoner.kg.grounding.grounder import Grounder
from reasoner.kg.mining.constants import constant_rules
from reasoner.kg.mining.recounting import counts_of
from reasoner.kg.mining.scores import SCORES
from reasoner.kg.mining.screening import best_counted
from reasoner.kg.mining.training_data import TrainingData
from reasoner.kg.rules.rule import BRANCHED, Rule
from reasoner.kg.rules.rule_set import RuleSet, WeightedRule, is_definition
from reasoner.kg.rules.weighting import Weight, Weighting
from reasoner.runtime.parts import storable
from reasoner.runtime.workers import Workers

_RARE_RULES = 20  # kept for a relation with too few facts to fit weights to
_RARE_SCALE = 10.0  # its rules' weights, as multiples of their confidence
_RARE_PRIORS = {"frequency": 1.0}
DIGITS = 4

Priors = dict[int, dict[str, float]]  # weights by arc and name

_log = logging.getLogger(__name__)


@storable
class Assembled(NamedTuple):
    rules: list[WeightedRule]
    priors: Priors
    passed_over: int = 0  # candidates of a rare relation that were too costly to count
    dropped: int = 0  # rules with a weight, or imported ones, that were too costly to count


def as_rule_set(vocabulary: Vocabulary, parts: Sequence[Assembled]) -> RuleSet:
    rules = (rule for part in parts for rule in part.rules)
    priors = {arc: weights for part in parts for arc, weights in part.priors.items() if weights}
    return RuleSet(vocabulary, rules, priors)


def assemble(
    workers: Workers[TrainingData],
    kept: Mapping[int, Coefficients],
    offered: list[dict[Rule, str]],
    config: FitSettings,
    finalists: Collection[Rule] = (),
) -> list[Assembled]:
    """For each relation of `kept`, the rules with a weight or imported, by falling confidence.

    One of `finalists` is kept too if it is a definition.
    """
    relations = dict.fromkeys(map(relation_of, kept))
    tasks = [(r, [kept[arc_of(r, v)] for v in (X, Y)], offered[r]) for r in relations]
    loads = [workers.context.graph.sizes[r] * (1 + sum(map(len, ends))) for r, ends, _ in tasks]
    stage = workers.context.stage("count")
    parts = workers.run_stage(stage, partial(_assemble, config, set(finalists)), tasks, loads)
    if dropped := sum(part.dropped for part in parts):
        _log.warning("warning: %d rules are too costly to count, and are dropped", dropped)
    return parts


def _assemble(
    config: FitSettings,
    finalists: Collection[Rule],
    data: TrainingData,
    task: tuple[int, list[Coefficients], dict[Rule, str]],
) -> Assembled:
    (relation, kept, origins), grounder, passed_over = task, data.grounder, 0
    if not data.graph.sizes[relation]:
        ends = [Weighting()] * 2
    elif data.sizes[relation] < config.min_facts:
        both, passed_over = _by_confidence(grounder, origins, config)
        ends = [both] * 2
    else:
        constants = constant_rules(data, relation, config.constant_rules)
        ends = [weighting(arc_of(relation, v), kept[v], constants) for v in (X, Y)]
    extra = [rule for rule, origin in origins.items() if origin == "imported" or rule in finalists]
    tables = [end.rules for end in ends]
    weights = {
        rule: np.round([table.get(rule, Weight(0)) for table in tables], DIGITS).T
        for rule in (*tables[0], *tables[1], *extra)
    }
    rules = dict.fromkeys([*(rule for rule, table in weights.items() if table.any()), *extra])
    counted = counts_of(config, data, list(rules))
    found = [
        WeightedRule(
            rule, counts, origins.get(rule, "constant"), *map(tuple, weights[rule].tolist())
        )
        for rule, counts in counted.items()
        if counts
    ]
    found = [
        e for e in found if weights[e.rule].any() or e.origin == "imported" or is_definition(e)
    ]
    found.sort(key=lambda each: (each.origin == "constant", -SCORES["confidence"](each.counts)))
    priors = ({name: round(w, DIGITS) for name, w in end.priors.items()} for end in ends)
    by_arc = dict(enumerate(priors, arc_of(relation)))
    return Assembled(found, by_arc, passed_over, list(counted.values()).count(None))


def _by_confidence(
    grounder: Grounder, origins: dict[Rule, str], config: FitSettings
) -> tuple[Weighting, int]:
    """On so few facts, any branch raises a rule's confidence by chance, so none is taken."""
    plain = [r for r, origin in origins.items() if r.shape not in BRANCHED or origin == "imported"]
    joining = (rule for rule in plain if not rule.is_unary)
    best, too_costly = best_counted(grounder, joining, _RARE_RULES, config)
    weights = {rule: Weight(_RARE_SCALE * SCORES["confidence"](best[rule])) for rule in best}
    return Weighting(weights, priors=_RARE_PRIORS), too_costly
