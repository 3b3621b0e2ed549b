"""The denoiser and its diffusion process together: a distribution over bodies for each relation."""

from collections.abc import Callable
from typing import Any

import flax.struct
import jax
import jax.numpy as jnp
import numpy as np
import optax

from grid_jax.model import constraints, diffusion, mesh
from grid_jax.model.compiling import QuickJit
from grid_jax.model.denoiser import Denoiser
from grid_jax.model.encoding import num_edge_types
from grid_jax.model.settings import ModelSettings

_NOISE_ATOMS = 0.5  # in a body of marginal noise, on average

Params = Any
# From parameters, cells [B, C], time [B] and relations [B] to logits [B, C, K] and quality [B].
Apply = Callable[[Params, jax.Array, jax.Array, jax.Array], tuple[jax.Array, jax.Array]]


@flax.struct.dataclass
class Model:
    process: diffusion.Process
    apply: Apply = flax.struct.field(pytree_node=False)
    num_cells: int = flax.struct.field(pytree_node=False)

    def network(self, params: Params, heads: jax.Array) -> diffusion.Network:
        return lambda cells, t: self.apply(params, cells, t / self.process.steps, heads)[0]


def create_model(config: ModelSettings, shares: np.ndarray) -> tuple[Model, Params]:
    """The model, and its parameters before training. `shares` is [R], and sums to 1."""
    size, num_types = config.max_variables, num_edge_types(len(shares))
    denoiser = Denoiser(
        len(shares), num_types, size, config.width, config.layers, config.kind_width
    )
    num_cells = size * (size - 1)
    if config.noise == "uniform":
        process = diffusion.uniform_process(config.diffusion_steps, num_types)
    else:
        filled = min(_NOISE_ATOMS / num_cells, 0.5)
        arcs = (shares + 1 / len(shares)).repeat(2) / 4  # No arc may be impossible.
        process = diffusion.marginal_process(
            config.diffusion_steps, np.r_[1 - filled, filled * arcs]
        )

    def apply(params: Params, *inputs: jax.Array) -> tuple[jax.Array, jax.Array]:
        """Flax computes in the type of the parameters. Logits are float32 in any case."""
        with jax.default_matmul_precision(config.precision):  # Or accelerators round float32.
            outputs = denoiser.apply(optax.tree.cast(params, jnp.dtype(config.precision)), *inputs)
        return optax.tree.cast(outputs, jnp.float32)

    model = Model(process, apply, num_cells)
    blank = jnp.zeros((1, model.num_cells), jnp.int32), jnp.ones(1), jnp.zeros(1, jnp.int32)
    return model, QuickJit(denoiser.init)(jax.random.key(config.seed), *blank)


@QuickJit
def roll_out(model: Model, params: Params, key: jax.Array, heads: jax.Array) -> jax.Array:
    """[T + 1, B, C] a trajectory for each relation in `heads`."""
    shape = (len(heads), model.num_cells)
    network = model.network(params, mesh.split(heads))
    return mesh.whole(diffusion.sample(model.process, network, key, shape))


@QuickJit
def constrain(
    model: Model,
    params: Params,
    key: jax.Array,
    heads: jax.Array,
    trajectories: jax.Array,
    together: jax.Array,
) -> jax.Array:
    """The `trajectories` that `roll_out` gave for `key`, with ends under `constraints.redraw`."""
    cells, heads = mesh.split((trajectories[-1], heads))
    logits = model.network(params, heads)(cells, jnp.ones(len(cells), jnp.int32))
    own = jax.random.fold_in(key, model.process.steps + 1)
    return mesh.whole(
        trajectories.at[-1].set(constraints.redraw(own, cells, logits, heads, together))
    )
