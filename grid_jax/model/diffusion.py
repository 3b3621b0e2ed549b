"""D3PM over the cells of a body (GRiD, section 4.1), in closed form: no K x K product is made.

B: bodies, C: cells, K: edge types, T: steps.
"""

from collections.abc import Callable
from dataclasses import replace

import chex
import flax.struct
import jax
import jax.numpy as jnp
import numpy as np

# From cells [B, C] and steps [B] to logits of the clean cells, [B, C, K].
Network = Callable[[jax.Array, jax.Array], jax.Array]


@flax.struct.dataclass
class Process:
    """At each step a cell is either kept, or drawn afresh from `noise` (Eq. 9)."""

    keep: jax.Array  # [T + 1] the chance that a cell has not been redrawn by step t
    noise: jax.Array  # [K]
    is_uniform: bool = flax.struct.field(pytree_node=False, default=False)

    @property
    def steps(self) -> int:
        return len(self.keep) - 1


def uniform_process(steps: int, num_types: int) -> Process:
    """The paper's transitions: every edge type is as likely as no edge."""
    return replace(marginal_process(steps, np.full(num_types, 1 / num_types)), is_uniform=True)


def marginal_process(steps: int, frequencies: np.ndarray) -> Process:
    """Noise with given `frequencies`, [K], under a cosine schedule that ends in pure noise."""
    keep = np.cos(np.linspace(0, np.pi / 2, steps + 1)) ** 2
    return Process(jnp.asarray(keep, jnp.float32), jnp.asarray(frequencies, jnp.float32))


def draw_noise(process: Process, key: jax.Array, shape: tuple[int, ...]) -> jax.Array:
    if process.is_uniform:
        return jax.random.randint(key, shape, 0, len(process.noise))
    return jax.random.choice(key, len(process.noise), shape, p=process.noise)


def corrupt(process: Process, key: jax.Array, clean: jax.Array, t: jax.Array) -> jax.Array:
    """Samples q(A_t | A_0) (Eq. 10)."""
    chex.assert_rank([clean, t], [2, 1])
    keep_key, noise_key = jax.random.split(key)
    kept = jax.random.bernoulli(keep_key, process.keep[t, None], clean.shape)
    return jnp.where(kept, clean, draw_noise(process, noise_key, clean.shape))


def with_evidence(process: Process, logits: jax.Array, cells: jax.Array, t: jax.Array) -> jax.Array:
    """Adds log q(A_t | A_0) to logits of A_0, so that the network need not learn to copy."""
    chex.assert_rank([logits, cells, t], [3, 2, 1])
    keep = process.keep[t, None]
    odds = jnp.log1p(keep / ((1 - keep) * process.noise[cells]))
    return logits + odds[..., None] * jax.nn.one_hot(cells, logits.shape[-1])


def posterior(process: Process, clean: jax.Array, cells: jax.Array, t: jax.Array) -> jax.Array:
    """[B, C, K] the mean of q(A_t-1 | A_t, A_0) under `clean`, which is p(A_0) (Eq. 12)."""
    chex.assert_rank([clean, cells, t], [3, 2, 1])
    now, before = process.keep[t, None, None], process.keep[t - 1, None, None]
    here = jax.nn.one_hot(cells, len(process.noise))
    redrawn = process.noise[cells][..., None]
    weighted = clean / (now * here + (1 - now) * redrawn)  # p(A_0) / q(A_t | A_0)
    earlier = before * weighted + (1 - before) * process.noise * weighted.sum(-1, keepdims=True)
    return (now / before * here + (1 - now / before) * redrawn) * earlier


def reverse_step(process: Process, network: Network, cells: jax.Array, t: jax.Array) -> jax.Array:
    """[B, C, K] p(A_t-1 | A_t): the policy that REINFORCE trains."""
    clean = jax.nn.softmax(with_evidence(process, network(cells, t), cells, t))
    return posterior(process, clean, cells, t)


def sample(process: Process, network: Network, key: jax.Array, shape: tuple[int, int]) -> jax.Array:
    """[T + 1, B, C] trajectories, from noise to bodies (Eq. 17).

    Drawing A_0 and then A_t-1 follows `reverse_step` exactly, with fewer passes over [B, C, K].
    """

    def step(cells: jax.Array, time: jax.Array) -> tuple[jax.Array, jax.Array]:
        t = jnp.full(shape[:1], time)
        clean_key, step_key = jax.random.split(jax.random.fold_in(key, time))
        clean = _categorical(clean_key, with_evidence(process, network(cells, t), cells, t))
        cells = _step_back(process, step_key, clean, cells, t)
        return cells, cells

    noise = draw_noise(process, jax.random.fold_in(key, 0), shape)
    _, later = jax.lax.scan(step, noise, jnp.arange(process.steps, 0, -1))
    return jnp.concatenate([noise[None], later])


def _step_back(
    process: Process, key: jax.Array, clean: jax.Array, cells: jax.Array, t: jax.Array
) -> jax.Array:
    """Samples q(A_t-1 | A_t, A_0): a cell was the same before, unless step t redrew it."""
    now, before = process.keep[t, None], process.keep[t - 1, None]
    likelihood = now * (cells == clean) + (1 - now) * process.noise[cells]
    chance = (1 - now / before) * process.noise[cells] / likelihood
    redraw_key, earlier_key = jax.random.split(key)
    earlier = corrupt(process, earlier_key, clean, t - 1)
    return jnp.where(jax.random.bernoulli(redraw_key, chance), earlier, cells)


def _categorical(key: jax.Array, logits: jax.Array) -> jax.Array:
    """Picks a group of types, then a type in it.

    On a CPU, the K random numbers of `jax.random.categorical`, or one cumulative sum over K, cost
    more than the network.
    """
    *batch, size = logits.shape
    width = min(size, 32)
    logits = jax.lax.optimization_barrier(logits)  # Or XLA computes them again for each use.
    weights = jnp.exp(logits - logits.max(-1, keepdims=True))
    groups = jnp.pad(weights, [(0, 0), (0, 0), (0, -size % width)]).reshape(*batch, -1, width)
    first, second = jax.random.uniform(key, (2, *batch, 1))
    group = _invert(groups.sum(-1), first)
    members = jnp.take_along_axis(groups, group[..., None, None], axis=-2)[..., 0, :]
    return jnp.minimum(group * width + _invert(members, second), size - 1)


def _invert(weights: jax.Array, uniform: jax.Array) -> jax.Array:
    total = jnp.matmul(weights, np.tri(weights.shape[-1]).T, precision="highest")
    return (total[..., :-1] <= uniform * total[..., -1:]).sum(-1)
