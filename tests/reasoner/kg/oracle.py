"""Random graphs and bodies, and grounding by trying every assignment."""

from collections import Counter
from itertools import product

import numpy as np
from hypothesis import strategies as st

from reasoner.kg.graph import Graph

ENTITIES, RELATIONS = 4, 3


def fact_sets():
    """Dense enough for long bodies to hold, and with self-loops."""
    everything = list(product(range(ENTITIES), range(RELATIONS), range(ENTITIES)))

    def draw(seed, density):
        rng = np.random.default_rng(seed)
        return frozenset(fact for fact in everything if rng.random() < density)

    return st.builds(draw, st.integers(0, 10**6), st.sampled_from([0.15, 0.4, 0.7]))


@st.composite
def bodies(draw, max_variables=6):
    """A random tree over the variables, and more atoms anywhere: cycles, parallels and loops."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    order = rng.permutation(draw(st.integers(2, max_variables))).tolist()
    links = [(v, order[rng.integers(i)]) for i, v in enumerate(order) if i]
    links += rng.choice(order, (draw(st.integers(0, 7)), 2)).tolist()
    ends = (rng.permutation(link).tolist() for link in links)
    return tuple({(a, int(rng.integers(RELATIONS)), b): None for a, b in ends})


def graph_of(facts, entities=ENTITIES, relations=RELATIONS):
    return Graph(np.array(sorted(facts), np.int32).reshape(-1, 3), entities, relations)


def groundings(facts, body, entities=ENTITIES):
    """The number of satisfying assignments for each pair (X, Y)."""
    variables = 1 + max(max(a, b) for a, _, b in body)
    return Counter(
        values[:2]
        for values in product(range(entities), repeat=variables)
        if all((values[a], relation, values[b]) in facts for a, relation, b in body)
    )
