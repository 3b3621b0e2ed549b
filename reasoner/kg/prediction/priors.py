"""Evidence that no clause states. Each prior has a name, and a value for every candidate."""

import numpy as np
from scipy import sparse

from reasoner.kg.data.graph import Adjacency, Graph
from reasoner.kg.data.labels import given_variable, inverse
from reasoner.kg.grounding.hiding import Hidden
from reasoner.kg.rules.weighting import PRIORS


def prior_values(
    graph: Graph,
    label: int,
    anchors: np.ndarray,
    candidates: np.ndarray,
    hidden: Hidden | None = None,
) -> dict[str, np.ndarray]:
    """[N] values by name. `hidden`, if given, has the fact that leaves each anchor."""
    answer = np.zeros(len(anchors), bool) if hidden is None else candidates == hidden.targets
    itself = anchors == candidates
    anchor = itself & (hidden is not None and hidden.sources >= 0)
    forward, back = (_links(graph, label, way).weights(anchors, candidates) for way in (0, 1))
    own = graph.adjacency(label).weights(anchors, candidates)
    values = {
        "frequency": np.log1p(graph.adjacency(inverse(label)).degree[candidates] - answer),
        "degree": np.log1p(graph.degrees[candidates] - answer - anchor),
        "linked": forward > own,
        "linked_back": back > own * itself,
        "itself": itself,
    }
    return {name: value.astype(np.float32) for name, value in values.items()}


def add_priors(
    scores: np.ndarray, graph: Graph, label: int, anchors: np.ndarray, weights: dict[str, float]
) -> None:
    """Adds the weighted `prior_values` of every candidate to `scores`, [Q, E]."""
    weights = dict.fromkeys(PRIORS, 0.0) | weights
    general = weights["frequency"] * np.log1p(graph.adjacency(inverse(label)).degree)
    scores += (general + weights["degree"] * np.log1p(graph.degrees)).astype(np.float32)
    shape = (len(anchors), graph.num_entities)
    itself = sparse.csr_array((np.ones(len(anchors)), (np.arange(len(anchors)), anchors)), shape)
    own = graph.adjacency(label).matrix[anchors]
    forward, back = (_links(graph, label, way).matrix[anchors] for way in (0, 1))
    scores[(forward - own).nonzero()] += weights["linked"]
    scores[(back - own.multiply(itself)).nonzero()] += weights["linked_back"]
    scores[np.arange(len(anchors)), anchors] += weights["itself"]


def _links(graph: Graph, label: int, way: int) -> Adjacency:
    """From anchors to candidates: along the asked fact if `way` is 0, else against it."""
    return graph.links(backwards=given_variable(label) != way)
