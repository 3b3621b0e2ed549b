"""Which entities most likely miss a fact: a first guess, far cheaper than scoring them all."""

from collections.abc import Iterable, Iterator

import numpy as np

from reasoner.kg.graph import Graph
from reasoner.kg.grounding import Budget, sweep
from reasoner.kg.plan import plan
from reasoner.kg.rule import Rule
from reasoner.kg.rule_set import RuleSet
from reasoner.kg.scoring import Firing

_RULES = 8
_BUDGET = Budget(work=1e7)


def confident_rules(rules: RuleSet, label: int) -> dict[Rule, float]:
    """Of the joining rules that speak for a candidate, the few with the highest confidence."""
    confidences = {
        each.rule: each.counts.held_out.smoothed_confidence
        for each in rules.of(label >> 1)
        if isinstance(each.rule, Rule)
        and max(each.weights[label & 1], each.grounding_weights[label & 1]) > 0
    }
    return dict(sorted(confidences.items(), key=lambda pair: -pair[1])[:_RULES])


def promise(
    graph: Graph,
    label: int,
    rules: dict[Rule, float],
    anchors: np.ndarray,
    firings: Iterable[Firing],
) -> np.ndarray:
    """[Q] the chance that one of `rules` is right about a new answer, were they independent."""
    known, doubt = graph.adjacency(label).matrix, np.ones(len(anchors))
    for rule, rows, block in firings:
        if rule in rules:
            row, answer = known[anchors[rows]].nonzero()
            old = block.holds(row, answer) & (answer != anchors[rows][row])
            idle = np.bincount(row, old, block.num_rows) + (block.picked(anchors[rows]) > 0)
            doubt[rows] *= 1 - rules[rule] * (block.row_sizes() > idle)
    return 1 - doubt


def survey(graph: Graph, label: int, rules: dict[Rule, float]) -> np.ndarray:
    """[E] every entity's `promise`. A costly rule is tried on as many as one budget covers."""
    anchors = np.arange(graph.num_entities, dtype=np.int32)

    def firings() -> Iterator[Firing]:
        for rule in rules:
            spent = 0.0
            for rows, block, work in sweep(graph, plan(rule.body, label & 1), anchors, _BUDGET):
                if block is not None and block.size:
                    yield rule, rows, block
                if (spent := spent + work) > _BUDGET.work:
                    break

    return promise(graph, label, rules, anchors, firings())
