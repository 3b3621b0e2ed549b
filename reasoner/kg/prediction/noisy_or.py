"""Which entities most likely miss a fact: a first guess, far cheaper than scoring them all."""

from collections.abc import Iterable, Iterator

import numpy as np

from reasoner.kg.data.graph import Graph
from reasoner.kg.data.labels import given_variable, relation_of
from reasoner.kg.grounding.grounder import Budget, Grounder
from reasoner.kg.grounding.plan import plan
from reasoner.kg.prediction.scoring import Firing
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.rule_set import RuleSet

_RULES = 8
_WORK = 1e7


def confident_rules(rules: RuleSet, label: int) -> dict[Rule, float]:
    """Of the joining rules that speak for a candidate, the few with the highest confidence."""
    end = given_variable(label)
    confidences = {
        each.rule: each.counts.held_out.smoothed_confidence
        for each in rules.of(relation_of(label))
        if isinstance(each.rule, Rule) and max(each.weights[end], each.grounding_weights[end]) > 0
    }
    return dict(sorted(confidences.items(), key=lambda pair: -pair[1])[:_RULES])


def noisy_or(
    graph: Graph,
    label: int,
    rules: dict[Rule, float],
    anchors: np.ndarray,
    firings: Iterable[Firing],
) -> np.ndarray:
    """[Q] the chance that one of `rules` is right about a new answer, were they independent."""
    known, all_wrong = graph.adjacency(label).matrix, np.ones(len(anchors))
    for rule, rows, block in firings:
        if rule in rules:
            row, answer = known[anchors[rows]].nonzero()
            old = block.holds(row, answer) & (answer != anchors[rows][row])
            idle = np.bincount(row, old, block.num_rows) + (block.picked(anchors[rows]) > 0)
            all_wrong[rows] *= 1 - rules[rule] * (block.row_sizes() > idle)
    return 1 - all_wrong


def noisy_or_of_all(grounder: Grounder, label: int, rules: dict[Rule, float]) -> np.ndarray:
    """[E] every entity's `noisy_or`. A costly rule is tried on as many as one budget covers."""
    graph, start = grounder.graph, given_variable(label)
    anchors = np.arange(graph.num_entities, dtype=np.int32)

    def firings() -> Iterator[Firing]:
        for rule in rules:
            spent = 0.0
            for rows, block, work in grounder.sweep(
                plan(rule.body, start), anchors, Budget(_WORK, grounder.memory)
            ):
                if block is not None and block.size:
                    yield rule, rows, block
                if (spent := spent + work) > _WORK:
                    break

    return noisy_or(graph, label, rules, anchors, firings())
