"""What a learner may see, with what each worker derives from it once."""

from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np

from reasoner.errors import InputError
from reasoner.kg.data.dataset import Dataset
from reasoner.kg.data.graph import Graph
from reasoner.kg.grounding.grounder import Budget, Grounder
from reasoner.kg.rules.containment import Vetoes
from reasoner.kg.rules.rule import Rule

_RARE_LINKS = 0.1  # of the share that training facts lead one to expect
_SAMPLE = 300_000  # training facts that give that share
_EXPECTED_LINKS = 20  # validation facts, before their absence is believed


class TrainingData:
    """With `unlinked_only`, rules should explain only facts whose ends no other fact links.

    Only `heads`, by default all relations, have facts to explain. `suffix` ends the stages' names.
    """

    def __init__(
        self,
        dataset: Dataset,
        unlinked_only: bool = False,
        memory: float = Budget.memory,
        vetoes: Collection[Rule] = (),
        heads: Collection[int] | None = None,
        suffix: str = "",
    ) -> None:
        self.dataset, self._unlinked_only = dataset.for_learning().anonymous(), unlinked_only
        self.graph = self.dataset.graph
        self.grounder = Grounder(self.graph, memory)
        self.vetoes = Vetoes(vetoes, dataset.vocabulary.anonymous())
        self.heads = [r for r in range(self.graph.num_relations) if heads is None or r in heads]
        if heads is not None and not self.graph.sizes[self.heads].any():
            raise InputError("no relation that was asked for has a training fact")
        self._is_unlinked: dict[int, np.ndarray] = {}
        self._heads = set(self.heads)
        self._options, self._suffix = (unlinked_only, memory, vetoes, heads), suffix

    def __getstate__(self) -> dict[str, Any]:
        """Workers share what they would all derive."""
        _ = self.sizes, self.graph.fans.by_entity, self.grounder.types.common
        return vars(self)

    def with_all_facts(self, dataset: Dataset) -> "TrainingData":
        """The same, with the facts that were held out of `dataset` as training facts too."""
        return TrainingData(dataset.shown, *self._options, self._suffix + "-all")

    def stage(self, name: str) -> str:
        """The name under which a stage is shown and stored."""
        return name + self._suffix

    def examples(self, relation: int) -> np.ndarray:
        """[N, 2] the relation's training facts that rules should explain."""
        pairs = self.graph.pairs(relation)[: None if relation in self._heads else 0]
        if self._unlinked_only and relation not in self._is_unlinked:
            self._is_unlinked[relation] = _other_links(self.graph, pairs, 1) == 0
        is_unlinked = self._is_unlinked.get(relation)
        return pairs[is_unlinked] if is_unlinked is not None and is_unlinked.any() else pairs

    @cached_property
    def sizes(self) -> np.ndarray:
        """[R] the number of examples."""
        return np.array([len(self.examples(r)) for r in range(self.graph.num_relations)])

    @property
    def shares(self) -> np.ndarray:
        """[R] each relation's part of a budget: more for a large one, but not in proportion."""
        return np.sqrt(self.sizes) / np.sqrt(self.sizes).sum()

    @cached_property
    def columns(self) -> np.ndarray:
        """[3, N] the heads, relations and tails of the facts, by relation."""
        return np.ascontiguousarray(self.graph.facts.T)

    @cached_property
    def arcs_together(self) -> np.ndarray:
        """[2 R, 2 R] whether two arcs leave one entity."""
        return self.graph.fans.together.astype(bool).toarray()


def links_are_rare(dataset: Dataset) -> bool:
    """Whether a missing fact is almost never between entities that another fact links.

    Training facts between such entities would then teach the wrong lesson.
    """
    graph, sample = (
        dataset.for_learning().graph,
        dataset.train[:: 1 + len(dataset.train) // _SAMPLE],
    )
    expected = len(dataset.valid) * (_other_links(graph, sample[:, [0, 2]], 1) > 0).mean()
    found = (_other_links(graph, dataset.valid[:, [0, 2]], 0) > 0).sum()
    return bool(expected >= _EXPECTED_LINKS and found < _RARE_LINKS * expected)


def _other_links(graph: Graph, pairs: np.ndarray, own: int) -> np.ndarray:
    heads, tails = pairs.T
    return graph.edges.between(heads, tails)[1] // (1 + (heads == tails)) - own
