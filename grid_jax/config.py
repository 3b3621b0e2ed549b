"""Every hyperparameter, and how the budgets follow from a graph's size."""

import inspect
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from grid_jax.model.settings import ModelSettings
from grid_jax.training.settings import ReinforceSettings, TrainingSettings
from reasoner.errors import InputError
from reasoner.kg import older_runs
from reasoner.kg.data.dataset import Dataset
from reasoner.kg.fitting.settings import FitSettings, FusionSettings
from reasoner.kg.mining.settings import SearchSettings
from reasoner.runtime.settings import effort_factor, setting

_SEARCH = 160  # rules grounded, times the root of a graph's size
_MIN_SAMPLES = 240_000  # Under uniform noise, a good rule that is no path is one sample in 30,000.
_BY_METHOD: dict[str, dict[str, Any]] = {
    "full": {
        "diffusion_steps": 4,
        "noise": "marginal",
        "kind_width": 32,
        "quality_labels": 0,
    },
    "paper": {
        "diffusion_steps": 10,
        "noise": "uniform",
        "kind_width": 0,
        "quality_labels": 5000,
    },
}


@dataclass(frozen=True, kw_only=True)
class Config(ReinforceSettings, SearchSettings, FitSettings, FusionSettings):
    """All groups of settings in one. Those that are not given follow the method and the graph.

    Until `for_dataset` or `learn` has seen a graph, a budget that was not given has a placeholder.
    """

    method: str = setting("full", "Which rules and weights to use.", choices=("full", "paper"))

    source: str = setting(
        "both", "Where candidates come from.", choices=("both", "walks", "edits", "generated")
    )
    rounds: int = setting(2, "Rounds of proposing and weighing rules.", low=1, scaled=True)
    candidates: int = setting(10_000, "Rules offered in a round, in all.", scaled=True)

    def __post_init__(self, _placeholders: dict[str, Any] | None) -> None:
        super().__post_init__(_placeholders)
        if self.width % 4:
            raise InputError(f"width must be a multiple of 4, not {self.width}")

    def _defaults(self) -> Mapping[str, Any]:
        return _BY_METHOD[self.method]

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
        if factor >= 1:
            budgets["samples"] = max(budgets["samples"], _MIN_SAMPLES)
        if overrides.get("method", cls.method) == "full":
            length = overrides.get("max_walk_length", budgets["max_walk_length"])
            per_size = min(factor, factor**0.75) * min(370, 33 * relations**0.75)
            candidates = round(per_size * size ** (2 / 3))
            source = overrides.get("source", cls.source)
            # Beside walks the model gets less time, and a step costs more with more relations.
            model = 1 if source == "generated" else 0.3 / (1 + relations / 120)
            budgets |= {
                "max_variables": min(length + 2, 6) if source == "walks" else 6,
                "walks": 12 * candidates,
                "quality_labels": 0,
                "pretrain_steps": round(10 * scale * model),
                "reinforce_steps": math.ceil(0.1 * scale * model),
                "candidates": candidates,
                "search": round(_SEARCH * factor * size**0.5),
                "samples": round(2 * candidates * model),
                "rounds": 4 if factor > 1 else 1 if factor < 1 and source == "walks" else 2,
                # Much of a quick run's cost is fixed, so it saves more here.
                "queries": round(factor * min(1, factor) ** 0.3 * max(2400, 400_000 / size)),
                "rivals": round(40 * factor**0.35),
                "constant_rules": 0.6 * min(1, factor),
            }
        return cls(**asdict(cls(**budgets | overrides)))  # with no setting left open

    @property
    def uses_model(self) -> bool:
        beside_walks = self.source == "both" and self.rounds > 1
        return self.method == "paper" or self.source == "generated" or beside_walks

    @property
    def training_stages(self) -> list[str]:
        """Those that may leave a checkpoint of the model, in order."""
        return ["pretrain", *older_runs.tuning_stages(self.rounds), "reinforce"]


def idle_settings(config: Config) -> dict[str, list[str]]:
    """The settings that have no effect beside the others, by the reason."""

    def own(*groups: type) -> list[str]:
        return [name for group in groups for name in inspect.get_annotations(group)]

    if config.method == "paper":
        rounds = ["source", "rounds", "candidates"]
        return {"under --method=paper": [*rounds, *own(SearchSettings, FitSettings)]}
    idle = {"under --method=full": own(FusionSettings)}
    if not config.uses_model:
        groups = ModelSettings, TrainingSettings, ReinforceSettings
        idle["where no model is used"] = ["quality_labels", *own(*groups)]
    if config.source == "walks" or not config.graph_like:
        idle["where no definition is searched for"] = own(SearchSettings)
    if not config.constant_rules:
        idle["without --constant_rules"] = ["ridge"]
    if not config.quality_labels:
        idle["without --quality_labels"] = ["quality_weight"]
    return idle


def _walk_length(facts: np.ndarray) -> int:
    """From 3 to 5: a longer walk says little once the shorter ones reach every entity."""
    degree = np.unique(facts[:, [0, 2]], return_counts=True)[1].astype(float)
    branching = max(2.0, (degree**2).sum() / degree.sum())
    return int(np.clip(1 + np.log(len(degree)) // np.log(branching), 3, 5))
