"""The settings of finding and counting candidate rules."""

from dataclasses import dataclass

import numpy as np

from reasoner.kg.data.dataset import Dataset
from reasoner.kg.grounding.grounder import Budget
from reasoner.runtime.settings import Settings, scaled, setting


@dataclass(frozen=True, kw_only=True)
class CountSettings(Settings):
    seed: int = setting(0, "Seed of every random choice.", high=2**31 - 1)
    screen_rows: int = setting(256, "Subjects on which a new rule is first counted.", low=1)
    rule_work: float = setting(3e7, "Multiply-adds before counts become estimates.", low=1e5)
    rule_memory: float = setting(2.0**28, "Bytes of one intermediate result.", low=1e5)
    min_support: int = setting(2, "Held-out support that a rule needs.", low=1)

    @property
    def budget(self) -> Budget:
        return Budget(self.rule_work, self.rule_memory)

    @property
    def count_budget(self) -> Budget:
        return Budget(self.rule_work / 3, self.rule_memory)

    @property
    def screen_budget(self) -> Budget:
        return Budget(self.rule_work / 10, self.rule_memory)


@dataclass(frozen=True, kw_only=True)
class MiningSettings(CountSettings):
    max_variables: int = scaled("Variables in a body, X and Y included (S).", low=2, high=8)
    max_atoms: int = setting(7, "Atoms in a generated body.", low=1, high=12)
    max_walk_length: int = scaled("Atoms in a walk of the corpus.", low=1, high=7)
    walks: int = scaled("Closed walks sought for the corpus.", low=1)
    quality_labels: int = scaled("Corpus rules counted as targets for the quality head.")
    graph_like: bool = setting(True, "Use bodies that are not paths.")


@dataclass(frozen=True, kw_only=True)
class SearchSettings(MiningSettings):
    search: int = scaled("Rules grounded in the search for definitions.")
    search_rounds: int = setting(10, "Rounds of that search, at most.")
    guidance: bool = setting(True, "Let a few facts and false predictions guide that search.")

    @property
    def search_budget(self) -> Budget:
        return Budget(self.rule_work / 30, self.rule_memory)


def trained_relations(dataset: Dataset) -> int:
    """The number of relations that have a training fact."""
    return len(np.unique(dataset.train[:, 1]))


def graph_size(dataset: Dataset) -> float:
    """What budgets grow with: about 40 for demo, 60 for UMLS and 400 for FB15k-237."""
    return max(10.0, float(len(dataset.train) * trained_relations(dataset)) ** (1 / 3))
