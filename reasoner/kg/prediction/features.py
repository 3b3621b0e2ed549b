"""The features of a candidate in one query.

A fact's probability follows from those of both of its queries: for its tail and for its head.
"""

from collections.abc import Container, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from reasoner.kg.data.arcs import X, Y
from reasoner.kg.data.graph import Graph
from reasoner.kg.grounding.hiding import NOTHING, Hidden
from reasoner.kg.prediction.noisy_or import noisy_or
from reasoner.kg.prediction.ranking import LAST, highest
from reasoner.kg.prediction.scoring import Firing, Scorer
from reasoner.kg.rules.rule import Rule

# As `calibration.json` names them. Its "promise" is the anchor's `noisy_or`.
FEATURES = ("bias", "log_share", "log_odds", "promise", "has_answer", "answers", "degree")
BIAS, LOG_SHARE, LOG_ODDS, NOISY_OR, _, ANSWERS, _ = range(len(FEATURES))

_ROWS = 2048  # grounded at once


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
    parts = [(np.zeros((0, size), int), np.zeros((0, size)), np.zeros((0, size, len(FEATURES))))]
    for rows, (scores,) in scorer.runs(anchors):
        scores[graph.adjacency(arc).matrix[anchors[rows]].nonzero()] = LAST
        best = np.stack([highest(row, size) for row in scores])
        own = np.take_along_axis(scores, best, axis=1)
        shares = own - log_totals(scores)[:, None]
        parts.append((best, own, features(graph, arc, anchors[rows], noisy_ors[rows], shares)))
    return Shortlist(*map(np.concatenate, zip(*parts, strict=True)))


def log_totals(scores: np.ndarray) -> np.ndarray:
    """[Q] `logsumexp`, which on rows of 15,000 scores takes 2.6 times as long."""
    top = scores.max(axis=1).clip(-1e30)
    totals = [np.exp((row - high).clip(-50)).sum() for row, high in zip(scores, top, strict=True)]
    return top + np.log(totals, dtype=float)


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
    hiding = np.where(graph.adjacency(arc).weights(*pairs.T)[:, None] > 0, pairs, NOTHING)
    queries, row_of = np.unique(np.c_[pairs[:, 0], hiding], axis=0, return_inverse=True)
    scores, found = np.zeros(len(pairs)), np.zeros((len(pairs), len(FEATURES)))
    order, size = np.argsort(row_of, kind="stable"), min(scorer.batch, _ROWS)
    firsts = row_of[order].searchsorted(np.arange(len(queries) + 1))
    for start in range(0, len(queries), size):
        anchors, *ends = np.ascontiguousarray(queries[start : start + size].T, np.int32)
        hidden = Hidden(arc, *ends) if (ends[0] != NOTHING).any() else None
        kept: list[Firing] = []
        firings = _keeping(scorer.ground(anchors, hidden), confident, kept)
        totals = np.zeros(len(anchors))
        for rows, (table,) in scorer.add_up(anchors, firings, hidden):
            own = order[firsts[start + rows.start] : firsts[start + rows.stop]]
            scores[own] = table[row_of[own] - start - rows.start, pairs[own, 1]]
            row, entity = graph.adjacency(arc).matrix[anchors[rows]].nonzero()
            known = ends[1][rows][row] != entity
            table[row[known], entity[known]] = LAST
            totals[rows] = log_totals(table)
        own = order[firsts[start] : firsts[start + len(anchors)]]
        row, noisy_ors = (
            row_of[own] - start,
            noisy_or(graph, arc, confident, anchors, kept, hidden),
        )
        shares = (scores[own] - totals[row])[:, None]
        found[own] = features(
            graph, arc, anchors[row], noisy_ors[row], shares, hidden and hidden[row]
        )[:, 0]
    return scores, found


def features_of_all(
    scorer: Scorer, confident: dict[Rule, float], anchors: np.ndarray
) -> Iterator[np.ndarray]:
    """[rows, E, F] for one run of the anchors after another: every candidate, as a new answer."""
    graph, arc = scorer.graph, scorer.arc
    for start in range(0, len(anchors), scorer.batch):
        batch, kept = anchors[start : start + scorer.batch], list[Firing]()
        noisy_ors = None
        for rows, (scores,) in scorer.add_up(
            batch, _keeping(scorer.ground(batch), confident, kept)
        ):
            if noisy_ors is None:  # Only now are all rules grounded.
                noisy_ors = noisy_or(graph, arc, confident, batch, kept)
            scores[graph.adjacency(arc).matrix[batch[rows]].nonzero()] = LAST
            shares = scores - log_totals(scores)[:, None]
            yield features(graph, arc, batch[rows], noisy_ors[rows], shares)


def _keeping(
    firings: Iterable[Firing], terms: Container[object], kept: list[Firing]
) -> Iterator[Firing]:
    for firing in firings:
        if firing[0] in terms:
            kept.append(firing)
        yield firing
