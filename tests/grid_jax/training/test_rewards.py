from unittest import mock

import numpy as np
import pytest

from grid_jax import Config
from grid_jax.training import rewards
from reasoner.kg import Dataset
from reasoner.kg.mining.training_data import TrainingData
from reasoner.kg.rules.counts import Counts
from reasoner.kg.rules.matrices import Samples, encode
from reasoner.kg.rules.rule import Rule
from reasoner.runtime.workers import Workers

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
    samples = Samples(np.zeros(4, int), encode([Rule(0, body) for body in bodies], 6))
    score = rewards.Rewards(Workers(TrainingData(DATASET), 1), Config(max_variables=6))
    with mock.patch.object(rewards, "screen", wraps=rewards.screen) as screen:
        earned, seen, shares = score(samples, score.table({}))
        assert score(samples, seen)[2]["new"] == 0
        resumed = rewards.Rewards(Workers(TrainingData(DATASET), 1), Config(max_variables=6))
        assert resumed(samples, seen)[0].tolist() == earned.tolist()
    assert earned.tolist() == [1, 1, 0, 0]
    assert shares == {"valid": 0.75, "distinct": 0.5, "new": 0.5}
    assert screen.call_count == 2
