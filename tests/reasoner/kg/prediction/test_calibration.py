import numpy as np
import pytest
from scipy.special import expit

from reasoner.kg.prediction.calibration import _fit
from reasoner.kg.prediction.calibration_data import Examples
from reasoner.kg.prediction.signs import SIGNS

SHARE = 0.5  # of the missing facts are validation facts


def law(bias):
    return np.r_[bias, np.ones(len(SIGNS) - 1)]


def examples(truth, size, thinning, rng):
    """One wrong candidate in `thinning` stands for the others."""
    features = np.c_[np.ones(size), rng.normal(size=(size, len(SIGNS) - 1))]
    found = rng.random(size) < SHARE * expit(features @ truth)
    kept = found | (rng.random(size) < 1 / thinning)
    return Examples(features[kept], found[kept], np.where(found, 1.0, thinning)[kept])


def test_each_labels_law_is_recovered_from_a_weighted_sample():
    rng, laws = np.random.default_rng(0), np.array([law(-4), law(-2), law(0)])
    general, corrections = _fit([examples(each, 60_000, 4, rng) for each in laws], SHARE)
    assert general + corrections == pytest.approx(laws, abs=0.25)


def test_a_thin_sample_of_wrong_candidates_does_not_make_a_label_depart():
    rng = np.random.default_rng(0)
    _, corrections = _fit([examples(law(-9), 20_000, 400, rng) for _ in range(20)], SHARE)
    assert abs(corrections).mean() < 0.4
