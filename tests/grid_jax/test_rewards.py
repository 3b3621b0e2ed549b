from unittest import mock

import numpy as np
import pytest

from grid_jax import Config, rewards
from grid_jax.encoding import encode
from reasoner.kg import Dataset
from reasoner.kg.counts import Counts
from reasoner.kg.rule import Rule
from reasoner.workers import Workers

PEOPLE = [(f"p{i}", f"c{i % 4}") for i in range(40)]
DATASET = Dataset.from_triples([(p, r, c) for p, c in PEOPLE for r in ("born_in", "lives_in")])


def test_the_two_rewards():
    counts = Counts(support=4, body_size=32, pca_body_size=8, head_size=16, held_out_support=4)
    assert rewards.reward(counts, "geometric") == pytest.approx(1 / 4)
    assert rewards.reward(counts, "sum") == 1 / 4 + 1 / 8 + 1 / 2


def test_circular_and_invalid_bodies_earn_nothing_and_each_rule_is_counted_once():
    bodies = [
        ((0, 1, 1),),
        ((0, 1, 1), (0, 1, 2)),  # the same rule, not yet minimal
        ((0, 0, 2), (3, 0, 2), (3, 0, 1)),
        ((0, 1, 2),),
    ]
    matrices = encode([Rule(0, body) for body in bodies], 6)
    score = rewards.Rewards(Workers(DATASET, 1), Config())
    with mock.patch.object(rewards, "screen", wraps=rewards.screen) as screen:
        earned, shares = score(np.zeros(4, int), matrices)
        assert score(np.zeros(4, int), matrices)[1]["new"] == 0
    assert earned.tolist() == [1, 1, 0, 0]
    assert shares == {"valid": 0.75, "distinct": 0.5, "new": 0.5}
    assert screen.call_count == 2
