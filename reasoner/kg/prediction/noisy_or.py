"""Which entities most likely miss a fact: a first guess, far cheaper than scoring them all."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from reasoner.kg.data.adjacency import Adjacency
from reasoner.kg.data.arcs import given_variable, relation_of
from reasoner.kg.data.graph import Graph
from reasoner.kg.data.space import Column, Space
from reasoner.kg.grounding.blocks import Block
from reasoner.kg.grounding.grounder import Budget, Grounder
from reasoner.kg.grounding.hiding import Hidden
from reasoner.kg.grounding.plan import plan
from reasoner.kg.prediction.scoring import Firing
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.rule_set import RuleSet

_RULES = 8
_WORK = 1e7


def confident_rules(rules: RuleSet, arc: int) -> dict[Rule, float]:
    """Of the joining rules that speak for a candidate, the few with the highest confidence."""
    end = given_variable(arc)
    confidences = {
        each.rule: each.counts.held_out.smoothed_confidence
        for each in rules.of(relation_of(arc))
        if not each.rule.is_unary and max(each.weights[end], each.grounding_weights[end]) > 0
    }
    return dict(sorted(confidences.items(), key=lambda pair: -pair[1])[:_RULES])


def noisy_or(
    graph: Graph,
    arc: int,
    rules: dict[Rule, float],
    anchors: np.ndarray,
    firings: Iterable[Firing],
    hidden: Hidden | None = None,
) -> np.ndarray:
    """[Q] the chance that one of `rules` is right about a new answer, were they independent."""
    known, all_wrong = graph.adjacency(arc), np.ones(len(anchors))
    for term, rows, block in firings:
        if isinstance(term, Rule) and term in rules:
            has_new = _has_new_answer(known, anchors[rows], block)
            if hidden:
                has_new |= hidden.is_no_loop[rows] & (block.picked(hidden.targets[rows]) > 0)
            all_wrong[rows] *= 1 - rules[term] * has_new
    return 1 - all_wrong


def noisy_or_of_all(grounder: Grounder, arc: int, rules: dict[Rule, float]) -> Column:
    """Every entity's `noisy_or`. A costly rule is tried on as many as one budget covers."""
    key = noisy_or_of_all, arc, *rules.items()
    build = partial(_noisy_or_of_all, grounder, arc, rules)
    return grounder.cache.get(key, build, lambda found: 3 * found.space.nbytes)


def _noisy_or_of_all(grounder: Grounder, arc: int, rules: dict[Rule, float]) -> Column:
    graph, budget = grounder.graph, Budget(_WORK, grounder.memory)
    known, fired = graph.adjacency(arc), list[tuple[np.ndarray, float]]()
    for rule, confidence in rules.items():
        anchors, spent = grounder.starts(path := plan(rule, given_variable(arc))).ids, 0.0
        for rows, block, work in grounder.sweep(path, anchors, budget):
            if block is not None and block.size:
                own = anchors[rows]
                fired.append((own[_has_new_answer(known, own, block)], confidence))
            if (spent := spent + work) > _WORK:
                break
    entities = np.concatenate([np.zeros(0, np.int32), *(own for own, _ in fired)])
    all_wrong = np.ones((space := Space.of(entities, graph.num_entities)).size)
    for own, confidence in fired:
        all_wrong[space.places(own)] *= 1 - confidence
    return Column(space, 1 - all_wrong)


def _has_new_answer(known: Adjacency, anchors: np.ndarray, block: Block) -> np.ndarray:
    """[Q] whether each row reaches an entity that is neither its anchor nor a known answer."""
    others = block.row_sizes() - (block.picked(anchors) > 0)
    doubtful = np.flatnonzero((others > 0) & (others <= known.degree[anchors]))
    if len(doubtful):
        places, answers = known.leaving(anchors[doubtful])
        rows = doubtful[places]
        old = block.holds(rows, answers) & (answers != anchors[rows])
        others = others - np.bincount(rows, old, len(anchors))
    return others > 0
