"""The entities that cannot stand at a relation's end, since they are of another type."""

import numpy as np

from reasoner.kg.constraints.mining.counted import MAX_SHARE, MIN_CASES, Counted
from reasoner.kg.data.arcs import inverse, relation_of

_STRAY = 0.01  # of a relation's ends, up to which a type's entities are taken for errors


def misfits(data: Counted, arc: int) -> np.ndarray:
    """[E] among the answers of an arc. An entity with facts but no known type fits anywhere."""
    ends = data.sources(inverse(arc))
    wanted, others = np.zeros((2, len(ends)), bool)
    if data.graph.sizes[relation_of(arc)] < MIN_CASES:
        return others
    for kind in data.types:
        group = wanted if kind.members[ends].mean() > _STRAY else others
        group |= kind.members
    others |= data.graph.degrees == 0
    return others & ~wanted & (wanted[ends].mean() >= 1 - MAX_SHARE)
