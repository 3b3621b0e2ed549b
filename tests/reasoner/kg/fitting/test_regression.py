from unittest import mock

import numpy as np
import pytest
from scipy import sparse
from scipy.special import log_softmax

from reasoner.kg.fitting import regression
from reasoner.kg.fitting.regression import Penalty

RNG = np.random.default_rng(0)
QUERIES, WIDTH, SIZE = 60, 5, 8
DENSE = RNG.random((SIZE, QUERIES, WIDTH)) * (RNG.random((SIZE, QUERIES, WIDTH)) < 0.5)
DENSE[:2, :, 0] += 0.5  # two features for the answer,
DENSE[2:4, :, 1:] += 0.5  # and two against it
FEATURES = sparse.csr_array(DENSE.reshape(SIZE, -1).astype(np.float32))
OFFSETS = np.where(RNG.random((QUERIES, WIDTH)) < [0, 0, 0, 0.5, 0.5], -np.inf, 0.3)
PENALTY = Penalty(np.full(SIZE, 2.0), np.full(SIZE, 1.5), np.array([0, -1, 0, 1, 0, 0, 0, 0]))


def loss(weights):
    fit = -log_softmax(np.tensordot(weights, DENSE, 1) + OFFSETS, axis=1)[:, 0].sum()
    return fit + PENALTY.l1 @ abs(weights) + PENALTY.l2 @ weights**2 / 2


def test_no_step_from_the_fit_lowers_the_loss():
    with mock.patch.object(regression, "_STEPS", 200):
        weights = regression.fit(FEATURES, OFFSETS, PENALTY, np.zeros(SIZE))
    assert np.sign(weights[:4]).tolist() == [1, 0, -1, 0]
    assert (weights[4:] == 0).any()
    for step in 0.02 * np.r_[np.eye(SIZE)[PENALTY.signs >= 0], -np.eye(SIZE)[PENALTY.signs <= 0]]:
        assert loss(weights + step) > loss(weights)


def test_a_gain_is_near_what_a_feature_saves_by_itself():
    gains = regression.gains(FEATURES, regression.softmax(OFFSETS)[0], PENALTY)
    for gain, unit, sign in zip(gains, np.eye(SIZE), PENALTY.signs, strict=True):
        sizes = np.arange(-300, 300) / 50
        best = min(loss(size * unit) for size in sizes[sign * sizes >= 0])
        assert gain == pytest.approx(loss(0 * unit) - best, rel=0.2, abs=0.01)
