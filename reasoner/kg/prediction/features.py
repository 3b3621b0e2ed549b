"""The features of a candidate in one query.

A fact's probability follows from those of both of its queries: for its tail and for its head.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from reasoner.kg.data.arcs import X, Y
from reasoner.kg.data.graph import Graph
from reasoner.kg.data.space import packed
from reasoner.kg.grounding.hiding import NOTHING, Hidden
from reasoner.kg.prediction.noisy_or import noisy_or
from reasoner.kg.prediction.scoring import Scorer, grouped
from reasoner.kg.rules.rule import Rule

# As `calibration.json` names them. Its "promise" is the anchor's `noisy_or`.
FEATURES = ("bias", "log_share", "log_odds", "promise", "has_answer", "answers", "degree")
BIAS, LOG_SHARE, LOG_ODDS, NOISY_OR, _, ANSWERS, _ = range(len(FEATURES))

_CELLS = 2**18  # candidates whose features are held at once


class Shortlist(NamedTuple):
    """The K best new answers of Q anchors."""

    entities: np.ndarray  # [Q, K]
    scores: np.ndarray  # [Q, K] LAST where there are fewer
    features: np.ndarray  # [Q, K, F]


class Direction(NamedTuple):
    """What gives the candidates of one arc their features."""

    scorer: Scorer
    confident: dict[Rule, float]


def score_facts(
    directions: Sequence[Direction], pairs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """[N, 2] scores and [N, 2, F] features of [N, 2] heads and tails: as a tail, and as a head."""
    tails, heads = score_pairs(*directions[X], pairs), score_pairs(*directions[Y], pairs[:, ::-1])
    return np.stack([tails[0], heads[0]], axis=1), np.stack([tails[1], heads[1]], axis=1)


def shortlist(scorer: Scorer, anchors: np.ndarray, noisy_ors: np.ndarray, size: int) -> Shortlist:
    """`noisy_ors` has the `noisy_or` of each anchor."""
    graph, arc = scorer.graph, scorer.arc
    size = min(size, graph.num_entities)
    best, scores = np.zeros((len(anchors), size), int), np.zeros((len(anchors), size))
    shares = np.zeros_like(scores)
    for batch in scorer.batches(anchors):
        for at, row in enumerate(batch.without_known(graph, arc), batch.span.start):
            best[at] = row.best(size)
            scores[at] = row.scores[best[at]]
            shares[at] = scores[at] - row.log_total()
        scores[batch.span] += batch.sums[0].shifts[:, None]
    return Shortlist(best, scores, features(graph, arc, anchors, noisy_ors, shares))


def features(
    graph: Graph,
    arc: int,
    anchors: np.ndarray,
    noisy_ors: np.ndarray,
    log_shares: np.ndarray,
    hidden: Hidden | None = None,
) -> np.ndarray:
    """[Q, K, F], from the log of each candidate's softmax share among the new answers, [Q, K]."""
    answers, degrees = graph.adjacency(arc).degree[anchors], graph.degrees[anchors]
    if hidden:
        answers = answers - (hidden.sources == anchors)
        degrees = degrees - (hidden.sources == anchors) - (hidden.targets == anchors)
    of_anchor = [noisy_ors, answers > 0, np.log1p(answers), np.log1p(degrees)]
    columns = [1, *of_share(log_shares), *(each[:, None] for each in of_anchor)]
    return np.stack(np.broadcast_arrays(*columns), axis=-1)


def of_share(log_shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    share = log_shares.clip(-30, -1e-3)
    return share, -np.log(-np.expm1(share))


def score_pairs(
    scorer: Scorer, confident: dict[Rule, float], pairs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """[N] scores and [N, F] features, of [N, 2] anchors and candidates.

    A known pair is scored with itself hidden. The others of one anchor share a row of scores.
    """
    graph, arc = scorer.graph, scorer.arc
    hiding = np.where(graph.adjacency(arc).has(*pairs.T)[:, None], pairs, NOTHING)
    _, firsts, row_of = np.unique(
        packed(pairs[:, 0], hiding[:, 1] + 1), return_index=True, return_inverse=True
    )
    anchors = pairs[firsts, 0].astype(np.int32)
    hidden = Hidden(arc, *np.ascontiguousarray(hiding[firsts].T, np.int32))
    asked, candidates = grouped(row_of, len(anchors)), np.ascontiguousarray(pairs[:, 1])
    scores, (shifts, totals, noisy_ors) = np.zeros(len(pairs)), np.zeros((3, len(anchors)))
    for batch in scorer.batches(anchors, hidden, confident):
        span = batch.span
        for at, row in enumerate(batch.without_known(graph, arc), span.start):
            scores[asked[at]], totals[at] = row.scores[candidates[asked[at]]], row.log_total()
        shifts[span] = batch.sums[0].shifts
        noisy_ors[span] = noisy_or(
            graph, arc, confident, batch.anchors, batch.firings, batch.hidden
        )
    shares = (scores - totals[row_of])[:, None]
    found = features(graph, arc, anchors[row_of], noisy_ors[row_of], shares, hidden[row_of])
    return scores + shifts[row_of], found[:, 0]


def features_of_all(
    scorer: Scorer, confident: dict[Rule, float], anchors: np.ndarray
) -> Iterator[np.ndarray]:
    """[rows, E, F] for one run of the anchors after another: every candidate, as a new answer."""
    graph, arc = scorer.graph, scorer.arc
    size = max(1, _CELLS // graph.num_entities)
    for batch in scorer.batches(anchors, kept=confident):
        noisy_ors = noisy_or(graph, arc, confident, batch.anchors, batch.firings)
        shares = (
            row.scores - np.float64(row.log_total()) for row in batch.without_known(graph, arc)
        )
        for start in range(0, len(batch.anchors), size):
            rows, own = slice(start, start + size), np.stack(list(islice(shares, size)))
            yield features(graph, arc, batch.anchors[rows], noisy_ors[rows], own)
