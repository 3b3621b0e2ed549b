"""The training facts that are asked as queries, each hidden from its own row."""

from dataclasses import dataclass

import numpy as np

from reasoner.kg.data.arcs import X, Y, orient, relation_of
from reasoner.kg.data.graph import oriented
from reasoner.kg.grounding.hiding import NOTHING, Hidden
from reasoner.kg.mining.training_data import TrainingData

_HUB = 2**13  # facts of an anchor
_FEW = 8  # queries that are asked in any case


@dataclass(frozen=True)
class Queries:
    """Q queries of one arc. Weights are fitted to the first `fitted`; the rest validate."""

    anchors: np.ndarray  # [Q] int32
    answers: np.ndarray  # [Q] int32
    hidden: Hidden
    fitted: int
    shares: np.ndarray  # [Q] one over the anchor's answers, so that it counts once; 0 to validate

    def __len__(self) -> int:
        return len(self.anchors)

    @property
    def arc(self) -> int:
        return self.hidden.arc


def draw_queries(
    data: TrainingData, arc: int, number: int, validation: int, rng: np.random.Generator
) -> Queries:
    """At most `number` queries to fit and `validation` to validate, in random order.

    Without validation facts, a fifth of the training queries at most take their place.
    """
    dataset = data.dataset
    train = rng.permutation(data.examples(relation_of(arc))[:, orient(arc, X, Y)])
    # An answer with no other fact would give itself away: a missing fact's ends are in the graph.
    train = train[data.graph.degrees[train[:, 1]] > 1]
    if len(dataset.valid):
        train, valid = train[:number], rng.permutation(oriented(dataset.valid, arc))[:validation]
        train, valid = _with_fewer_hubs(data, train), _with_fewer_hubs(data, valid)
        pairs, hidden = np.r_[train, valid], np.r_[train, np.full_like(valid, NOTHING)]
    else:
        validation = min(validation, len(train) // 5)
        train = train[: number + validation]
        train, valid = (
            _with_fewer_hubs(data, p) for p in np.split(train, [len(train) - validation])
        )
        pairs = hidden = np.r_[train, valid]
    fitted = len(train)
    anchors, answers = np.ascontiguousarray(pairs.T)
    shares = np.zeros(len(pairs))
    shares[:fitted] = 1 / data.graph.adjacency(arc).degree[anchors[:fitted]]
    return Queries(anchors, answers, Hidden(arc, *np.ascontiguousarray(hidden.T)), fitted, shares)


def _with_fewer_hubs(data: TrainingData, pairs: np.ndarray) -> np.ndarray:
    """A query costs as much as its anchor has facts, so a hub's are kept in that proportion."""
    chances = np.minimum(_HUB / data.graph.degrees[pairs[:, 0]].clip(1), 1)
    chances[:_FEW] = 1
    return pairs[np.random.default_rng(0).random(len(pairs)) < chances]
