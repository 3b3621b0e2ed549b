"""The denoiser and its diffusion process together: a distribution over bodies for each relation."""

from collections.abc import Callable
from typing import Any

import flax.struct
import jax
import jax.numpy as jnp

from grid_jax import diffusion
from grid_jax.config import Config
from grid_jax.denoiser import Denoiser
from grid_jax.encoding import num_edge_types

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


def create_model(config: Config, num_relations: int) -> tuple[Model, Params]:
    """The model, and its parameters before training."""
    size, num_types = config.max_variables, num_edge_types(num_relations)
    denoiser = Denoiser(num_relations, num_types, size, config.width, config.layers)
    process = diffusion.uniform_process(config.diffusion_steps, num_types)
    apply: Any = denoiser.apply
    model = Model(process, apply, size * (size - 1))
    blank = jnp.zeros((1, model.num_cells), jnp.int32), jnp.ones(1), jnp.zeros(1, jnp.int32)
    return model, jax.jit(denoiser.init)(jax.random.key(config.seed), *blank)


@jax.jit
def roll_out(model: Model, params: Params, key: jax.Array, heads: jax.Array) -> jax.Array:
    """[T + 1, B, C] a trajectory for each relation in `heads`."""
    shape = (len(heads), model.num_cells)
    return diffusion.sample(model.process, model.network(params, heads), key, shape)
