"""Data parallelism: every device has the whole model, and a share of each batch.

Every process draws the same batch, and random bits do not depend on how an array is laid out. So
the number of devices changes a result only by the rounding of sums.
"""

from typing import TypeVar

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

Tree = TypeVar("Tree")


def split(batch: Tree, axis: int = 0) -> Tree:
    """Under `jit`, divides an axis among the devices. XLA pads one that does not divide evenly."""
    # Or XLA would lay out the arguments themselves, in ways that JAX cannot express.
    return _laid_out(whole(batch), PartitionSpec(*[None] * axis, "data"))


def whole(tree: Tree) -> Tree:
    """Under `jit`, puts all of each array on every device, where any host can read it."""
    return _laid_out(tree, PartitionSpec())


def _laid_out(tree: Tree, layout: PartitionSpec) -> Tree:
    mesh = Mesh(np.array(jax.devices()), ("data",))
    return jax.lax.with_sharding_constraint(tree, NamedSharding(mesh, layout))
