"""Fine-tuning by REINFORCE over whole denoising trajectories (GRiD, section 4.3)."""

from functools import partial

import chex
import flax.struct
import jax
import jax.numpy as jnp
import numpy as np
import optax

from grid_jax.model import diffusion, mesh
from grid_jax.model.compiling import QuickJit
from grid_jax.model.encoding import to_matrices
from grid_jax.model.network import Model, Params, roll_out
from grid_jax.training.rewards import Rewards
from grid_jax.training.settings import ReinforceSettings
from grid_jax.training.streams import spread, streams
from reasoner.hooks import Hooks, Snapshot
from reasoner.kg.rules.matrices import Samples
from reasoner.runtime.loop import Curves, train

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
    model: Model, params: Params, rewards: Rewards, config: ReinforceSettings, hooks: Hooks
) -> tuple[Params, Samples]:
    """Also returns every rule that was generated on the way."""

    def advance(now: Snapshot[State]) -> tuple[Snapshot[State], Curves]:
        rng, key = streams(config.seed, STAGE, now.step + 1)
        heads = spread(rewards.shares, config.reinforce_batch_size, rng)
        trajectories = roll_out(model, now.state.params, key, heads)
        bodies = to_matrices(np.asarray(trajectories)[-1])
        earned, seen, diversity = rewards(Samples(heads, bodies), now.host)
        state, info = step(model, now.state, Episodes(heads, trajectories, earned), config)
        return Snapshot(now.step + 1, state, seen), info | diversity

    first = Snapshot(0, init(params, len(rewards.shares), config), rewards.table({}))
    last = train(STAGE, advance, first, config.reinforce_steps, hooks)
    return last.state.params, Samples(last.host["heads"], last.host["bodies"])


def compile_ahead(model: Model, params: Params, relations: int, config: ReinforceSettings) -> None:
    """Takes a step and forgets it, so that `fine_tune` finds its programs compiled."""
    state, heads = init(params, relations, config), np.zeros(config.reinforce_batch_size, np.int32)
    trajectories = roll_out(model, state.params, streams(config.seed, STAGE, 0)[1], heads)
    step(model, state, Episodes(heads, trajectories, np.zeros(len(heads), np.float32)), config)


@partial(jax.jit, static_argnames=("num_relations", "config"))
def init(params: Params, num_relations: int, config: ReinforceSettings) -> State:
    zeros = jnp.zeros(num_relations)
    return mesh.whole(State(params, _optimiser(config).init(params), zeros, zeros))


@partial(QuickJit, static_argnames="config")
def step(
    model: Model, state: State, episodes: Episodes, config: ReinforceSettings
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
    model: Model,
    params: Params,
    episodes: Episodes,
    advantages: jax.Array,
    config: ReinforceSettings,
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


def _optimiser(config: ReinforceSettings) -> optax.GradientTransformation:
    return optax.chain(optax.clip_by_global_norm(1), optax.adam(config.reinforce_learning_rate))
