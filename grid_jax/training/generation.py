"""Draws bodies for every relation from the trained model (GRiD, section 4.4)."""

import math

import jax
import numpy as np

from grid_jax.model.encoding import to_matrices
from grid_jax.model.network import Model, Params, constrain, roll_out
from grid_jax.training.settings import TrainingSettings
from grid_jax.training.streams import spread, streams
from reasoner.hooks import Hooks
from reasoner.kg.rules.matrices import Samples
from reasoner.runtime.parts import load_results, save_result

_BATCHES_A_PART = 32


def generate(
    model: Model,
    params: Params,
    shares: np.ndarray,
    together: np.ndarray,
    config: TrainingSettings,
    hooks: Hooks,
    stage: str = "generate",
) -> list[Samples]:
    """`together` says whether two arcs leave one entity."""
    meeting = jax.device_put(together) if config.constrained else None

    def draw(number: int) -> tuple[np.ndarray, jax.Array]:
        rng, key = streams(config.seed, stage, number)
        heads = spread(shares, config.sample_batch_size, rng)
        trajectories = roll_out(model, params, key, heads)
        if meeting is not None:
            trajectories = constrain(model, params, key, heads, trajectories, meeting)
        return heads, trajectories

    batches = range(math.ceil(config.samples / config.sample_batch_size))
    starts = batches[::_BATCHES_A_PART]
    parts = load_results(hooks, stage, len(starts))
    with hooks.stage(stage, len(batches)) as advance:
        for index, start in enumerate(starts):
            numbers = batches[start : start + _BATCHES_A_PART]
            if index not in parts:
                # All of a part's batches are dispatched before the host waits for the first.
                heads, trajectories = zip(*map(draw, numbers), strict=True)
                cells = np.concatenate([np.asarray(each)[-1] for each in trajectories])
                parts[index] = Samples(np.concatenate(heads), to_matrices(cells))
                save_result(hooks, stage, index, parts[index])
            advance(len(numbers))
    return [parts[index] for index in range(len(starts))]
