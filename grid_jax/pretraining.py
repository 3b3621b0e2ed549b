"""Supervised pre-training on the walk corpus (GRiD, section 4.2)."""

from functools import partial

import flax.struct
import jax
import jax.numpy as jnp
import optax

from grid_jax import diffusion
from grid_jax.config import Config
from grid_jax.corpus import Corpus
from grid_jax.denoiser import to_cells
from grid_jax.encoding import NO_EDGE
from grid_jax.model import Model, Params
from grid_jax.streams import streams
from reasoner.hooks import Hooks, Snapshot

STAGE = "pretrain"
_RECORD_EVERY = 25


@flax.struct.dataclass
class State:
    params: Params
    optimiser: optax.OptState


@flax.struct.dataclass
class Batch:
    heads: jax.Array  # [B]
    cells: jax.Array  # [B, C]
    quality: jax.Array  # [B] NaN where there is no target


def pretrain(model: Model, params: Params, corpus: Corpus, config: Config, hooks: Hooks) -> Params:
    state = init(params, config)
    start = hooks.restore(STAGE, state) or Snapshot(0, state)
    state, total = start.state, config.pretrain_steps
    cells, edges = to_cells(corpus.bodies), corpus.weights.cumsum()
    with hooks.stage(STAGE, total, start.step) as advance:
        for done in range(start.step + 1, total + 1):
            rng, key = streams(config.seed, STAGE, done)
            drawn = edges.searchsorted(rng.random(config.batch_size) * edges[-1])
            batch = Batch(*(column[drawn] for column in (corpus.heads, cells, corpus.quality)))
            state, info = step(model, state, key, batch, config)
            if done % _RECORD_EVERY == 0 or done == total:
                hooks.record(STAGE, done, {name: float(value) for name, value in info.items()})
            if done == total or hooks.checkpoint_due():
                hooks.save(STAGE, Snapshot(done, state))
            advance(1)
    return state.params


@partial(jax.jit, static_argnames="config")
def init(params: Params, config: Config) -> State:
    return State(params, _optimiser(config).init(params))


@partial(jax.jit, static_argnames="config")
def step(
    model: Model, state: State, key: jax.Array, batch: Batch, config: Config
) -> tuple[State, dict[str, jax.Array]]:
    gradients, info = jax.grad(loss, has_aux=True)(state.params, model, key, batch, config)
    updates, optimiser = _optimiser(config).update(gradients, state.optimiser, state.params)
    return State(optax.apply_updates(state.params, updates), optimiser), info


def loss(
    params: Params, model: Model, key: jax.Array, batch: Batch, config: Config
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


def _optimiser(config: Config) -> optax.GradientTransformation:
    steps = max(config.pretrain_steps, 2)
    schedule = optax.warmup_cosine_decay_schedule(0, config.learning_rate, steps // 20, steps)
    return optax.chain(optax.clip_by_global_norm(1), optax.adam(schedule, b2=0.99))
