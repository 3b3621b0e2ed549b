"""Trains the scorer on embedded examples (section 3)."""

from collections.abc import Sequence
from functools import partial

import flax.struct
import jax
import jax.numpy as jnp
import numpy as np
import optax

from horn_jax import networks
from horn_jax.config import Config
from horn_jax.examples import Example
from horn_jax.networks import SCORER, Params
from reasoner.hooks import Hooks, Snapshot
from reasoner.prover.guide import Encoder, Guide
from reasoner.prover.program import Program
from reasoner.runtime.loop import Curves, train

STAGE = "scorer"
_STEPS_A_SCAN = 250


@flax.struct.dataclass
class State:
    params: Params
    optimiser: optax.OptState


def train_scorer(
    program: Program, encoder: Encoder, examples: Sequence[Example], config: Config, hooks: Hooks
) -> Guide:
    goals = encoder.embed(encoder.lexicon.translate(program, [e.goal for e in examples]))
    inputs = np.hstack([goals, encoder.embed_clauses(program, [e.clause for e in examples])])
    mean, spread = inputs.mean(axis=0), inputs.std(axis=0).mean() + 1e-6
    data = jax.device_put(
        ((inputs - mean) / spread, np.array([e[2:] for e in examples], np.float32))
    )
    rates, total = balance(np.array([e.success for e in examples])), config.scorer_steps

    def advance(now: Snapshot[State]) -> tuple[Snapshot[State], Curves]:
        shape = (min(_STEPS_A_SCAN, total - now.step), config.scorer_batch_size)
        batches = np.random.default_rng([config.seed, now.step]).choice(len(rates), shape, p=rates)
        state, loss = _train(now.state, *data, batches, config)
        return Snapshot(now.step + len(batches), state), {"loss": loss}

    state = train(STAGE, advance, Snapshot(0, _init(inputs.shape[1], config)), total, hooks).state
    (kernel, bias), *layers = networks.export(state.params)
    # The first layer takes over the scaling of its inputs.
    return Guide(encoder, ((kernel / spread, bias - mean @ kernel / spread), *layers))


def balance(labels: np.ndarray) -> np.ndarray:
    """The chance of drawing each example, such that the two classes are drawn equally often."""
    classes, members, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    return 1 / (len(classes) * sizes[members])


@partial(jax.jit, static_argnames=("width", "config"))
def _init(width: int, config: Config) -> State:
    params = SCORER.init(jax.random.key(config.seed), jnp.zeros(width))
    return State(params, _optimiser(config).init(params))


@partial(jax.jit, static_argnames="config")
def _train(
    state: State, inputs: jax.Array, targets: jax.Array, batches: jax.Array, config: Config
) -> tuple[State, jax.Array]:
    def loss(params: Params, batch: jax.Array) -> jax.Array:
        with jax.default_matmul_precision("float32"):  # As NumPy will run it.
            logits = SCORER.apply(params, inputs[batch])
        return optax.sigmoid_binary_cross_entropy(logits, targets[batch]).mean()

    def step(state: State, batch: jax.Array) -> tuple[State, jax.Array]:
        value, gradients = jax.value_and_grad(loss)(state.params, batch)
        updates, optimiser = _optimiser(config).update(gradients, state.optimiser, state.params)
        return State(optax.apply_updates(state.params, updates), optimiser), value

    state, losses = jax.lax.scan(step, state, batches)
    return state, losses.mean()


def _optimiser(config: Config) -> optax.GradientTransformation:
    return optax.adamw(
        optax.cosine_decay_schedule(config.scorer_learning_rate, config.scorer_steps),
        weight_decay=0.01,
    )
