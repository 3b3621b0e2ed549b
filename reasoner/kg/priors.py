"""Evidence that no clause states. Each prior has a name, and a value for every candidate."""

import numpy as np
from scipy import sparse

from reasoner.kg.graph import Adjacency, Graph
from reasoner.kg.hiding import Hidden

PRIORS = {
    "frequency": "log(1 + the facts of this relation with the candidate in this place)",
    "degree": "log(1 + all the candidate's facts)",
    "linked": "another fact leads from the head to the tail",
    "linked_back": "another fact leads from the tail to the head",
    "itself": "the head and the tail are the same entity",
}


def links(graph: Graph, backwards: bool = False) -> Adjacency:
    """The number of facts from each entity to each other, of any relation."""

    def build() -> Adjacency:
        ends = tuple(graph.facts[:, [2, 0] if backwards else [0, 2]].astype(np.int32).T)
        shape = (graph.num_entities, graph.num_entities)
        return Adjacency(sparse.csr_array((np.ones(len(ends[0]), np.float32), ends), shape))

    size = 8 * (int(graph.sizes.sum()) + graph.num_entities)
    return graph.cached(("links", backwards, graph.version), build, size)


def degrees(graph: Graph) -> np.ndarray:
    """[E] the facts of each entity. A self-loop counts twice."""

    def build() -> np.ndarray:
        return np.bincount(graph.facts[:, [0, 2]].ravel(), minlength=graph.num_entities)

    return graph.cached(("degrees", graph.version), build, 8 * graph.num_entities)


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
        "frequency": np.log1p(graph.adjacency(label ^ 1).degree[candidates] - answer),
        "degree": np.log1p(degrees(graph)[candidates] - answer - anchor),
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
    general = weights["frequency"] * np.log1p(graph.adjacency(label ^ 1).degree)
    scores += (general + weights["degree"] * np.log1p(degrees(graph))).astype(np.float32)
    shape = (len(anchors), graph.num_entities)
    itself = sparse.csr_array((np.ones(len(anchors)), (np.arange(len(anchors)), anchors)), shape)
    own = graph.adjacency(label).matrix[anchors]
    forward, back = (_links(graph, label, way).matrix[anchors] for way in (0, 1))
    scores[(forward - own).nonzero()] += weights["linked"]
    scores[(back - own.multiply(itself)).nonzero()] += weights["linked_back"]
    scores[np.arange(len(anchors)), anchors] += weights["itself"]


def _links(graph: Graph, label: int, way: int) -> Adjacency:
    """From anchors to candidates: along the asked fact if `way` is 0, else against it."""
    return links(graph, bool((label ^ way) & 1))
