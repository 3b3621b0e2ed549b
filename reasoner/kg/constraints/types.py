"""The entities that cannot stand at a relation's end, since they are of another type."""

import numpy as np

from reasoner.kg.constraints.mining.counted import MAX_SHARE, MIN_CASES, Counted
from reasoner.kg.data.arcs import inverse, relation_of

_STRAY = 0.01  # of a relation's ends, up to which a type's entities are taken for errors


def misfits(data: Counted, arc: int) -> np.ndarray:
    """[E] among the answers of an arc. An entity with facts but no known type fits anywhere."""
    ends, graph = data.sources(inverse(arc)), data.graph
    wanted = np.zeros(graph.num_entities, bool)
    if graph.sizes[relation_of(arc)] < MIN_CASES:
        return wanted
    for place in np.flatnonzero(data.by_type(ends) / len(ends) > _STRAY).tolist():
        wanted[data.types[place].members.ids] = True
    if wanted[ends].mean() < 1 - MAX_SHARE:
        return np.zeros_like(wanted)
    others = data.is_typed & ~wanted
    others[graph.isolated] = True
    return others
