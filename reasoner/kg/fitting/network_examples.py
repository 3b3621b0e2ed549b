"""The queries that the network learns from, each with its own fact hidden.

A rule with a constant has seen the training facts, so its weight is too good on them. Its part of
a score is therefore worked out again without the query's fact, as it is when weights are fitted.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import special

from reasoner.kg.data.arcs import relation_of
from reasoner.kg.fitting.settings import FitSettings
from reasoner.kg.mining.constants import ConstantRules, Family, constant_rules
from reasoner.kg.mining.queries import Queries, draw_queries
from reasoner.kg.mining.training_data import TrainingData
from reasoner.kg.prediction.network.evidence import (
    CONSTANTS,
    JOINING,
    Evidence,
    Gatherer,
    Leaders,
    in_parts,
    joined,
)
from reasoner.kg.prediction.scoring import Scorer
from reasoner.kg.rules.network import Window
from reasoner.kg.rules.weighting import Weighting
from reasoner.runtime.parts import storable

_EASY = 0.15  # of the queries that the rules answer for certain are kept


class Task(NamedTuple):
    arc: int
    weighting: Weighting
    fitted: int  # of the arc's queries are for training, over all tasks
    validating: int  # follow them
    rows: slice  # of all those


@storable
class Lessons(NamedTuple):
    """The queries whose answer is among their K candidates."""

    evidence: Evidence
    answers: np.ndarray  # [Q] its place there
    weights: np.ndarray  # [Q] the queries that each stands for
    rivals: np.ndarray  # [Q, K] whether a candidate is no other answer
    asked: int  # queries, the others included


def lessons(
    config: FitSettings, window: Window, data: TrainingData, task: Task, only_wrong: bool = False
) -> Lessons | None:
    """With `only_wrong`, of the queries whose answer the rules do not put first."""
    arc, rng = task.arc, np.random.default_rng([config.seed, task.arc, 1])
    every = draw_queries(data, arc, task.fitted, task.validating, rng)
    validates = task.rows.start >= task.fitted
    rows = np.arange(every.fitted, len(every)) if validates else np.arange(every.fitted)[task.rows]
    draws, parts = rng.random(len(every)), in_parts(task.weighting)
    usable = np.ones(2 * data.graph.num_relations, bool)
    scorer, found = Scorer(data.grounder, arc, [task.weighting, *parts]), []
    gatherer = Gatherer(data.graph, arc, parts[JOINING], window, usable)
    families = constant_rules(data, relation_of(arc), config.constant_rules * (not validates))
    coefficients = [each.coefficients(arc, parts[CONSTANTS].rules) for each in families]
    for scored in scorer.batches(every.anchors[rows], every.hidden[rows]):
        batch = _at(every, at := rows[scored.span])
        leaders = gatherer.leaders(batch.anchors, scored.sums, batch.hidden.targets)
        rates = np.ones(len(at))
        if families:
            leaders = _honest(leaders, batch, zip(families, coefficients, strict=True))
        is_answer = leaders.entities == batch.answers[:, None]
        if not validates:
            shares = (special.softmax(leaders.scores, axis=1) * is_answer).sum(axis=1)
            rates = (2 * (1 - shares)).clip(_EASY, 1)
        is_near = is_answer[:, int(only_wrong) : window.candidates].any(axis=1)
        if len(kept := np.flatnonzero(is_near & (draws[at] < rates))):
            given = batch.anchors[kept], leaders.at(kept), batch.hidden.targets[kept]
            found.append((gatherer.gather(*given), batch.answers[kept], 1 / rates[kept]))
    if not found:
        return None
    several, answers, weights = zip(*found, strict=True)
    evidence, answer = joined(several), np.concatenate(answers)[:, None]
    candidates = evidence.nodes[:, 1 : 1 + window.candidates]
    rivals, places = candidates >= 0, (candidates == answer).argmax(axis=1)
    if validates:
        anchors = evidence.nodes[:, 0].repeat(window.candidates)
        is_true = data.dataset.held_out.adjacency(arc).has(anchors, candidates.ravel().clip(0))
        rivals &= ~is_true.reshape(rivals.shape) | (candidates == answer)
    return Lessons(evidence, places, np.concatenate(weights).astype(np.float32), rivals, len(rows))


def _at(queries: Queries, rows: np.ndarray | slice) -> Queries:
    anchors, answers, shares = queries.anchors[rows], queries.answers[rows], queries.shares[rows]
    return Queries(anchors, answers, queries.hidden[rows], len(anchors), shares)


def _honest(
    leaders: Leaders,
    queries: Queries,
    families: Iterable[tuple[ConstantRules, dict[Family, np.ndarray]]],
) -> Leaders:
    """With each query's own fact taken out of what the rules with a constant give."""
    rows, places = np.nonzero(leaders.entities >= 0)
    parts = leaders.parts.copy()
    parts[..., CONSTANTS] = 0
    for rules, coefficients in families:
        for family, own in rules.features(queries, rows, leaders.entities[rows, places]).items():
            parts[rows, places, CONSTANTS] += coefficients[family] @ own
    return leaders._replace(parts=parts).in_order()
