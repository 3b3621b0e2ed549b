"""Trains the atom encoder under triplet loss (sections 3 and 4.3).

N: triplets, B: a batch of them, P: positions of an atom, F: features, W: the table's width.
"""

from functools import partial
from typing import Any

import flax.struct
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from horn_jax import networks
from horn_jax.config import Config
from horn_jax.networks import Params
from reasoner.hooks import Hooks, Snapshot
from reasoner.prover.guide import Encoder, Lexicon
from reasoner.runtime.loop import Curves, train

STAGE = "encoder"


@flax.struct.dataclass
class State:
    table: jax.Array  # [F, W]
    table_squares: jax.Array  # [F] Adagrad's sum for each row
    params: Params
    optimiser: optax.OptState


def train_encoder(lexicon: Lexicon, triplets: np.ndarray, config: Config, hooks: Hooks) -> Encoder:
    """`triplets` is [N, 3, P] features."""
    size = min(config.batch_size, len(triplets) // 2)

    def advance(now: Snapshot[State]) -> tuple[Snapshot[State], Curves]:
        epoch, active = now.step, now.host["active"]
        if config.hard_samples and epoch and epoch % config.hard_interval == 0:
            active = hardest_half(now.state, triplets, config)
        order = np.random.default_rng([config.seed, epoch]).permutation(active)
        batches = triplets[order[: len(order) // size * size].reshape(-1, size)]
        state, loss = train_epoch(now.state, batches, config)
        return Snapshot(epoch + 1, state, {"active": active}), {"loss": loss}

    first = Snapshot(0, init(lexicon.num_features, config), {"active": np.arange(len(triplets))})
    state = train(STAGE, advance, first, config.epochs, hooks).state
    return Encoder(lexicon, np.asarray(state.table), networks.export(state.params))


@partial(jax.jit, static_argnames=("num_features", "config"))
def init(num_features: int, config: Config) -> State:
    table_key, key = jax.random.split(jax.random.key(config.seed))
    table = 0.1 * jax.random.normal(table_key, (num_features, networks.TABLE_WIDTH))
    params = networks.encoder_top(config.embedding_size).init(key, table[:1])
    optimiser = optax.adam(config.learning_rate).init(params)
    return _laid_out(State(table, jnp.zeros(num_features), params, optimiser))


def triplet_losses(
    params: Params, rows: jax.Array, triplets: jax.Array, config: Config
) -> jax.Array:
    """[B] from features [B, 3, P] and their rows of the table."""
    top = networks.encoder_top(config.embedding_size)
    inputs = params, networks.first_layer(rows, triplets)
    with jax.default_matmul_precision(config.precision):  # Or accelerators round float32.
        outputs = top.apply(*optax.tree.cast(inputs, jnp.dtype(config.precision)))
    embeddings = jnp.asarray(outputs, jnp.float32)
    return optax.losses.triplet_margin_loss(*embeddings.swapaxes(0, 1), margin=config.margin)


@partial(jax.jit, static_argnames="config")
def train_epoch(state: State, batches: jax.Array, config: Config) -> tuple[State, jax.Array]:
    """Scans [steps, B, 3, P]. A step touches only the rows that it looks up, however large F is."""

    def step(state: State, triplets: jax.Array) -> tuple[State, jax.Array]:
        shares = _laid_out(_laid_out(triplets), "data")
        # Every device gets the few rows' gradients, so that the table never travels.
        loss, (gradients, row_gradients) = _laid_out(
            jax.value_and_grad(
                lambda params, rows: triplet_losses(params, rows, shares, config).mean(), (0, 1)
            )(state.params, state.table[shares])
        )
        updates, optimiser = optax.adam(config.learning_rate).update(gradients, state.optimiser)
        squares = state.table_squares.at[triplets].add((row_gradients**2).mean(-1))
        rates = config.table_learning_rate * jax.lax.rsqrt(squares[triplets] + 1e-12)
        table = state.table.at[triplets].add(-rates[..., None] * row_gradients)
        return State(table, squares, optax.apply_updates(state.params, updates), optimiser), loss

    state, losses = jax.lax.scan(step, state, batches)
    return _laid_out((state, losses.mean()))


def hardest_half(state: State, triplets: np.ndarray, config: Config) -> np.ndarray:
    """The indices of the half of all triplets with the highest loss."""
    losses = np.asarray(_all_losses(state, triplets, config))
    # Many losses are exactly 0, and triplets are stored by anchor: ties must not favour the first.
    shuffled = np.random.default_rng(config.seed).permutation(len(losses))
    return shuffled[np.argsort(-losses[shuffled], kind="stable")[: len(losses) // 2]]


@partial(jax.jit, static_argnames="config")
def _all_losses(state: State, triplets: jax.Array, config: Config) -> jax.Array:
    def loss(triplet: jax.Array) -> jax.Array:
        return triplet_losses(state.params, state.table[triplet[None]], triplet[None], config)[0]

    return _laid_out(jax.lax.map(loss, triplets, batch_size=1024))


def _laid_out(tree: Any, *axes: str) -> Any:
    """Under `jit`, puts all of each array on every device; with "data", a share of its rows."""
    mesh = Mesh(np.array(jax.devices()), ("data",))
    return jax.lax.with_sharding_constraint(tree, NamedSharding(mesh, PartitionSpec(*axes)))
