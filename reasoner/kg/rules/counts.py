"""Support, coverage, confidence and PCA confidence (GRiD, Definitions 4 to 7).

Plain counts flatter a rule such as `r(X, Y) :- r(X, A), r(B, A), r(B, Y)`, which proves every
fact from itself. So each is also taken with the predicted fact hidden, and those `held_out`
figures drive every reward and score.
"""

import math
from typing import NamedTuple

from reasoner.runtime.parts import storable

UNSEEN = 5  # wrong predictions assumed, so that 2 of 2 does not beat 95 of 100
_Z = 1.96  # the normal quantile of a 95% interval


@storable
class Counts(NamedTuple):
    """Numbers of distinct pairs (X, Y)."""

    support: int  # the body and the head hold
    body_size: int  # the body holds
    pca_body_size: int  # the body holds, and X is the subject of some fact of the relation
    head_size: int  # the head holds
    held_out_support: int  # the head holds, and the body too with that fact's fold hidden
    exact: bool = True  # false where these are estimates from sampled rows
    fingerprint: int = 0  # equal for rules that make the same predictions

    @property
    def coverage(self) -> float:
        return self.support / max(self.head_size, 1)

    @property
    def confidence(self) -> float:
        return self.support / max(self.body_size, 1)

    @property
    def least_confidence(self) -> float:
        """The lower end of Wilson's (1927) 95% score interval: .51 for 4 of 4, .99 for 640."""
        spread = _Z * math.sqrt(_Z**2 + 4 * self.support * max(1 - self.confidence, 0))
        return max(2 * self.support + _Z**2 - spread, 0) / (2 * (self.body_size + _Z**2))

    @property
    def pca_confidence(self) -> float:
        return self.support / max(self.pca_body_size, 1)

    @property
    def smoothed_confidence(self) -> float:
        return self.support / (self.body_size + UNSEEN)

    @property
    def f1(self) -> float:
        return 2 * self.support / max(self.body_size + self.head_size, 1)

    def penalised_f1(self, penalty: float) -> float:
        """Each error counts `penalty` times. One more is assumed, so that exact rules differ."""
        hits = 2 * self.support
        return hits / (hits + penalty * (self.body_size + self.head_size - hits + 1))

    @property
    def held_out(self) -> "Counts":
        """The counts without the pairs that the rule proves only from hidden facts."""
        circular = self.support - self.held_out_support
        return self._replace(
            support=self.held_out_support,
            body_size=self.body_size - circular,
            pca_body_size=self.pca_body_size - circular,
        )

    @property
    def quality(self) -> float:
        """The geometric mean of Eq. 15."""
        return (self.coverage * self.confidence * self.pca_confidence) ** (1 / 3)
