"""How many of the true facts a graph lacks.

No graph says so itself. But where its rules are surest, it can lack no more facts than there are
candidates (Garg et al. 2021), and relations that lose facts at random all lose as many.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from reasoner.kg.prediction.probability.calibration import TENTH
from reasoner.kg.prediction.probability.calibration_data import Examples

MOST = 0.6  # that a graph is taken to lack. Past it, a weak rule is the likelier cause.

_ERRORS = np.c_[[-2, 0, 2]]  # standard errors
_LEEWAY = 1.5  # times the graph's share, which one relation may have lost by chance


class Bound(NamedTuple):
    """The share of its true facts that a relation lacks, if its surest candidates are true."""

    low: float
    estimate: float
    high: float

    def lacking(self, of_graph: float) -> float:
        """The graph's share, unless the relation is plainly more complete.

        If that share can account for all of its surest candidates, they are all taken as true.
        """
        return min(self.high, of_graph * (_LEEWAY if self.low <= of_graph else 1))


def bound(examples: Examples, beliefs: np.ndarray, held_out: float) -> Bound:
    """From the best of a relation's examples by `beliefs`: at least a quarter of its facts.

    Those facts are a sample of the share `held_out` of all.
    """
    if not examples.found.any():
        return Bound(0, 1, 1)
    order = np.argsort(-beliefs, kind="stable")
    found, rates, weights = (each[order] for each in examples[1:])
    facts = found.cumsum()
    sizes = np.where(found, 0, weights / rates)  # the candidates that an example stands for
    unseen = facts / (found * rates).cumsum().clip(1e-30)  # and one that might have been drawn
    candidates = sizes.cumsum() + _ERRORS * np.sqrt((sizes**2).cumsum() + unseen**2)
    known = (facts - _ERRORS * np.sqrt(facts * (1 - held_out))).clip(1e-9) / held_out
    shares = candidates.clip(0) / (candidates.clip(0) + known)
    shares = shares[:, found & (facts >= facts[-1] / 4)]
    # The lowest would be low by chance, so take the most examples that it cannot be told from.
    return Bound(*shares[:, shares[1] <= shares[2].min()][:, -1].tolist())


def graph_lacks(bounds: Mapping[int, Bound], sizes: np.ndarray, single: Collection[int]) -> float:
    """A tenth, unless the relations with three quarters of the facts that can tell lack more.

    Two of them must have `single` answers. Only there is a gap not just a rule that fails.
    """
    telling = {r: each.estimate for r, each in bounds.items() if each.high < MOST}
    if len(telling.keys() & single) < 2:
        return TENTH
    weights = sizes[list(telling)]
    share = np.quantile(list(telling.values()), 0.25, weights=weights, method="inverted_cdf")
    return max(TENTH, float(share))
