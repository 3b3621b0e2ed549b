"""Every hyperparameter, and how the budgets follow from a graph's size."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from grid_jax.training.settings import ReinforceSettings
from reasoner.errors import InputError
from reasoner.kg.data.dataset import Dataset
from reasoner.kg.fitting.settings import FitSettings, FusionSettings
from reasoner.runtime.settings import check_settings, effort_factor, setting


@dataclass(frozen=True, kw_only=True)
class Config(ReinforceSettings, FitSettings, FusionSettings):
    """All groups of settings in one. `for_dataset` fills in budgets that suit a graph."""

    method: str = setting("full", "Which rules and weights to use.", choices=("full", "paper"))

    source: str = setting(
        "both", "Where candidates come from.", choices=("both", "walks", "generated")
    )
    rounds: int = setting(2, "Rounds of proposing and weighing rules.", low=1, scaled=True)
    candidates: int = setting(10_000, "Rules offered in a round, in all.", low=1, scaled=True)

    def __post_init__(self) -> None:
        check_settings(self)
        if self.method == "paper" and self.reward == "gain":
            raise InputError("reward gain needs fitted weights, and so method full")
        if self.width % 4:
            raise InputError(f"width must be a multiple of 4, not {self.width}")

    @classmethod
    def for_dataset(cls, dataset: Dataset, effort: str = "standard", **overrides: Any) -> Self:
        """Budgets for the training facts' size and density. `overrides` sets any field."""
        train, factor = dataset.train, effort_factor(effort)
        # About 40 for demo, 60 for UMLS and 400 for FB15k-237.
        relations = len(np.unique(train[:, 1]))
        size = max(10.0, float(len(train) * relations) ** (1 / 3))
        scale = factor * size
        budgets: dict[str, Any] = {
            "max_walk_length": _walk_length(train),
            "walks": round(1000 * scale),
            "quality_labels": round(20 * scale),
            "pretrain_steps": round(40 * scale),
            # More fine-tuning narrows the model to a few rules, and ranking gets worse.
            "reinforce_steps": round(min(0.5 * scale, 60 * factor)),
            # The more relations, the fewer of the samples have support.
            "samples": round(700 * scale * max(1, size / 50) ** 0.5),
        }
        if overrides.get("method", cls.method) == "full":
            length = overrides.get("max_walk_length", budgets["max_walk_length"])
            candidates = round(factor**0.5 * size * min(200, 20 * relations**0.75))
            budgets |= {
                "max_variables": min(length + 2, cls.max_variables),
                "noise": "marginal",
                "kind_width": 32,
                "reward": "gain",
                "walks": 12 * candidates,
                "quality_labels": 0,
                "pretrain_steps": round(10 * scale),
                "tuning_steps": round(3 * scale),
                "candidates": candidates,
                "samples": round(1.5 * candidates),
                "rounds": 4 if factor > 1 else 2,
                "queries": round(factor * max(2000, 600_000 / size)),
            }
        return cls(**budgets | overrides)

    @property
    def training_stages(self) -> list[str]:
        """Those that may leave a checkpoint of the model, in order."""
        return ["pretrain", "reinforce", *(f"tune-{n}" for n in range(2, self.rounds + 1))]


def _walk_length(facts: np.ndarray) -> int:
    """From 3 to 5: a longer walk says little once the shorter ones reach every entity."""
    degree = np.unique(facts[:, [0, 2]], return_counts=True)[1].astype(float)
    branching = max(2.0, (degree**2).sum() / degree.sum())
    return int(np.clip(1 + np.log(len(degree)) // np.log(branching), 3, 5))
