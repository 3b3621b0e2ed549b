"""The compiled steps of the network: a batch has one group of queries for each device."""

from functools import partial

import flax.struct
import jax
import jax.numpy as jnp
import optax

from grid_jax.model import mesh
from grid_jax.model.network import Params
from grid_jax.ranker.model import Inputs, Ranker
from grid_jax.training.pretraining import State

_DECAY = 0.1  # of the weights, times the learning rate
_DIRECTION = optax.chain(
    optax.clip_by_global_norm(1), optax.scale_by_adam(b2=0.99), optax.add_decayed_weights(_DECAY)
)


@flax.struct.dataclass
class Batch:
    """G groups of B queries. Every array of the `inputs` has the groups' axis too."""

    inputs: Inputs
    answers: jax.Array  # [G, B] among the candidates
    weights: jax.Array  # [G, B] 0 for a gap


@partial(jax.jit, static_argnames="ranker")
def init(ranker: Ranker, key: jax.Array, inputs: Inputs) -> State:
    params = ranker.init(key, jax.tree.map(lambda each: each[0], inputs))["params"]
    return mesh.whole(State(params, _DIRECTION.init(params)))


@partial(jax.jit, static_argnames="ranker")
def outputs(ranker: Ranker, params: Params, inputs: Inputs) -> jax.Array:
    """[G, B, K]."""
    return mesh.whole(_outputs(ranker, params, mesh.split(inputs)))


@partial(jax.jit, static_argnames="ranker")
def step(
    ranker: Ranker, state: State, batch: Batch, rate: float
) -> tuple[State, dict[str, jax.Array]]:
    gradients, info = jax.grad(loss, has_aux=True)(state.params, ranker, mesh.split(batch))
    direction, optimiser = _DIRECTION.update(gradients, state.optimiser, state.params)
    return mesh.whole(
        (State(optax.tree.add_scale(state.params, -rate, direction), optimiser), info)
    )


def loss(params: Params, ranker: Ranker, batch: Batch) -> tuple[jax.Array, dict[str, jax.Array]]:
    """The answer's cross-entropy among the candidates, and its `gain` over the rules'."""
    before = batch.inputs.log_shares.clip(-1e9)
    after = before + _outputs(ranker, params, batch.inputs)
    entropy = partial(optax.softmax_cross_entropy_with_integer_labels, labels=batch.answers)
    own, rules = (jnp.average(entropy(each), weights=batch.weights) for each in (after, before))
    return own, {"loss": own, "gain": rules - own}


def _outputs(ranker: Ranker, params: Params, inputs: Inputs) -> jax.Array:
    with jax.default_matmul_precision("float32"):  # As the pass in NumPy has it.
        return jax.vmap(partial(ranker.apply, {"params": params}))(inputs)  # type: ignore[return-value]
