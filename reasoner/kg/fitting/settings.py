"""The settings of the two ways to weigh rules."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

from reasoner.kg.data.dataset import Dataset
from reasoner.kg.mining.scores import SCORES
from reasoner.kg.mining.settings import CountSettings, MiningSettings, graph_size
from reasoner.kg.mining.training_data import TrainingData, links_are_rare
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.weighting import LINK_PRIORS, PRIORS, ROUTES
from reasoner.runtime.settings import effort_factor, scaled, setting


@dataclass(frozen=True, kw_only=True)
class FitSettings(CountSettings):
    queries: int = scaled("Facts of a relation that weights are fitted to.", low=1)
    rivals: int = scaled("Negative samples for each of those facts.", low=4)
    min_facts: int = setting(10, "Facts below which confidences stand in for weights.")
    min_gain: float = setting(1.5, "Nats of loss that a rule must save to join.")
    linked: bool = setting(True, "Learn whether other facts link the ends of a missing fact.")
    l1: float = setting(2.0, "Penalty on a weight's size, before validation.", low=1e-6)
    l2: float = setting(6.0, "Penalty on half its square, as a multiple of l1.", low=1e-6)
    constant_rules: float = scaled("Rules with constants for each fact, at most.")
    ridge: bool = setting(True, "Give each rule with a constant a ridge weight of its own.")
    types: bool = setting(True, "Weigh what kind of entity a candidate is.")
    proximity: bool = setting(True, "Weigh how near random walks find a candidate.")
    rulebook_size: int = setting(
        10, "Rules for each relation in the rulebook, at most.", low=1, high=100
    )

    def resolved(self, dataset: Dataset, effort: str = "standard") -> Self:
        """With a value for each setting that is None, to suit the training facts."""
        factor = effort_factor(effort)
        # Much of a quick run's cost is fixed, so it saves more on its queries.
        queries = factor * min(1, factor) ** 0.3 * max(2400, 400_000 / graph_size(dataset))
        return self.filled(
            queries=round(queries),
            rivals=round(40 * factor**0.35),
            constant_rules=0.6 * min(1, factor),
        )

    def training_data(
        self,
        dataset: Dataset,
        vetoes: Collection[Rule],
        heads: Collection[int] | None = None,
        suffix: str = "",
    ) -> TrainingData:
        unlinked_only = self.linked and links_are_rare(dataset)
        return TrainingData(dataset, unlinked_only, self.rule_memory, vetoes, heads, suffix)

    @property
    def priors(self) -> list[str]:
        general = [name for name in PRIORS if self.linked or name not in LINK_PRIORS]
        return [*general, *ROUTES] if self.proximity else general


@dataclass(frozen=True, kw_only=True)
class FusionSettings(MiningSettings):
    max_rules: int = setting(400, "Rules kept for a relation, at most.", low=1)
    score: str = setting(
        "auto", "Algorithm 1's Score; auto asks validation facts.", choices=("auto", *SCORES)
    )
    alpha: float = setting(0.1, "Fusion weight of graph-like rules (Algorithm 1).", high=1)
