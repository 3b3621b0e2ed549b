"""Whether rules show a pattern, or only what the best of many rules finds by chance."""

import math
from collections.abc import Iterable

import numpy as np
from scipy import special

from reasoner.kg.data.arcs import X, Y, arc_of
from reasoner.kg.data.graph import Graph
from reasoner.kg.rules.rule_set import WeightedRule

_MARGIN = 3.0  # nats, or odds of 20 to 1


def beats_chance(each: WeightedRule, graph: Graph) -> bool:
    """Whether a rule saves more than it costs to name it (minimum description length).

    Chance picks any of the relation's tails for one of its heads.
    """
    rule, counts = each.rule, each.counts.held_out
    heads, tails = (graph.adjacency(arc_of(rule.relation, v)).sources.size for v in (X, Y))
    chance = min(counts.head_size / max(heads * tails, 1), 0.5)
    found = np.array([counts.pca_confidence, 1 - counts.pca_confidence]).clip(0, 1)
    saved = counts.pca_body_size * special.rel_entr(found, [chance, 1 - chance]).sum()
    cost = (1 + rule.length) * math.log(2 * graph.num_relations)
    cost += len(rule.constants) * math.log(graph.num_entities)
    return bool(found[0] > chance and saved > cost + _MARGIN)


def has_pattern(rules: Iterable[WeightedRule], graph: Graph) -> bool:
    return any(beats_chance(each, graph) for each in rules)
