"""Supervised training on a corpus of bodies (GRiD, section 4.2)."""

from functools import partial

import flax.struct
import jax
import jax.numpy as jnp
import numpy as np
import optax

from grid_jax.model import diffusion, mesh
from grid_jax.model.compiling import QuickJit
from grid_jax.model.encoding import to_cells
from grid_jax.model.network import Model, Params
from grid_jax.training.settings import TrainingSettings
from grid_jax.training.streams import streams
from reasoner.hooks import Hooks, Snapshot
from reasoner.kg.mining.corpus import Corpus
from reasoner.kg.rules.matrices import NO_EDGE
from reasoner.runtime.loop import Curves, train

STAGE = "pretrain"
_RECORD_EVERY = 25
# The learning rate is an argument of `step`, so that a checkpoint holds no schedule.
_DIRECTION = optax.chain(optax.clip_by_global_norm(1), optax.scale_by_adam(b2=0.99))


@flax.struct.dataclass
class State:
    params: Params
    optimiser: optax.OptState


@flax.struct.dataclass
class Batch:
    heads: jax.Array  # [B]
    cells: jax.Array  # [B, C]
    quality: jax.Array  # [B] NaN where there is no target


def pretrain(
    model: Model, params: Params, corpus: Corpus, config: TrainingSettings, hooks: Hooks
) -> Params:
    """Each step takes bodies that are drawn by their weights."""
    steps, rates = config.pretrain_steps, schedule(config.pretrain_steps, config.learning_rate)
    cells, edges = to_cells(corpus.bodies), corpus.weights.cumsum()

    def advance(now: Snapshot[State]) -> tuple[Snapshot[State], Curves]:
        rng, key = streams(config.seed, STAGE, done := now.step + 1)
        drawn = edges.searchsorted(rng.random(config.batch_size) * edges[-1])
        batch = Batch(*(column[drawn] for column in (corpus.heads, cells, corpus.quality)))
        state, info = step(model, now.state, key, batch, rates[now.step], config)
        is_recorded = done % _RECORD_EVERY == 0 or done == steps
        return Snapshot(done, state), info if is_recorded else {}

    return train(STAGE, advance, Snapshot(0, init(params)), steps, hooks).state.params


def schedule(steps: int, peak: float) -> np.ndarray:
    """[steps] learning rates."""
    rate = optax.warmup_cosine_decay_schedule(0, peak, steps // 20, max(steps, 2))
    return np.asarray(jax.jit(rate)(np.arange(steps)))


@jax.jit
def init(params: Params) -> State:
    return mesh.whole(State(params, _DIRECTION.init(params)))


@partial(QuickJit, static_argnames="config")
def step(
    model: Model, state: State, key: jax.Array, batch: Batch, rate: float, config: TrainingSettings
) -> tuple[State, dict[str, jax.Array]]:
    batch = mesh.split(batch)
    gradients, info = jax.grad(loss, has_aux=True)(state.params, model, key, batch, config)
    direction, optimiser = _DIRECTION.update(gradients, state.optimiser)
    state = State(optax.tree.add_scale(state.params, -rate, direction), optimiser)
    return mesh.whole((state, info))


def loss(
    params: Params, model: Model, key: jax.Array, batch: Batch, config: TrainingSettings
) -> tuple[jax.Array, dict[str, jax.Array]]:
    """Eq. 14."""
    process = model.process
    time_key, noise_key = jax.random.split(key)
    t = jax.random.randint(time_key, batch.heads.shape, 1, process.steps + 1)
    noisy = diffusion.corrupt(process, noise_key, batch.cells, t)
    logits, quality = model.apply(params, noisy, t / process.steps, batch.heads)
    logits = diffusion.with_evidence(process, logits, noisy, t)
    reconstruction = reconstruction_loss(logits, batch.cells, config.edge_weight)

    known = ~jnp.isnan(batch.quality)
    error = (known * (quality - jnp.nan_to_num(batch.quality)) ** 2).sum() / known.sum().clip(1)
    total = reconstruction + config.quality_weight * error
    return total, {"loss": total, "reconstruction": reconstruction, "quality_error": error}


def reconstruction_loss(logits: jax.Array, clean: jax.Array, edge_weight: float) -> jax.Array:
    """Eq. 13: weighted cross-entropy over the cells, which leave out the masked diagonal.

    Weights alone would teach the model to draw too many edges. Adding their logarithm to the
    logits, here and not in sampling, cancels that.
    """
    weights = jnp.full(logits.shape[-1], edge_weight).at[NO_EDGE].set(1)
    entropy = optax.softmax_cross_entropy_with_integer_labels(logits + jnp.log(weights), clean)
    return jnp.average(entropy, weights=weights[clean])
