import json

import numpy as np
import pytest
from scipy.special import expit

from reasoner import InputError
from reasoner.kg import Calibration
from reasoner.kg.prediction.features import FEATURES, LOG_SHARE
from reasoner.kg.prediction.probability.calibrating import Link, _fit
from reasoner.kg.prediction.probability.calibration import Law
from reasoner.kg.prediction.probability.calibration_data import Examples

SHARE = 0.5  # of the missing facts are validation facts


def law(bias):
    return np.r_[bias, np.ones(len(FEATURES) - 1)]


def examples(truth, size, thinning, rng):
    """One wrong candidate in `thinning` is drawn."""
    features = np.c_[np.ones(size), rng.normal(size=(size, len(FEATURES) - 1))]
    found = rng.random(size) < SHARE * expit(features @ truth)
    kept = found | (rng.random(size) < 1 / thinning)
    ones = np.ones(kept.sum())
    return Examples(features[kept, None], found[kept], ones / thinning, ones)


def fitted(parts):
    links = dict.fromkeys(range(len(parts)), Link(SHARE, SHARE))
    general, own = _fit(dict(enumerate(parts)), links, (0,), 1.0)
    return general[0], np.concatenate(list(own.values()))


def test_each_relations_law_is_recovered_from_a_thinned_sample():
    rng, laws = np.random.default_rng(0), np.array([law(-4), law(-2), law(0)])
    _, own = fitted([examples(each, 60_000, 4, rng) for each in laws])
    assert own == pytest.approx(laws, abs=0.25)


def test_a_thin_sample_of_wrong_candidates_does_not_make_a_relation_depart():
    rng = np.random.default_rng(0)
    general, own = fitted([examples(law(-9), 20_000, 400, rng) for _ in range(20)])
    assert abs(own - general).mean() < 0.4


@pytest.mark.parametrize(("single", "expected"), [((0, 0), 1), ((1, 0), 0.5), ((1, 1), 0.25)])
def test_where_a_query_has_one_answer_its_share_is_a_ceiling(single, expected):
    features, sure = np.zeros((2, len(FEATURES))), np.zeros((2, len(FEATURES)))
    features[:, 0], features[:, LOG_SHARE], sure[:, 0] = 1, np.log([0.5, 0.25]), 20
    assert Law(sure, sure, np.array(single, bool)).probabilities(features) == pytest.approx(
        expected
    )


def test_a_calibration_reads_back_and_a_damaged_one_is_refused(tmp_path):
    tables = np.random.default_rng(0).normal(size=(2, 2, len(FEATURES))).round(3)
    Calibration({"r": Law(*tables, np.array([True, False]))}, "one_file", 0.3).save(
        path := tmp_path / "calibration.json"
    )
    found = Calibration.load(path)
    assert np.array_equal(found.laws["r"][:2], tables)
    assert found.laws["r"].single.tolist() == [True, False]
    assert "lacks a random 30% of the true facts" in found.meaning
    path.write_text(json.dumps(json.loads(path.read_text()) | {"kind": "other"}))
    with pytest.raises(InputError, match="not a calibration"):
        Calibration.load(path)
