"""Places in a row of scores: of an answer, and of the best few."""

import numpy as np

LAST = float(np.finfo(np.float32).min)  # the score of a candidate that is ruled out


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
