"""The model that a run has trained so far."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from grid_jax.model.network import Model, Params, create_model
from grid_jax.training import pretraining, reinforce
from grid_jax.training.settings import ReinforceSettings
from reasoner.errors import InputError
from reasoner.hooks import Hooks


def latest_model(
    config: ReinforceSettings, stages: Sequence[str], shares: np.ndarray, hooks: Hooks
) -> tuple[Model, Params]:
    """From the latest checkpoint of the last of `stages` that `hooks` can restore."""
    model, params = create_model(config, shares)
    for stage in reversed(stages):
        like: Any = pretraining.init(params)
        if stage == reinforce.STAGE:
            like = reinforce.init(params, len(shares), config)
        if snapshot := hooks.restore(stage, like):
            return model, snapshot.state.params
    raise InputError("the run has no checkpoint to sample from")
