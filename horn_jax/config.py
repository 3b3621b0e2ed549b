"""Every hyperparameter of the guide's training."""

from dataclasses import dataclass
from typing import Any, Self

from reasoner.prover.program import Program
from reasoner.runtime.settings import Settings, effort_factor, scaled, setting


@dataclass(frozen=True, kw_only=True)
class Config(Settings):
    """With the three switches off, training is the earlier method that the paper improves on."""

    seed: int = setting(0, "Seed of every random choice.", high=2**31 - 1)
    num_queries: int = setting(100, "Queries to train on, and as many again to test.", low=1)

    repeated_terms: bool = setting(True, "Make anchors repeat a term more often (section 4.1).")
    balanced_triplets: bool = setting(True, "Mix easy, medium and hard triplets (section 4.2).")
    hard_samples: bool = setting(True, "Retrain on the hardest half of the triplets (section 4.3).")

    triplets: int = scaled("Triplets to train the encoder on.", low=2)
    triplets_per_anchor: int = setting(20, "Triplets that share an anchor.", low=1)
    repeat_chance: float = setting(0.15, "Chance that an anchor's term repeats another.", high=1)
    num_variables: int = setting(10, "Variables that the encoder tells apart.", low=2, high=1000)
    embedding_size: int = setting(50, "Dimensions of an atom's embedding.", low=1)
    precision: str = setting(
        "float32", "Of the encoder's arithmetic.", choices=("float32", "bfloat16")
    )
    margin: float = setting(1.0, "Margin of the triplet loss.")
    epochs: int = setting(30, "Epochs of triplet training.", low=1)
    hard_interval: int = setting(10, "Epochs between choices of the hardest half.", low=1)
    batch_size: int = setting(256, "Triplets in a step.", low=1)
    learning_rate: float = setting(1e-3, "Learning rate of the encoder's dense layers.", high=1)
    table_learning_rate: float = setting(0.03, "Learning rate of its look-up table.", high=1)

    example_depth: int = setting(5, "Depth of the search for examples.", low=1, high=50)
    example_steps: int = setting(3000, "Steps of that search for each query.", low=1)
    scorer_steps: int = scaled("Steps of the scorer's training.", low=1)
    scorer_batch_size: int = setting(256, "Examples in a step.", low=1)
    scorer_learning_rate: float = setting(3e-3, "Peak learning rate of the scorer.", high=1)

    @classmethod
    def for_program(cls, program: Program, effort: str = "standard", **overrides: Any) -> Self:
        """`resolved` settings. `overrides` sets any field."""
        return cls(**overrides).resolved(program, effort)

    def resolved(self, program: Program, effort: str = "standard") -> Self:
        """With a value for each setting that is None: the paper's triplets for a program's size."""
        factor = effort_factor(effort)
        return self.filled(
            triplets=round(factor * (100_000 if len(program.clauses) <= 250 else 200_000)),
            scorer_steps=round(factor * 6000),
        )
