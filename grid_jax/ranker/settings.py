"""The settings of the evidence network."""

from dataclasses import dataclass
from typing import Any

from reasoner.kg.data.dataset import Dataset
from reasoner.kg.fitting.settings import FitSettings
from reasoner.kg.rules.network import Window
from reasoner.runtime.settings import scaled, setting

_QUERIES = 200_000  # at the standard effort
_PASSES = 3


@dataclass(frozen=True, kw_only=True)
class RankerSettings(FitSettings):
    network: bool = scaled("Train the evidence network, as --effort=thorough does.")
    network_queries: int = scaled("Training queries that it gets evidence for, at most.", low=1)
    network_steps: int = scaled("Steps of its training.", low=1)
    network_batch_size: int = scaled("Queries in one of them.", low=1)
    network_learning_rate: float = setting(5e-3, "Its peak learning rate.", high=1)
    network_width: int = scaled("Width of its nodes.", low=1)
    network_layers: int = setting(4, "Its rounds of messages.", low=1)
    network_candidates: int = setting(32, "Best answers of a query that it ranks.", 2, 1000)
    network_edges: int = scaled("Facts that it sees of a query, at most.", low=1)
    network_rules: int = setting(5000, "Rules that it may suggest, to be weighed with the rest.")

    @property
    def window(self) -> Window:
        return Window(self.network_candidates, 2 * self.network_candidates, self.network_edges)

    def has_network(self, factor: float) -> bool:
        """At an effort's factor."""
        return factor > 1 if self.network is None else self.network

    def for_network(self, dataset: Dataset, factor: float) -> dict[str, Any]:
        """The values of its settings at an effort's factor."""
        queries = self.network_queries or min(round(factor * _QUERIES), 2 * len(dataset.train))
        batch = self.network_batch_size or round(32 * max(factor, 1) ** 0.5)
        density = len(dataset.train) / len(dataset.vocabulary.entities)
        return {
            "network": self.has_network(factor),
            "network_queries": queries,
            "network_steps": 1 + round(_PASSES * factor**0.25 * queries / batch),
            "network_batch_size": batch,
            "network_width": 8 * round(4 * max(factor, 1) ** 0.25),
            "network_edges": round(2 * self.network_candidates * min(max(density, 2), 3)),
        }
