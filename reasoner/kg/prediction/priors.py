"""Evidence that no clause states. Each prior has a name, and a value for every candidate."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np

from reasoner.kg.data.arcs import given_variable, inverse
from reasoner.kg.data.graph import Graph
from reasoner.kg.data.space import is_first, packed
from reasoner.kg.grounding.blocks import Sparse
from reasoner.kg.grounding.hiding import Hidden
from reasoner.kg.grounding.proximity import walks
from reasoner.kg.rules.weighting import ROUTES


def candidate_priors(
    graph: Graph, arc: int, candidates: np.ndarray, hidden: Hidden | None = None
) -> dict[str, np.ndarray]:
    """[N] the priors that are about a candidate alone. `hidden` has a row for each candidate."""
    answer = 0 if hidden is None else candidates == hidden.targets
    anchor = 0 if hidden is None else candidates == hidden.sources
    counts = {
        "frequency": graph.adjacency(inverse(arc)).degree[candidates] - answer,
        "degree": graph.degrees[candidates] - answer - anchor,
    }
    logs = {name: np.log1p(count, dtype=np.float32) for name, count in counts.items()}
    return logs | {"isolated": (counts["degree"] == 0).astype(np.float32)}


def base_priors(graph: Graph, arc: int, weights: Mapping[str, float]) -> np.ndarray:
    """[E] the sum of the `candidate_priors`, each times its weight."""
    degree, isolated, frequency = (
        np.float32(weights.get(name, 0)) for name in ("degree", "isolated", "frequency")
    )
    scores, answers = graph.log_degrees * degree, graph.adjacency(inverse(arc)).degree
    scores[graph.isolated] += isolated
    scores[answers.space.ids] += frequency * np.log1p(answers.values, dtype=np.float32)
    return scores


def pair_priors(
    graph: Graph,
    arc: int,
    anchors: np.ndarray,
    names: Collection[str],
    hidden: Hidden | None = None,
) -> Iterator[tuple[str, Sparse]]:
    """Those of `names` that are about an anchor and a candidate, with a row for each anchor."""
    itself = Sparse.at(anchors.astype(np.int32), graph.num_entities)
    if "itself" in names:
        yield "itself", itself
    if "linked" in names or "linked_back" in names:
        rows, edges = graph.edges.leaving(anchors)
        arcs, ends = graph.edges.arcs(edges), graph.edges.ends.take(edges)
        # The fact in question is no link.
        is_other = (arcs != arc) & ((arcs != inverse(arc)) | (ends != anchors.take(rows)))
        for way, name in enumerate(("linked", "linked_back")):
            if name in names:
                own = np.flatnonzero(is_other & (given_variable(arcs ^ arc) == way))
                own = own[is_first(packed(rows.take(own), ends.take(own)))]
                cells = rows.take(own), ends.take(own), np.ones(len(own), np.float32)
                yield name, Sparse.of_cells(*cells, len(anchors), graph.num_entities)
    for name, trail in walks(graph, arc, anchors, ROUTES.keys() & set(names), hidden):
        yield name, trail[-1]
