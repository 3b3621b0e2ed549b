"""Backward elimination in a small softmax regression, which Newton's method fits in a few steps.

T: terms, each with two features. Q: queries, M: candidates of a query, the answer first.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from reasoner.kg.fitting.regression import Penalty, residuals, softmax

_STEPS, _HALVINGS = 12, 8
_TOLERANCE = 0.003  # nats a query; a Newton step that promises less is not taken
_REACH = 4.0  # of a step. A rule that fires on unlikely answers has a slope and no curvature.
_UNLIKELY = 0.002  # A candidate below this probability adds little curvature, and most are.
_AT_ONCE = 0.4  # of the terms that must still go
_OVERLAP = 0.4  # Terms whose weights correlate more than this do not go together.


class SmallRegression:
    """Fitted from the start, and again after each `remove`. `terms` are those that are left."""

    def __init__(
        self, features: np.ndarray, offsets: np.ndarray, penalty: Penalty, start: np.ndarray
    ) -> None:
        """`features` is [Q * M, 2 T] and `offsets` [Q, M]. There is no L1 penalty."""
        self._features, self._offsets = features, offsets
        self._l2, self._signs = penalty.l2, penalty.signs
        self.terms, self.weights = np.arange(len(start) // 2), self._allowed(start)
        self._fit()

    def costs(self, terms: np.ndarray) -> np.ndarray:
        """The rise in the cross-entropy if one of `terms` goes, and the others make up for it.

        The quadratic model says how they would (Hassibi and Stork 1993). It underrates a rule that
        is always right, so the rise is taken from the loss itself.
        """
        own = self._places(terms)  # [N, 2]
        blocks = self._covariance[own[:, :, None], own[:, None]] + 1e-12 * np.eye(2)
        forces = np.linalg.solve(blocks, self.weights[own][..., None])
        moves = self._allowed(self.weights - (self._covariance[own] * forces).sum(axis=1))
        changes = self._features @ (moves - self.weights).T.astype(np.float32)
        changes = changes.clip(-40, 40, out=changes).reshape(*self._offsets.shape, len(terms))
        totals = (self.probabilities[:, None] @ np.exp(changes))[:, 0]
        return (np.log(totals) - changes[:, 0]).sum(axis=0, dtype=float)

    def overlaps(self, terms: np.ndarray) -> np.ndarray:
        """[N, N] from 0 to 1, how far two of `terms` stand in for each other."""
        own = self._places(terms).ravel()
        spread = np.sqrt(self._covariance.diagonal()[own].clip(1e-18))
        correlations = abs(self._covariance[np.ix_(own, own)]) / np.outer(spread, spread)
        return correlations.reshape(len(terms), 2, len(terms), 2).max(axis=(1, 3))

    def remove(self, terms: np.ndarray) -> None:
        kept = np.flatnonzero(~np.isin(self.terms.repeat(2), terms))
        self.terms, self._features = self.terms[kept[::2] // 2], self._features.take(kept, axis=1)
        self._l2, self._signs, self.weights = self._l2[kept], self._signs[kept], self.weights[kept]
        self._fit()

    def _places(self, terms: np.ndarray) -> np.ndarray:
        return 2 * self.terms.searchsorted(terms)[:, None] + np.arange(2)

    def _allowed(self, weights: np.ndarray) -> np.ndarray:
        return np.where(self._signs * weights < 0, 0, weights)

    def _fit(self) -> None:
        """A weight at 0 that may not change its sign is held there."""
        self.probabilities, loss = self._predict(self.weights)
        for _ in range(_STEPS):
            slope = self._l2 * self.weights - residuals(self.probabilities) @ self._features
            free = np.flatnonzero((self.weights != 0) | (self._signs * slope <= 0))
            hessian = self._hessian() + np.diag(self._l2 + abs(slope) / _REACH)
            self._covariance = np.zeros_like(hessian)
            self._covariance[np.ix_(free, free)] = np.linalg.inv(hessian[np.ix_(free, free)])
            step = -self._covariance @ slope
            if -step @ slope <= _TOLERANCE * len(self._offsets):
                return
            for halving in range(_HALVINGS):
                weights = self._allowed(self.weights + step / 2**halving)
                probabilities, lower = self._predict(weights)
                if lower < loss:
                    self.weights, self.probabilities, loss = weights, probabilities, lower
                    break
            else:
                return

    def _predict(self, weights: np.ndarray) -> tuple[np.ndarray, float]:
        scores = (self._features @ weights.astype(np.float32)).reshape(self._offsets.shape)
        probabilities, losses = softmax(scores + self._offsets)
        return probabilities, losses.sum(dtype=float) + weights**2 @ self._l2 / 2

    def _hessian(self) -> np.ndarray:
        num_rows, width = self.probabilities.shape
        cells = np.flatnonzero(self.probabilities > _UNLIKELY)
        likely, shares = self._features.take(cells, axis=0), self.probabilities.take(cells)
        rows = cells // width
        within = shares / np.bincount(rows, shares).astype(np.float32)[rows]
        starts = rows.searchsorted(np.arange(num_rows + 1))
        means = sparse.csr_array((within, np.arange(len(rows)), starts), (num_rows, len(rows)))
        likely -= (means @ likely).take(rows, axis=0)
        likely *= np.sqrt(shares)[:, None]
        return likely.T @ likely


def eliminate(
    models: Sequence[SmallRegression],
    terms: np.ndarray,
    favours: np.ndarray,
    prices: np.ndarray,
    size: int,
) -> np.ndarray:
    """Removes from all `models` the least useful of `terms`, and returns the others.

    Those are at most `size`, and the loss that each saves, times its favour, is above its price.
    """
    while len(terms):
        worth = favours * sum(model.costs(terms) for model in models) - prices
        unworthy = min(int((worth < 0).sum()), math.ceil(len(terms) / 3))
        if (number := max(math.ceil(_AT_ONCE * (len(terms) - size)), unworthy)) <= 0:
            break
        # Of two twins, either is worth nothing while the other is there.
        overlaps = np.max([model.overlaps(terms) for model in models], axis=0)
        going = np.zeros(len(terms), bool)
        for index in np.argsort(worth, kind="stable")[:number]:
            going[index] = not (overlaps[index, going] > _OVERLAP).any()
        for model in models:
            model.remove(terms[going])
        terms, favours, prices = terms[~going], favours[~going], prices[~going]
    return terms
