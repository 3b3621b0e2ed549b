"""Random numbers as a function of seed, stage and step, so that a resumed run draws the same."""

import zlib

import jax
import numpy as np


def streams(seed: int, stage: str, step: int) -> tuple[np.random.Generator, jax.Array]:
    """A generator for the host, and a key for the device."""
    rng = np.random.default_rng([seed, zlib.crc32(stage.encode()), step])
    return rng, jax.random.wrap_key_data(
        jax.device_put(rng.integers(2**32, size=2, dtype=np.uint32))
    )


def spread(shares: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """[size] relations, each as near to its share as whole numbers allow."""
    edges = shares.cumsum()
    return edges.searchsorted((np.arange(size) + rng.random()) / size * edges[-1]).astype(np.int32)
