"""The settings of training the model, and of drawing from it."""

from dataclasses import dataclass

from grid_jax.model.settings import ModelSettings
from reasoner.runtime.settings import scaled, setting


@dataclass(frozen=True, kw_only=True)
class TrainingSettings(ModelSettings):
    pretrain_steps: int = scaled("Steps of pre-training.")
    batch_size: int = setting(128, "Bodies in a step of pre-training.", low=1)
    learning_rate: float = setting(6e-3, "Peak learning rate of pre-training.", high=1)
    edge_weight: float = setting(2.0, "Weight of an atom's cell, against an empty one.", low=0.01)
    quality_weight: float = setting(0.1, "Weight of the quality head's loss (Eq. 14).")
    samples: int = scaled("Bodies generated, over all relations.", low=1)
    constrained: bool = setting(False, "Draw again an arc that cannot meet the others.")
    sample_batch_size: int = scaled("Bodies generated at once.", low=1)


@dataclass(frozen=True, kw_only=True)
class ReinforceSettings(TrainingSettings):
    reward: str = setting("geometric", "Eq. 15, or its terms' sum.", choices=("geometric", "sum"))
    reinforce_steps: int = scaled("Steps of REINFORCE.")
    reinforce_batch_size: int = setting(128, "Trajectories in a step of REINFORCE.", low=1)
    reinforce_learning_rate: float = setting(1e-4, "Learning rate of REINFORCE.", high=1)
    baseline_decay: float = setting(0.9, "Decay of each relation's moving baseline.", high=1)
    entropy_weight: float = setting(0.01, "Weight of the entropy bonus (Eq. 16).")
