"""Draws bodies for every relation from the trained model (GRiD, section 4.4)."""

import math

import numpy as np

from grid_jax.config import Config
from grid_jax.denoiser import to_matrices
from grid_jax.model import Model, Params, roll_out
from grid_jax.streams import spread, streams
from reasoner.hooks import Hooks
from reasoner.storage import Arrays

STAGE = "generate"
_BATCHES_A_PART = 32


def generate(
    model: Model, params: Params, shares: np.ndarray, config: Config, hooks: Hooks
) -> list[Arrays]:
    """Parts, each with `heads` [N] and `bodies` [N, S, S]."""
    batches = range(math.ceil(config.samples / config.sample_batch_size))
    parts = []
    with hooks.stage(STAGE, len(batches)) as advance:
        for index, start in enumerate(batches[::_BATCHES_A_PART]):
            numbers = batches[start : start + _BATCHES_A_PART]
            part = hooks.load_part(STAGE, index)
            if part is None:
                drawn = [_draw(model, params, shares, config, number) for number in numbers]
                heads, bodies = map(np.concatenate, zip(*drawn, strict=True))
                part = {"heads": heads, "bodies": bodies}
                hooks.save_part(STAGE, index, part)
            parts.append(part)
            advance(len(numbers))
    return parts


def _draw(
    model: Model, params: Params, shares: np.ndarray, config: Config, number: int
) -> tuple[np.ndarray, np.ndarray]:
    rng, key = streams(config.seed, STAGE, number)
    heads = spread(shares, config.sample_batch_size, rng)
    return heads, to_matrices(np.asarray(roll_out(model, params, key, heads))[-1])
