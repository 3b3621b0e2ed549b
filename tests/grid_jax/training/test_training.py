"""Pre-training and REINFORCE, on a table of logits in place of the denoiser."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from grid_jax import Config
from grid_jax.model import diffusion
from grid_jax.model.encoding import to_matrices
from grid_jax.model.network import Model, roll_out
from grid_jax.training import pretraining, reinforce
from reasoner.hooks import Hooks
from reasoner.kg.mining.corpus import Corpus

TYPES = 5


@pytest.fixture
def table():
    """A model for two relations and two variables, its parameters, and a list of its traces."""
    traces = []

    def apply(params, cells, time, heads):
        traces.append(cells.shape)
        return params["logits"][heads], params["quality"][heads]

    params = {"logits": jnp.zeros((2, 2, TYPES)), "quality": jnp.zeros(2)}
    return Model(diffusion.uniform_process(3, TYPES), apply, 2), params, traces


def draw(model, params, head):
    return np.asarray(roll_out(model, params, jax.random.key(1), jnp.full(4000, head))[-1])


class KnownReward:
    """Relation r earns 1 for the edge type r + 1 from X to Y."""

    shares = np.array([0.5, 0.5])

    def __call__(self, samples, seen):
        return (samples.bodies[:, 0, 1] == samples.heads + 1).astype(np.float32), seen, {}

    def table(self, earned):
        return {"heads": [], "bodies": []}


def test_the_reconstruction_loss_is_weighted_cross_entropy():
    loss = pretraining.reconstruction_loss(jnp.zeros((1, 2, 3)), jnp.array([[0, 1]]), 2.0)
    assert loss == pytest.approx((np.log(5) + 2 * np.log(5 / 2)) / 3)


def test_pretraining_learns_the_corpus_and_its_quality_without_retracing(table):
    model, params, traces = table
    bodies = to_matrices(np.array([[3, 0], [0, 0], [1, 2]]))
    quality = np.array([0.8, np.nan, 0.2], np.float32)
    corpus = Corpus(np.array([0, 0, 1]), bodies, np.array([0.15, 0.35, 0.5]), quality)
    config = Config(pretrain_steps=500, learning_rate=0.1, edge_weight=3.0)
    params = pretraining.pretrain(model, params, corpus, config, Hooks())
    assert len(traces) == 1
    assert (draw(model, params, 0)[:, 0] == 3).mean() == pytest.approx(0.3, abs=0.05)
    assert (draw(model, params, 1) == [1, 2]).all(axis=1).mean() > 0.97
    np.testing.assert_allclose(params["quality"], [0.8, 0.2], atol=0.02)


def test_reinforce_raises_a_known_reward_without_retracing(table):
    model, params, traces = table
    assert (draw(model, params, 0)[:, 0] == 1).mean() < 0.25
    traces.clear()
    config = Config(reinforce_steps=60, reinforce_learning_rate=0.1)
    params, _ = reinforce.fine_tune(model, params, KnownReward(), config, Hooks())
    assert len(traces) == 2  # sampling, and the update
    for head in (0, 1):
        assert (draw(model, params, head)[:, 0] == head + 1).mean() > 0.9


def test_each_relation_has_a_moving_baseline_and_entropy_is_rewarded(table):
    model, params, _ = table
    params["logits"] = params["logits"].at[..., 0].set(3.0)
    config = Config(baseline_decay=0.5, entropy_weight=1.0)
    heads = jnp.array([0, 0, 1, 1])
    trajectories = roll_out(model, params, jax.random.key(0), heads)
    state = reinforce.init(params, 2, config)

    state, _ = reinforce.step(
        model, state, reinforce.Episodes(heads, trajectories, jnp.ones(4)), config
    )
    assert (state.params["logits"][..., 0] < 3).all()  # No advantage, so only entropy pulls.
    rewards = jnp.array([0.0, 0.0, 4.0, 4.0])
    state, _ = reinforce.step(
        model, state, reinforce.Episodes(heads, trajectories, rewards), config
    )
    np.testing.assert_allclose(state.reward_sums / state.reward_counts, [1 / 3, 3], rtol=1e-6)
