"""Fine-tuning by REINFORCE over whole denoising trajectories (GRiD, section 4.3)."""

from functools import partial

import chex
import flax.struct
import jax
import jax.numpy as jnp
import numpy as np
import optax

from grid_jax import diffusion, mesh
from grid_jax.config import Config
from grid_jax.denoiser import to_matrices
from grid_jax.model import Model, Params, roll_out
from grid_jax.rewards import Rewards
from grid_jax.streams import spread, streams
from reasoner.hooks import Hooks, Snapshot

STAGE = "reinforce"


@flax.struct.dataclass
class State:
    params: Params
    optimiser: optax.OptState
    reward_sums: jax.Array  # [R] decayed sums; each relation's baseline is their ratio
    reward_counts: jax.Array  # [R]


@flax.struct.dataclass
class Episodes:
    heads: chex.Array  # [B]
    trajectories: jax.Array  # [T + 1, B, C] from noise to body
    rewards: chex.Array  # [B]


def fine_tune(
    model: Model, params: Params, shares: np.ndarray, rewards: Rewards, config: Config, hooks: Hooks
) -> Params:
    """Leaves in `rewards` every rule that was generated on the way."""
    state = init(params, len(shares), config)
    start = hooks.restore(STAGE, state) or Snapshot(0, state, rewards.state())
    rewards.restore(start.host)
    state, total = start.state, config.reinforce_steps
    with hooks.stage(STAGE, total, start.step) as advance:
        for done in range(start.step + 1, total + 1):
            rng, key = streams(config.seed, STAGE, done)
            heads = spread(shares, config.reinforce_batch_size, rng)
            trajectories = roll_out(model, state.params, key, heads)
            earned, diversity = rewards(heads, to_matrices(np.asarray(trajectories)[-1]))
            episodes = Episodes(heads, trajectories, earned)
            state, info = step(model, state, episodes, config)
            hooks.record(STAGE, done, {name: float(x) for name, x in info.items()} | diversity)
            if done == total or hooks.checkpoint_due():
                hooks.save(STAGE, Snapshot(done, state, rewards.state()))
            advance(1)
    return state.params


@partial(jax.jit, static_argnames=("num_relations", "config"))
def init(params: Params, num_relations: int, config: Config) -> State:
    zeros = jnp.zeros(num_relations)
    return mesh.whole(State(params, _optimiser(config).init(params), zeros, zeros))


@partial(jax.jit, static_argnames="config")
def step(
    model: Model, state: State, episodes: Episodes, config: Config
) -> tuple[State, dict[str, jax.Array]]:
    heads, rewards = episodes.heads, episodes.rewards
    seen = state.reward_counts[heads]
    baselines = jnp.where(seen > 0, state.reward_sums[heads] / seen, rewards.mean())
    gradients, entropy = _gradients(model, state.params, episodes, rewards - baselines, config)
    updates, optimiser = _optimiser(config).update(gradients, state.optimiser, state.params)

    counts = jnp.zeros_like(state.reward_counts).at[heads].add(1)
    decay = jnp.where(counts > 0, config.baseline_decay, 1)
    state = State(
        optax.apply_updates(state.params, updates),
        optimiser,
        (decay * state.reward_sums).at[heads].add(rewards),
        decay * state.reward_counts + counts,
    )
    return mesh.whole((state, {"reward": rewards.mean(), "entropy": entropy}))


def _gradients(
    model: Model, params: Params, episodes: Episodes, advantages: jax.Array, config: Config
) -> tuple[Params, jax.Array]:
    """The gradient of Eq. 16, a step at a time so that memory does not grow with T."""
    steps, trajectories = model.process.steps, mesh.split(episodes.trajectories, axis=1)
    heads, advantages = mesh.split((episodes.heads, advantages))

    def loss(params: Params, index: jax.Array) -> tuple[jax.Array, jax.Array]:
        cells, chosen = trajectories[index], trajectories[index + 1]
        t = jnp.full(len(cells), steps - index)
        policy = diffusion.reverse_step(model.process, model.network(params, heads), cells, t)
        log_policy = jnp.log(policy + 1e-20)
        log_probability = jnp.take_along_axis(log_policy, chosen[..., None], -1).sum((1, 2))
        entropy = -(policy * log_policy).sum(-1).mean() / steps
        return -(advantages * log_probability).mean() - config.entropy_weight * entropy, entropy

    def accumulate(total: Params, index: jax.Array) -> tuple[Params, jax.Array]:
        gradients, entropy = jax.grad(loss, has_aux=True)(params, index)
        return jax.tree.map(jnp.add, total, gradients), entropy

    zeros = jax.tree.map(jnp.zeros_like, params)
    gradients, entropies = jax.lax.scan(accumulate, zeros, jnp.arange(steps))
    return gradients, entropies.sum()


def _optimiser(config: Config) -> optax.GradientTransformation:
    return optax.chain(optax.clip_by_global_norm(1), optax.adam(config.reinforce_learning_rate))
