"""Ranks the true answers among all candidates (GRiD, Algorithm 1)."""

import numpy as np

from reasoner.kg.data.graph import Graph
from reasoner.kg.prediction.scoring import Scorer


def rank(scorer: Scorer, known: Graph, queries: np.ndarray) -> np.ndarray:
    """Filtered ranks under each of the scorer's W weightings.

    Args:
        known: The facts that are filtered out. It includes the queries.
        queries: [N, 2] the given entity and the true answer.

    Returns:
        [W, N, 2] the best and the worst rank among the candidates tied with the answer.
    """
    ranks = np.zeros((len(scorer.weightings), len(queries), 2), np.int64)
    anchors, anchor_of = np.unique(queries[:, 0], return_inverse=True)
    for rows, each in scorer.runs(anchors):
        asked = np.flatnonzero((anchor_of >= rows.start) & (anchor_of < rows.stop))
        filtered = known.adjacency(scorer.arc).matrix[anchors[rows]].nonzero()
        for index, scores in enumerate(each):
            ranks[index, asked] = places(
                scores, anchor_of[asked] - rows.start, queries[asked, 1], filtered
            )
    return ranks


def places(
    scores: np.ndarray, rows: np.ndarray, answers: np.ndarray, filtered: tuple[np.ndarray, ...]
) -> np.ndarray:
    """[N, 2] the best and worst rank of each answer in its row of `scores`, [Q, E]."""
    own = scores[rows, answers]
    scores[filtered] = -np.inf
    found = np.ones((len(rows), 2), np.int64)
    for index, (row, answer) in enumerate(zip(rows, own, strict=True)):
        found[index] += (
            np.count_nonzero(scores[row] > answer),
            np.count_nonzero(scores[row] >= answer),
        )
    return found


def highest(scores: np.ndarray, number: int) -> np.ndarray:
    """The places of the `number` highest scores, from the top down; of equal ones, the first.

    The maxima of groups give a bar that few scores pass. A partition of all scores is several
    times slower, and a hundred times where most are equal.
    """
    group = max(1, min(32, len(scores) // (4 * number)))
    maxima = scores[: len(scores) // group * group].reshape(group, -1).max(axis=0)
    bar = np.sort(maxima)[-number]
    passed = np.flatnonzero(scores > bar)
    if len(passed) < number:
        passed = np.concatenate([passed, np.flatnonzero(scores == bar)[:number]])
    return passed[np.argsort(-scores[passed], kind="stable")[:number]]
