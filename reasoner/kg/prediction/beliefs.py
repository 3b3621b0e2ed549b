"""How far the rules believe known facts. Each is judged as if it were missing."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from reasoner.hooks import Hooks
from reasoner.kg.data.arcs import relation_of
from reasoner.kg.data.graph import Graph
from reasoner.kg.grounding.grounder import Grounder
from reasoner.kg.prediction.answers import Answerer, warn_of_skipped
from reasoner.kg.prediction.features import LOG_SHARE, score_pairs
from reasoner.kg.prediction.ranking import highest
from reasoner.kg.prediction.scoring import Scorer
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.weighting import Weighting
from reasoner.runtime.workers import Piece, Workers

TYPICAL = special.logit(0.03)  # the least that a relation's median fact is taken to have

_SUPPORTED = 3  # facts of each of its entities, from which a fact is like any other
_SAMPLE = 24  # facts of a relation that show what is typical, at least
_FACTS_A_TASK = 2048


class Belief(NamedTuple):
    """What the rules make of N known facts of one relation."""

    pairs: np.ndarray  # [N, 2] sorted
    log_odds: np.ndarray  # [N] by which they are put in order


class _Task(NamedTuple):
    arc: int
    weighting: Weighting
    confident: dict[Rule, float]


class _Scored(NamedTuple):
    pairs: np.ndarray  # [N, 2]
    is_sample: np.ndarray  # [N]
    features: np.ndarray  # [N, F]
    skipped: set[Rule]


def beliefs(
    answerers: Sequence[Answerer],
    share: float,
    needed: Graph,
    workers: int | None,
    hooks: Hooks | None,
) -> dict[int, Belief]:
    """By relation, from each fact's tail query: its head query would only blur the order.

    Of each relation, a `share` of the facts is judged, and also those that are `needed`.
    """
    if not answerers:
        return {}
    grounder = answerers[0].grounder
    tasks = [_Task(each.arc, each.plain_weighting, each.confident) for each in answerers]
    sizes = [share * grounder.graph.sizes[relation_of(each.arc)] for each in answerers]
    with Workers((grounder, answerers[0].rejected, needed), workers, hooks) as pool:
        scored = pool.run_in_pieces("", partial(_score, share), tasks, sizes, _FACTS_A_TASK)
    skipped = {rule for parts in scored for part in parts for rule in part.skipped}
    warn_of_skipped(len(skipped), "some facts")
    return {
        relation_of(each.arc): _belief(each, parts)
        for each, parts in zip(answerers, scored, strict=True)
        if parts
    }


def _score(
    share: float, context: tuple[Grounder, Graph | None, Graph], task: _Task, piece: Piece
) -> _Scored:
    grounder, rejected, needed = context
    scorer = Scorer(grounder, task.arc, [task.weighting], rejected)
    pairs = grounder.graph.pairs(relation_of(task.arc))
    is_sample, is_odd = _chosen(scorer.base.scores[pairs[:, 1]], share)
    is_judged = is_sample | is_odd | needed.adjacency(task.arc).has(*pairs.T)
    rows = piece.taken(np.flatnonzero(is_judged))
    _, features = score_pairs(scorer, task.confident, pairs[rows])
    return _Scored(pairs[rows], is_sample[rows], features, set(scorer.skipped))


def _belief(answerer: Answerer, parts: list[_Scored]) -> Belief:
    """Where no rule predicts a relation, or little is known of an entity, every fact is improbable.

    So a fact must also have a far lower softmax share than is typical of such facts.
    """
    pairs, is_sample, features = map(np.concatenate, zip(*(p[:3] for p in parts), strict=True))
    odds = shares = features[:, LOG_SHARE]
    if answerer.law:
        odds = special.logit(answerer.guesses(features).clip(1e-99, 0.999))
    support = np.minimum(answerer.grounder.graph.degrees[pairs].min(axis=1), _SUPPORTED)
    typical = np.zeros(_SUPPORTED + 1)
    for number in np.unique(support).tolist():
        like = (support == number) & is_sample
        typical[number] = np.median(shares[like if like.any() else is_sample])
    return Belief(pairs, np.maximum(odds, TYPICAL + shares - typical[support]))


def _chosen(scores: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray]:
    """[N] twice: a random sample of facts, and those whose tails have the lowest base `scores`."""
    number, size = math.ceil(share * len(scores)), len(scores)
    is_sample, is_odd = np.zeros((2, size), bool)
    sampled = size if number >= size else min(max(number // 8, _SAMPLE), size)
    is_sample[np.random.default_rng(0).choice(size, sampled, replace=False)] = True
    is_odd[highest(-scores, min(number, size))] = True
    return is_sample, is_odd
