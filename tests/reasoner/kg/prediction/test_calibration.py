import numpy as np

from reasoner.kg.prediction.calibration import FEATURES, Examples, _fit


def test_a_thin_sample_of_wrong_candidates_does_not_make_a_label_depart():
    """All labels follow one law, and one wrong candidate in 400 stands for the others."""
    rng, truth, parts = np.random.default_rng(0), np.r_[-9.0, np.ones(len(FEATURES) - 1)], []
    for _ in range(20):
        features = np.c_[np.ones(20_000), rng.normal(size=(20_000, len(FEATURES) - 1))]
        found = rng.random(len(features)) < 0.5 / (1 + np.exp(-features @ truth))
        kept = found | (rng.random(len(features)) < 1 / 400)
        weights = np.where(found, 1.0, 400)
        parts.append(Examples(features[kept], found[kept], weights[kept]))
    _, corrections = _fit(parts, 0.5)
    assert abs(corrections).mean() < 0.4
