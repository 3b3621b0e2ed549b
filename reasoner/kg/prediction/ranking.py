"""The best few in a row of scores."""

import numpy as np

LAST = float(np.finfo(np.float32).min)  # the score of a candidate that is ruled out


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
