import numpy as np
import pytest
from scipy import sparse

from reasoner.kg.fitting import regression
from reasoner.kg.fitting.elimination import SmallRegression, eliminate

QUERIES, CANDIDATES = 400, 8


def model_of(columns, signs=1):
    features = np.zeros((QUERIES * CANDIDATES, 2 * len(columns)), np.float32)
    features[:, ::2] = np.stack(columns, axis=-1).reshape(len(features), -1)
    size = features.shape[1]
    penalty = regression.Penalty(np.zeros(size), np.full(size, 0.1), np.full(size, signs))
    offsets = np.zeros((QUERIES, CANDIDATES), np.float32)
    return SmallRegression(features, offsets, penalty, np.zeros(size)), features, offsets, penalty


def fires(seed, on_answers, on_others):
    chances = np.r_[on_answers, [on_others] * (CANDIDATES - 1)]
    return np.random.default_rng(seed).random((QUERIES, CANDIDATES)) < chances


def loss(model):
    return -np.log(model.probabilities[:, 0]).sum()


@pytest.mark.parametrize("signs", [0, 1])
def test_newtons_method_agrees_with_the_general_fit(signs):
    model, features, *rest = model_of([fires(0, 0.6, 0.2), fires(1, 0.1, 0.4)], signs)
    expected = regression.fit(sparse.csr_array(features.T), *rest, np.zeros(4))
    assert model.weights == pytest.approx(expected, abs=0.25)
    assert (model.weights[2] < 0) == (signs == 0)


def test_a_cost_is_near_the_rise_in_the_loss_after_a_refit():
    """The first rule is always right, which a quadratic model would underrate."""
    columns = [fires(0, 0.2, 0), fires(1, 0.7, 0.3), fires(2, 0.4, 0.3)]
    whole = model_of(columns)[0]
    rises = [loss(model_of(columns[:i] + columns[i + 1 :])[0]) - loss(whole) for i in range(3)]
    assert whole.costs(np.arange(3)) == pytest.approx(rises, rel=0.1, abs=2)


def test_of_twins_the_cheaper_is_left_and_noise_goes():
    good, other = fires(0, 0.7, 0.1), fires(1, 0.5, 0.2)
    model = model_of([good, good, good, other, fires(2, 0.3, 0.3)])[0]
    left = eliminate([model], np.arange(5), np.ones(5), np.array([9.0, 3, 9, 3, 3]), 4)
    assert left.tolist() == model.terms.tolist() == [1, 3]
