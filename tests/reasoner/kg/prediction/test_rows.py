"""A row that lists only what its terms reached, against the same scores as one array."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

from reasoner.kg.grounding.blocks import Sparse
from reasoner.kg.prediction.ranking import LAST
from reasoner.kg.prediction.rows import Base
from reasoner.kg.prediction.sums import Sums

pytestmark = pytest.mark.usefixtures("any_size")

SIZE = 60


def rows_and_arrays(seed, levels, reached):
    rng = np.random.default_rng(seed)
    base = rng.integers(levels, size=SIZE).astype(np.float32)
    sums, expected = Sums(Base(base), 3, 999), np.tile(base, (3, 1))
    rows, entities = np.sort(rng.integers(3, size=reached)), rng.integers(SIZE, size=reached)
    amounts = rng.integers(-3, 4, reached)
    sums.add(slice(0, 3), Sparse.of_cells(rows, entities, amounts, 3, SIZE))
    np.add.at(expected, (rows, entities), amounts)
    for row, own in zip(sums, expected, strict=True):
        row.rule_out(known := rng.integers(SIZE, size=4))
        own[known] = LAST
        yield row, own


@given(st.integers(0, 999), st.sampled_from([1, 3, 40]), st.sampled_from([0, 20, 400]))
def test_the_best_the_ranks_and_the_total_are_those_of_all_scores(seed, levels, reached):
    for row, scores in rows_and_arrays(seed, levels, reached):
        for number in (1, 5, SIZE):
            assert row.best(number).tolist() == np.argsort(-scores, kind="stable")[:number].tolist()
        for own in np.unique(scores):
            assert row.places(own) == (1 + (scores > own).sum(), 1 + (scores >= own).sum())
        assert row.log_total() == pytest.approx(special.logsumexp(scores), abs=1e-4)


def test_each_entity_is_drawn_as_often_as_its_share_says():
    rng, (row, scores) = np.random.default_rng(0), next(rows_and_arrays(0, 3, 30))
    drawn = np.concatenate([row.draw(1, 0.01, rng) for _ in range(4000)])
    chances = (special.softmax(scores) + 0.01) * (scores > LAST)
    np.testing.assert_allclose(np.bincount(drawn, minlength=SIZE) / 4000, chances, 0.2, 0.008)
