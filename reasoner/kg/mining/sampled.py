"""The rules of sampled bodies, as a source of candidates."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import combinations

import numpy as np

from reasoner.kg.data.arcs import X, Y, arc_of
from reasoner.kg.mining.settings import MiningSettings
from reasoner.kg.mining.training_data import TrainingData
from reasoner.kg.rules.matrices import Samples, by_relation, decode
from reasoner.kg.rules.rule import Rule
from reasoner.runtime.workers import Workers


def sampled_rules(
    workers: Workers[TrainingData], samples: Sequence[Samples], config: MiningSettings
) -> list[list[Rule]]:
    """The distinct rules that could have support: the commonest first, then the shortest."""
    each = by_relation(samples, workers.context.graph.num_relations)
    tasks, loads = list(enumerate(each)), list(map(len, each))
    return workers.run_stage("", partial(_possible_rules, config), tasks, loads)


def _possible_rules(
    config: MiningSettings, data: TrainingData, task: tuple[int, np.ndarray]
) -> list[Rule]:
    relation, bodies = task
    times: Counter[Rule] = Counter()
    for body, number in zip(*np.unique(bodies, axis=0, return_counts=True), strict=True):
        rule = decode(relation, body, config.max_atoms)
        if rule and (config.graph_like or rule.shape == "linear"):
            times[rule] += int(number)
    possible = [rule for rule in times if is_possible(data, rule)]
    return sorted(possible, key=lambda rule: (-times[rule], len(rule.body), hash(rule[:2])))


def is_possible(data: TrainingData, rule: Rule) -> bool:
    """False if a variable has two edges, the head included, that no entity has together."""
    arcs: dict[int, list[int]] = {}
    for a, relation, b in (*rule.body, (X, rule.relation, Y)):
        arcs.setdefault(a, []).append(arc_of(relation))
        arcs.setdefault(b, []).append(arc_of(relation, Y))
    together = data.arcs_together
    return all(together[a, b] for own in arcs.values() for a, b in combinations(own, 2))
