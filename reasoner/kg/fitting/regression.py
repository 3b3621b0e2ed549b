"""Softmax regression over each query's candidates, with an elastic net.

F: features, Q: queries, M: candidates of a query, of which the first is the answer.
"""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, sparse

from reasoner.kg.data.kernels import product

_FULL = 0.25  # of the cells, from which a feature is multiplied sooner as a dense one
_STEPS = 25  # Fits start from the one before, and ranking gains nothing from more.


@dataclass(frozen=True)
class Penalty:
    """For each of F weights. The loss is a sum over queries, so few queries mean small weights."""

    l1: np.ndarray
    l2: np.ndarray
    signs: np.ndarray  # 1 if it may only be positive, -1 if only negative, 0 if either


def softmax(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The softmax of [Q, M], and [Q] the cross-entropy of each answer."""
    shifted = scores - scores.max(axis=1, keepdims=True)
    lead = shifted[:, 0].copy()
    # Unlike `special.softmax`, this keeps denormal numbers, which are very slow, out of products.
    weights = np.exp(np.maximum(shifted, -40, out=shifted), out=shifted)
    totals = weights @ np.ones(scores.shape[1], scores.dtype)
    weights /= totals[:, None]
    return weights, np.log(totals) - lead


def residuals(probabilities: np.ndarray) -> np.ndarray:
    """[Q * M] the derivative of the log-likelihood by each candidate's score."""
    residual = -probabilities
    residual[:, 0] += 1
    return residual.ravel()


def curvatures(features: sparse.csr_array, probabilities: np.ndarray) -> np.ndarray:
    """[F] the second derivative of the loss by each weight."""
    (num_rows, width), size = probabilities.shape, probabilities.size
    rows = np.arange(num_rows, dtype=np.int32).repeat(width)
    by_row = np.arange(size + 1, dtype=np.int32), rows, probabilities.ravel()
    own = features.indptr, features.indices, features.data
    starts, columns, means = product(own, by_row, num_rows, features.nnz)
    means = sparse.csr_array((means**2, columns, starts), (features.shape[0], num_rows))
    squares = _squared(features) @ probabilities.ravel()
    return np.maximum(squares - means @ np.ones(num_rows, np.float32), 0)


def _squared(matrix: sparse.csr_array) -> sparse.csr_array:
    """SciPy's own `power` would first sort every row."""
    return sparse.csr_array((matrix.data**2, matrix.indices, matrix.indptr), matrix.shape)


def gains(features: sparse.csr_array, probabilities: np.ndarray, penalty: Penalty) -> np.ndarray:
    """[F] by how much each feature alone would lower the penalised loss: one Newton step."""
    slope = features @ residuals(probabilities)
    slope = np.maximum(np.where(penalty.signs, penalty.signs * slope, abs(slope)) - penalty.l1, 0)
    curvature, steep = penalty.l2.copy(), np.flatnonzero(slope)
    curvature[steep] += curvatures(features[steep], probabilities)
    return slope**2 / (2 * curvature)


def fit(
    features: sparse.csr_array, offsets: np.ndarray, penalty: Penalty, start: np.ndarray
) -> np.ndarray:
    """[F] weights for `features`, [F, Q * M], whose scores are added to `offsets`, [Q, M]."""
    size, signed = len(start), np.flatnonzero(penalty.signs <= 0)
    is_full = np.diff(features.indptr) > _FULL * offsets.size
    full, others = np.flatnonzero(is_full), np.flatnonzero(~is_full)
    dense, rest = features[full].toarray(), features[others]
    transposed = rest.T

    def predict(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        own = weights.astype(np.float32)
        scores = transposed @ own[others] + own[full] @ dense
        return softmax(scores.reshape(offsets.shape) + offsets)

    # L-BFGS-B sees a positive part of each weight, and a negative part of the signed ones, in
    # units that even out the curvature.
    scale = (curvatures(features, predict(start)[0]) + penalty.l2 + penalty.l1 + 1) ** -0.5
    scale, l1 = np.r_[scale, scale[signed]], np.r_[penalty.l1, penalty.l1[signed]]

    def join(parts: np.ndarray) -> np.ndarray:
        weights = parts[:size].copy()
        weights[signed] -= parts[size:]
        return weights

    def objective(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        parts = scaled * scale
        weights = join(parts)
        probabilities, losses = predict(weights)
        slope, residual = penalty.l2 * weights, residuals(probabilities)
        slope[full] -= dense @ residual
        slope[others] -= rest @ residual
        loss = losses.sum(dtype=float) + (penalty.l2 * weights**2).sum() / 2 + (l1 * parts).sum()
        return loss, (np.r_[slope, -slope[signed]] + l1) * scale

    parts = np.maximum(np.r_[start, -start[signed]], 0)
    options = {"maxiter": _STEPS, "ftol": 1e-5}
    ceilings = np.r_[np.where(penalty.signs < 0, 0, np.inf), np.full(len(signed), np.inf)]
    bounds = optimize.Bounds(0, ceilings)
    found = optimize.minimize(
        objective, parts / scale, method="L-BFGS-B", jac=True, bounds=bounds, options=options
    )
    return join(found.x * scale)
