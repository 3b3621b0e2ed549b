"""The training facts that are asked as queries, each hidden from its own row."""

from dataclasses import dataclass

import numpy as np

from reasoner.kg.dataset import Dataset
from reasoner.kg.graph import Graph, oriented
from reasoner.kg.hiding import NOTHING, Hidden
from reasoner.kg.priors import degrees, links

_RARE_LINKS = 0.1  # of the share that training facts lead one to expect
_EXPECTED_LINKS = 20  # validation facts, before their absence is believed


@dataclass(frozen=True)
class Queries:
    """Q queries of one label. Weights are fitted to the first `fitted`; the rest validate."""

    anchors: np.ndarray  # [Q] int32
    answers: np.ndarray  # [Q] int32
    hidden: Hidden
    fitted: int

    def __len__(self) -> int:
        return len(self.anchors)

    @property
    def label(self) -> int:
        return self.hidden.label


def typical_facts(dataset: Dataset, relation: int) -> np.ndarray:
    """[N, 2] the relation's training facts that resemble missing ones.

    In some graphs a missing fact is almost never between entities that another fact links. Then
    such training facts would teach the wrong lesson.
    """
    graph = dataset.graph
    pairs = graph.pairs(relation)
    if graph.cached("links are rare", lambda: _links_are_rare(dataset), 0):
        unlinked = pairs[_other_links(graph, pairs, 1) == 0]
        return unlinked if len(unlinked) else pairs
    return pairs


def _links_are_rare(dataset: Dataset) -> bool:
    graph = dataset.graph
    expected = len(dataset.valid) * (_other_links(graph, dataset.train[:, [0, 2]], 1) > 0).mean()
    found = (_other_links(graph, dataset.valid[:, [0, 2]], 0) > 0).sum()
    return expected >= _EXPECTED_LINKS and found < _RARE_LINKS * expected


def _other_links(graph: Graph, pairs: np.ndarray, own: int) -> np.ndarray:
    heads, tails = pairs.T
    back = links(graph).weights(tails, heads) * (heads != tails)
    return links(graph).weights(heads, tails) + back - own


def draw_queries(
    dataset: Dataset, label: int, number: int, validation: int, rng: np.random.Generator
) -> Queries:
    """At most `number` queries to fit and `validation` to validate, in random order.

    Without validation facts, a fifth of the training queries at most take their place.
    """
    relation, ends = label >> 1, [label & 1, 1 - (label & 1)]
    degree = degrees(dataset.graph)
    train = rng.permutation(typical_facts(dataset, relation)[:, ends])
    # An answer with no other fact would be the only candidate without facts, and give itself away.
    train = train[degree[train[:, 1]] > 1]
    if len(dataset.valid):
        train, valid = train[:number], rng.permutation(oriented(dataset.valid, label))[:validation]
        pairs, hidden = np.r_[train, valid], np.r_[train, np.full_like(valid, NOTHING)]
        fitted = len(train)
    else:
        validation = min(validation, len(train) // 5)
        pairs = hidden = train[: number + validation]
        fitted = len(pairs) - validation
    anchors, answers = np.ascontiguousarray(pairs.T)
    return Queries(anchors, answers, Hidden(label, *np.ascontiguousarray(hidden.T)), fitted)
