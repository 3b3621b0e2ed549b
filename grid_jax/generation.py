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
    model: Model,
    params: Params,
    shares: np.ndarray,
    config: Config,
    hooks: Hooks,
    stage: str = STAGE,
) -> list[Arrays]:
    """Parts, each with `heads` [N] and `bodies` [N, S, S]."""

    def draw(number: int) -> tuple[np.ndarray, np.ndarray]:
        rng, key = streams(config.seed, stage, number)
        heads = spread(shares, config.sample_batch_size, rng)
        return heads, to_matrices(np.asarray(roll_out(model, params, key, heads))[-1])

    batches = range(math.ceil(config.samples / config.sample_batch_size))
    parts = []
    with hooks.stage(stage, len(batches)) as advance:
        for index, start in enumerate(batches[::_BATCHES_A_PART]):
            numbers = batches[start : start + _BATCHES_A_PART]
            part = hooks.load_part(stage, index)
            if part is None:
                heads, bodies = map(np.concatenate, zip(*map(draw, numbers), strict=True))
                part = {"heads": heads, "bodies": bodies}
                hooks.save_part(stage, index, part)
            parts.append(part)
            advance(len(numbers))
    return parts
