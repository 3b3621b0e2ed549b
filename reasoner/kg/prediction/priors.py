"""Evidence that no clause states. Each prior has a name, and a value for every candidate."""

from collections.abc import Collection, Iterator

import numpy as np

from reasoner.kg.data.arcs import given_variable, inverse
from reasoner.kg.data.graph import Graph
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
    for way, name in enumerate(("linked", "linked_back")):
        if name in names:
            links = graph.links(backwards=given_variable(arc) != way).matrix[anchors]
            asked = graph.adjacency(arc).matrix[anchors]  # The fact in question is no link.
            asked = asked.multiply(itself.matrix()) if way else asked
            yield name, Sparse.of((links - asked).sign())
    for name, trail in walks(graph, arc, anchors, ROUTES.keys() & set(names), hidden):
        yield name, trail[-1]
