"""Every hyperparameter, and how the budgets follow from a graph's size."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from grid_jax.scores import SCORES
from reasoner.errors import InputError
from reasoner.kg.dataset import Dataset
from reasoner.kg.grounding import Budget
from reasoner.settings import check_settings, effort_factor, setting


@dataclass(frozen=True, kw_only=True)
class Config:
    """The settings of a run. `for_dataset` fills in budgets that suit a graph."""

    method: str = setting("full", "Which rules and weights to use.", choices=("full", "paper"))
    seed: int = setting(0, "Seed of every random choice.", high=2**31 - 1)

    max_variables: int = setting(
        6, "Variables in a body, X and Y included (S).", low=2, high=8, scaled=True
    )
    max_atoms: int = setting(7, "Atoms in a generated body.", low=1, high=12)
    max_walk_length: int = setting(3, "Atoms in a walk of the corpus.", low=1, high=7, scaled=True)
    walks: int = setting(100_000, "Closed walks sought for the corpus.", low=1, scaled=True)
    quality_labels: int = setting(
        5000, "Corpus rules counted as targets for the quality head.", scaled=True
    )

    width: int = setting(64, "Width of the denoiser's nodes; a multiple of 4.", low=4)
    layers: int = setting(2, "Layers of the denoiser.", low=1)
    precision: str = setting(
        "float32", "Of the denoiser's arithmetic.", choices=("float32", "bfloat16")
    )
    kind_width: int = setting(0, "Width of what a label says of its variables.", scaled=True)
    diffusion_steps: int = setting(10, "Denoising steps (T).", low=1, high=1000)
    noise: str = setting(
        "uniform", "The forward process.", choices=("uniform", "marginal"), scaled=True
    )

    pretrain_steps: int = setting(2000, "Steps of pre-training.", scaled=True)
    batch_size: int = setting(128, "Bodies in a step of pre-training.", low=1)
    learning_rate: float = setting(6e-3, "Peak learning rate of pre-training.", high=1)
    edge_weight: float = setting(2.0, "Weight of an atom's cell, against an empty one.", low=0.01)
    quality_weight: float = setting(0.1, "Weight of the quality head's loss (Eq. 14).")

    reinforce_steps: int = setting(50, "Steps of REINFORCE.", scaled=True)
    reinforce_batch_size: int = setting(128, "Trajectories in a step of REINFORCE.", low=1)
    reinforce_learning_rate: float = setting(1e-4, "Learning rate of REINFORCE.", high=1)
    reward: str = setting(
        "geometric",
        "Eq. 15 or its terms' sum, by REINFORCE; or what a rule adds.",
        choices=("geometric", "sum", "gain"),
        scaled=True,
    )
    baseline_decay: float = setting(0.9, "Decay of each relation's moving baseline.", high=1)
    entropy_weight: float = setting(0.01, "Weight of the entropy bonus (Eq. 16).")

    samples: int = setting(50_000, "Bodies generated, over all relations.", low=1, scaled=True)
    sample_batch_size: int = setting(256, "Bodies generated at once.", low=1)

    screen_rows: int = setting(256, "Subjects on which a new rule is first counted.", low=1)
    rule_work: float = setting(3e7, "Multiply-adds before counts become estimates.", low=1e5)
    rule_memory: float = setting(2.0**28, "Bytes of one intermediate result.", low=1e5)
    min_support: int = setting(2, "Held-out support that a rule needs.", low=1)
    max_rules: int = setting(400, "Rules kept for a relation, at most.", low=1)
    score: str = setting(
        "auto", "Algorithm 1's Score; auto asks validation facts.", choices=("auto", *SCORES)
    )
    alpha: float = setting(0.1, "Fusion weight of graph-like rules (Algorithm 1).", high=1)

    source: str = setting(
        "both", "Where candidates come from.", choices=("both", "walks", "generated")
    )
    graph_like: bool = setting(True, "Use bodies that are not paths.")
    rounds: int = setting(2, "Rounds of proposing and weighing rules.", low=1, scaled=True)
    candidates: int = setting(10_000, "Rules offered in a round, in all.", low=1, scaled=True)
    tuning_steps: int = setting(200, "Steps on rewarded rules, in a round.", scaled=True)
    queries: int = setting(
        2000, "Facts of a relation that weights are fitted to.", low=1, scaled=True
    )
    rivals: int = setting(64, "Wrong answers drawn for each of those facts.", low=4)
    min_facts: int = setting(10, "Facts below which confidences stand in for weights.")
    min_gain: float = setting(1.5, "Nats of loss that a rule must save to join.")
    l1: float = setting(2.0, "Penalty on a weight's size, before validation.", low=1e-6)
    l2: float = setting(6.0, "Penalty on half its square, as a multiple of l1.", low=1e-6)
    constant_rules: float = setting(2.0, "Rules with constants for each fact, at most.")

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

    @property
    def budget(self) -> Budget:
        return Budget(self.rule_work, self.rule_memory)

    @property
    def count_budget(self) -> Budget:
        return Budget(self.rule_work / 3, self.rule_memory)

    @property
    def screen_budget(self) -> Budget:
        return Budget(self.rule_work / 10, self.rule_memory)


def _walk_length(facts: np.ndarray) -> int:
    """From 3 to 5: a longer walk says little once the shorter ones reach every entity."""
    degree = np.unique(facts[:, [0, 2]], return_counts=True)[1].astype(float)
    branching = max(2.0, (degree**2).sum() / degree.sum())
    return int(np.clip(1 + np.log(len(degree)) // np.log(branching), 3, 5))
