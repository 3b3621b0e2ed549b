"""The ranks of test queries, the figures that follow from them, and how sure those are."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from reasoner.errors import InputError
from reasoner.kg.data.vocabulary import Triple

Metrics = dict[str, Any]


class Ranked(NamedTuple):
    """A test fact. A rank is the mean place of the candidates that tie with the answer."""

    fact: Triple
    tail_rank: float
    head_rank: float


def summarise(ranks: np.ndarray) -> Metrics:
    """Of [N, Q] ranks: the Q queries of each fact. A figure is None where there are none."""
    values = {"mrr": 1 / ranks} | {f"hits@{k}": ranks <= k for k in (1, 3, 10)}
    means = {name: float(value.mean()) if len(ranks) else None for name, value in values.items()}
    return means | {"queries": ranks.size}


def mrr_interval(ranks: np.ndarray) -> list[float] | None:
    """Of the same."""
    bounds = interval((1 / ranks).mean(axis=1))
    return bounds and np.clip(bounds, 0, 1).tolist()


def interval(values: np.ndarray) -> list[float] | None:
    """Student's 95% interval of the mean over facts, since a fact's two queries go together."""
    if (number := len(values)) < 2:
        return None
    half = special.stdtrit(number - 1, 0.975) * values.std(ddof=1) / number**0.5
    return [float(values.mean() - half), float(values.mean() + half)]


def compared(own: Mapping[Triple, Ranked], other: Mapping[Triple, Ranked]) -> Metrics:
    """The `standard` MRRs on the test facts that both have, and a paired interval of the gap."""
    if not (shared := [fact for fact in own if fact in other]):
        raise InputError("the two runs have no test fact in common")
    first, second = (
        (1 / np.array([each[fact][1:] for fact in shared])).mean(axis=1) for each in (own, other)
    )
    return {
        "mrr": float(first.mean()),
        "other_mrr": float(second.mean()),
        "difference": float((first - second).mean()),
        "interval": interval(first - second),
        "queries": 2 * len(shared),
        "unpaired": 2 * (len(own) + len(other) - 2 * len(shared)),
    }
