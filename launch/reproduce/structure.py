"""Indicators of a graph's structure. GRiD's Table 7 names them, and does not define them."""

import numpy as np
from scipy import sparse

from reasoner.kg.data.arcs import arc_of
from reasoner.kg.data.graph import Graph

DEFINITIONS = (
    "Branching is the mean number of distinct relations at an entity, each direction counted"
    " apart. Gini is of the relations' sizes. NPMI is the mean normalised pointwise mutual"
    " information of two relations at an entity, over the pairs that ever meet at one. N-to-N is"
    " the share of relations with at least 1.5 tails a head and 1.5 heads a tail."
)


def indicators(graph: Graph) -> dict[str, float]:
    """As `DEFINITIONS` says."""
    relations = np.flatnonzero(graph.sizes).tolist()
    sizes = graph.sizes[relations]
    heads, tails = (
        sparse.csr_array(
            np.stack([graph.adjacency(arc_of(r, end)).degree.dense() > 0 for r in relations])
        )
        for end in (0, 1)
    )
    meets = (heads + tails).astype(float)
    entities = np.count_nonzero(meets.sum(axis=0))
    joint = (meets @ meets.T).toarray() / entities
    a, b = np.nonzero(np.triu(joint, 1))
    information = np.log(joint[a, b] / (joint[a, a] * joint[b, b]))
    # Two relations that every entity has are together wherever they can be.
    npmi = np.divide(information, -np.log(joint[a, b]), np.ones(len(a)), where=joint[a, b] < 1)
    many = sizes >= 1.5 * np.maximum(heads.sum(axis=1), tails.sum(axis=1))
    return {
        "Branching": float((heads.nnz + tails.nnz) / entities),
        "Gini": float(abs(sizes[:, None] - sizes).mean() / (2 * sizes.mean())),
        "NPMI": float(npmi.mean()) if len(npmi) else 0.0,
        "N-to-N": float(many.mean()),
    }
