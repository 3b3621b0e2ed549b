"""What the graph says of every atom that could be added to a rule, all at once.

Each of 64 pairs for which the body holds is one bit. A variable's *domain* has, for each entity,
the pairs in whose groundings it may stand there.
"""

import numpy as np

from reasoner.kg.data.arcs import X, Y, arc_of, inverse, orient
from reasoner.kg.data.graph import Graph
from reasoner.kg.rules.rule import Body

BITS = 64

_BIT = np.uint64(1) << np.arange(BITS, dtype=np.uint64)


def domains(graph: Graph, body: Body, pairs: np.ndarray) -> np.ndarray:
    """[V, E] uint64, for at most 64 `pairs`. They are arc-consistent: exact, but for cycles."""
    size = 1 + max(max(a, b) for a, _, b in body)
    found = np.full((size, graph.num_entities), np.bitwise_or.reduce(_BIT[: len(pairs)]))
    found[[X, Y]] = 0
    for end in (X, Y):
        np.bitwise_or.at(found[end], pairs[:, end], _BIT[: len(pairs)])
    left = {atom: _possible(graph, atom, pairs) for atom in body}
    for atom in (*body, *body[::-1], *body):
        (a, _, b), (heads, tails) = atom, left[atom]
        both = found[a].take(heads) & found[b].take(tails)
        kept = np.flatnonzero(both)
        left[atom] = heads[kept], tails[kept]
        for variable, entities in zip((a, b), left[atom], strict=True):
            found[variable] = 0
            np.bitwise_or.at(found[variable], entities, both[kept])
    return found


def _possible(
    graph: Graph, atom: tuple[int, int, int], pairs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The heads and the tails of the facts that an atom may stand for."""
    for given, variable in ((X, atom[0]), (Y, atom[2])):
        if variable in (X, Y):
            starts = np.unique(pairs[:, variable])
            rows, ends = graph.adjacency(arc := arc_of(atom[1], given)).leaving(starts)
            return orient(arc, starts[rows], ends)
    heads, tails = graph.ends(arc_of(atom[1]))
    return heads, tails


def covers(graph: Graph, body: Body, pairs: np.ndarray) -> np.ndarray:
    """[N] false for those of at most 64 `pairs` for which the body cannot hold."""
    left = np.bitwise_and.reduce(np.bitwise_or.reduce(domains(graph, body, pairs), axis=1))
    return left & _BIT[: len(pairs)] > 0


def additions(facts: np.ndarray, num_relations: int, found: np.ndarray) -> np.ndarray:
    """[V, V + 1, 2 R] uint64 the pairs that are left if an edge of each arc joins two variables.

    The last variable is a new one. `facts` is [3, N]: heads, relations and tails.
    """
    size = len(found)
    table = np.zeros((size, size + 1, 2 * num_relations), np.uint64)
    for variable, domain in enumerate(found):
        for given, (starts, ends) in ((X, facts[::2]), (Y, facts[::-2])):
            kept = np.flatnonzero((domain != 0).take(starts))
            bits, ends, arcs = domain[starts[kept]], ends[kept], arc_of(facts[1, kept], given)
            firsts = np.flatnonzero(np.diff(arcs, prepend=-1))
            if not len(kept):
                continue
            table[variable, size, arcs[firsts]] = np.bitwise_or.reduceat(bits, firsts)
            for other in range(variable + 1, size):
                both = np.bitwise_or.reduceat(bits & found[other].take(ends), firsts)
                table[variable, other, arcs[firsts]] = both
                table[other, variable, inverse(arcs[firsts])] = both
    return table


def share(bits: np.ndarray, start: int, stop: int) -> np.ndarray:
    """Of the pairs from `start` to `stop`, those that `bits` has."""
    own = np.bitwise_or.reduce(_BIT[start:stop])
    return np.bitwise_count(bits & own) / max(stop - start, 1)
