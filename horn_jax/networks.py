"""The atom encoder and the scorer, in Flax. `reasoner.prover.guide` runs the same in NumPy."""

from typing import Any

import flax.linen as nn
import jax
import numpy as np

from reasoner.prover.backward.strategies import Scores
from reasoner.prover.guide import ABSENT, Layer

Params = Any

TABLE_WIDTH = 256


class Perceptron(nn.Module):
    """Dense layers with a ReLU between each two."""

    widths: tuple[int, ...]

    @nn.compact
    def __call__(self, inputs: jax.Array) -> jax.Array:
        for width in self.widths[:-1]:
            inputs = nn.relu(nn.Dense(width)(inputs))
        return nn.Dense(self.widths[-1])(inputs)


SCORER = Perceptron((30, len(Scores._fields)))


def encoder_top(embedding_size: int) -> Perceptron:
    """The encoder after its first layer, which is a table."""
    return Perceptron((128, embedding_size))


def first_layer(rows: jax.Array, features: jax.Array) -> jax.Array:
    """From `table[features]`, [..., positions, width]: what a one-hot input would give."""
    return nn.relu((rows * (features != ABSENT)[..., None]).sum(axis=-2))


def export(params: Params) -> tuple[Layer, ...]:
    """A perceptron's layers as NumPy arrays."""
    layers = (params["params"][f"Dense_{index}"] for index in range(len(params["params"])))
    return tuple((np.asarray(layer["kernel"]), np.asarray(layer["bias"])) for layer in layers)
