"""Every hyperparameter, and how the budgets follow from a graph's size."""

import inspect
import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from grid_jax.model.settings import ModelSettings
from grid_jax.ranker.settings import RankerSettings
from grid_jax.training.settings import ReinforceSettings, TrainingSettings
from reasoner.errors import InputError
from reasoner.kg.data.dataset import Dataset
from reasoner.kg.fitting.settings import FitSettings, FusionSettings
from reasoner.kg.mining.settings import SearchSettings, graph_size, trained_relations
from reasoner.runtime import migration
from reasoner.runtime.settings import effort_factor, scaled, setting

_SEARCH = 160  # rules grounded, times the root of a graph's size
_MIN_SAMPLES = 240_000  # Under uniform noise, a good rule that is no path is one sample in 30,000.


@dataclass(frozen=True, kw_only=True)
class Config(ReinforceSettings, SearchSettings, RankerSettings, FusionSettings):
    """All groups of settings in one. Those that are None follow the method and the graph."""

    method: str = setting("full", "Which rules and weights to use.", choices=("full", "paper"))

    source: str = setting(
        "both", "Where candidates come from.", choices=("both", "walks", "edits", "generated")
    )
    rounds: int = scaled("Rounds of proposing and weighing rules.", low=1)
    candidates: int = scaled("Rules offered in a round, in all.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.network and self.method == "paper":
            raise InputError("the network needs method full")
        if self.width % 4:
            raise InputError(f"width must be a multiple of 4, not {self.width}")

    @classmethod
    def for_dataset(cls, dataset: Dataset, effort: str = "standard", **overrides: Any) -> Self:
        """`resolved` settings. `overrides` sets any field."""
        return cls(**overrides).resolved(dataset, effort)

    def resolved(self, dataset: Dataset, effort: str = "standard") -> Self:
        """With a value for each setting that is None, to suit the training facts."""
        factor = effort_factor(effort)
        config = super().resolved(dataset, effort).filled(max_walk_length=_walk_length(dataset))
        values = _for_full(config, dataset, factor) | config.for_network(dataset, factor)
        if self.method == "paper":
            values |= _for_paper(dataset, factor)
        return config.filled(**values)

    @property
    def uses_model(self) -> bool:
        """It is known before the config is resolved: beside walks, one round is never a default."""
        beside_walks = self.source == "both" and self.rounds != 1
        return self.method == "paper" or self.source == "generated" or beside_walks

    @property
    def training_stages(self) -> list[str]:
        """Those that may leave a checkpoint of the model, in order."""
        return ["pretrain", *migration.tuning_stages(self.rounds), "reinforce"]


def idle_settings(config: Config) -> dict[str, list[str]]:
    """The settings that have no effect beside the others, by the reason."""

    def own(*groups: type) -> list[str]:
        return [name for group in groups for name in inspect.get_annotations(group)]

    if config.method == "paper":
        rounds = ["source", "rounds", "candidates"]
        return {
            "under --method=paper": [*rounds, *own(SearchSettings, FitSettings, RankerSettings)]
        }
    idle = {"under --method=full": own(FusionSettings)}
    if not config.uses_model:
        groups = ModelSettings, TrainingSettings, ReinforceSettings
        idle["where no model is used"] = ["quality_labels", *own(*groups)]
    if config.source == "walks" or not config.graph_like:
        idle["where no definition is searched for"] = own(SearchSettings)
    if not config.network:
        idle["without --network"] = own(RankerSettings)[1:]
    if not config.constant_rules:
        idle["without --constant_rules"] = ["ridge"]
    if not config.quality_labels:
        idle["without --quality_labels"] = ["quality_weight"]
    return idle


def _for_full(config: Config, dataset: Dataset, factor: float) -> dict[str, Any]:
    size, relations, source = graph_size(dataset), trained_relations(dataset), config.source
    per_size = min(factor, factor**0.75) * min(370, 33 * relations**0.75)
    candidates = round(per_size * size ** (2 / 3))
    # Beside walks the model gets less time, and a step costs more with more relations.
    model = 1 if source == "generated" else 0.3 / (1 + relations / 120)
    return {
        "rounds": 4 if factor > 1 else 1 if factor < 1 and source == "walks" else 2,
        "candidates": candidates,
        "search": round(_SEARCH * factor * size**0.5),
        "max_variables": min(config.max_walk_length + 2, 6) if source == "walks" else 6,
        "walks": 12 * candidates,
        "quality_labels": 0,
        "noise": "marginal",
        "diffusion_steps": 4,
        "layers": 2 if source == "generated" else 1,  # Beside walks, compiling takes longest.
        "kind_width": 32,
        "pretrain_steps": round(10 * factor * size * model),
        "reinforce_steps": math.ceil(0.1 * factor * size * model),
        "samples": round(2 * candidates * model),
        "sample_batch_size": config.reinforce_batch_size,  # One shape is one compilation.
    }


def _for_paper(dataset: Dataset, factor: float) -> dict[str, Any]:
    size = graph_size(dataset)
    scale = factor * size
    # The more relations, the fewer of the samples have support.
    samples = round(700 * scale * max(1, size / 50) ** 0.5)
    return {
        "network": False,
        "max_variables": 6,
        "walks": round(1000 * scale),
        "quality_labels": round(20 * scale),
        "noise": "uniform",
        "diffusion_steps": 10,
        "layers": 2,
        "kind_width": 0,
        "pretrain_steps": round(40 * scale),
        # More fine-tuning narrows the model to a few rules, and ranking gets worse.
        "reinforce_steps": round(min(0.5 * scale, 60 * factor)),
        "samples": max(samples, _MIN_SAMPLES) if factor >= 1 else samples,
        "sample_batch_size": 256,
    }


def _walk_length(dataset: Dataset) -> int:
    """From 3 to 5: a longer walk says little once the shorter ones reach every entity."""
    degree = np.unique(dataset.train[:, [0, 2]], return_counts=True)[1].astype(float)
    branching = max(2.0, (degree**2).sum() / degree.sum())
    return int(np.clip(1 + np.log(len(degree)) // np.log(branching), 3, 5))
