"""Walks that close on a fact, and their topological augmentation (GRiD, Appendix G).

Each function handles a whole array of walks at once. Every edge exists in the graph, and none is
the fact that the walk explains, so each body holds for at least one fact with that fact hidden.
"""

from dataclasses import dataclass

import numpy as np

from reasoner.kg.data.arcs import Y, arc_of, inverse
from reasoner.kg.data.graph import Graph
from reasoner.kg.data.space import among

_TRIES = 12  # to find each shape around a walk


class Steps:
    """Random edges of a graph."""

    def __init__(self, graph: Graph) -> None:
        self._edges, self._fans = graph.edges, graph.fans

    def step(self, entities: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The arc and the far end of a random edge from each entity, which must have one.

        Each of an entity's arcs is equally likely, so its one birthplace is not lost among its
        hundred awards.
        """
        fans, own = self._fans, self._fans.by_entity
        chosen = among(lows := own.indptr[entities], own.indptr[entities + 1] - lows, rng)
        return own.indices[chosen], fans.ends[fans.random_edges(own.data[chosen], rng)]

    def between(self, a: np.ndarray, b: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The arc of a random edge from each a to its b, or -1."""
        firsts, sizes = self._edges.between(a, b)
        return np.where(sizes, self._edges.arcs(among(firsts, sizes, rng)), -1)


@dataclass(frozen=True)
class Walks:
    """N walks of L edges, each from the head of a fact of `relation` to its tail."""

    relation: int
    entities: np.ndarray  # [N, L + 1]
    arcs: np.ndarray  # [N, L]

    def __len__(self) -> int:
        return len(self.arcs)

    @property
    def slots(self) -> np.ndarray:
        """[L + 1] the variable of each entity."""
        return np.array([0, *range(2, self.arcs.shape[1] + 1), 1])

    def select(self, index: np.ndarray) -> "Walks":
        return Walks(self.relation, self.entities[index], self.arcs[index])

    def is_fact(self, a: np.ndarray, arcs: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Whether the edge beside each walk is the fact that the walk explains."""
        head, tail = self.entities[:, 0], self.entities[:, -1]
        forward = (arcs == arc_of(self.relation)) & (a == head) & (b == tail)
        return forward | ((arcs == arc_of(self.relation, Y)) & (a == tail) & (b == head))

    def matrices(self, size: int) -> np.ndarray:
        """[N, S, S] the chain bodies."""
        matrices = np.zeros((len(self), size, size), np.int16)
        matrices[:, self.slots[:-1], self.slots[1:]] = self.arcs + 1
        return matrices


def closed_walks(
    edges: Steps, relation: int, facts: np.ndarray, length: int, rng: np.random.Generator
) -> Walks:
    """Tries one walk for each of `facts`, [N, 2], and returns those that close.

    Walking from both ends and looking up the edge between them closes far more often than
    waiting for a walk from the head to land on the tail.
    """
    entities = np.empty((len(facts), length + 1), np.int64)
    arcs = np.empty((len(facts), length), np.int64)
    entities[:, [0, -1]] = facts
    gap = int(rng.integers(length))
    for hop in range(gap):
        arcs[:, hop], entities[:, hop + 1] = edges.step(entities[:, hop], rng)
    for hop in range(length - 1, gap, -1):
        back, entities[:, hop] = edges.step(entities[:, hop + 1], rng)
        arcs[:, hop] = inverse(back)
    arcs[:, gap] = edges.between(entities[:, gap], entities[:, gap + 1], rng)
    walks = Walks(relation, entities, arcs).select(arcs[:, gap] >= 0)

    sound = ~walks.is_fact(walks.entities[:, 0], walks.arcs[:, 0], walks.entities[:, 1])
    for inner in range(1, length):
        sound &= (walks.entities == walks.entities[:, inner, None]).sum(axis=1) == 1
    return walks.select(sound)


def augment(edges: Steps, walks: Walks, size: int, rng: np.random.Generator) -> np.ndarray:
    """[M, S, S] each walk with one more shape of Figure 2, of those that exist around it."""
    tries = np.repeat(np.arange(len(walks)), _TRIES)
    tried, augmented = walks.select(tries), walks.matrices(size)
    shapes_found = np.zeros(len(walks), int)
    for shape in (_branch, _edge_cycle, _node_cycle):
        matrices = tried.matrices(size)
        found = np.flatnonzero(shape(edges, tried, matrices, rng))
        owners, first = np.unique(tries[found], return_index=True)
        shapes_found[owners] += 1
        taken = rng.integers(shapes_found[owners]) == 0  # A reservoir of one.
        augmented[owners[taken]] = matrices[found[first[taken]]]
    return augmented[shapes_found > 0]


# Each of these tries once to add its shape to each walk's matrix, and says where it succeeded.


def _branch(
    edges: Steps, walks: Walks, matrices: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """An edge from an entity of the walk to one outside it, unlike the walk's own edges there."""
    index, spare = np.arange(len(walks)), len(walks.slots)
    if spare >= matrices.shape[1]:
        return np.zeros(len(walks), bool)
    at = rng.integers(spare, size=len(walks))
    arcs, ends = edges.step(walks.entities[index, at], rng)
    matrices[index, walks.slots[at], spare] = arcs + 1
    own = np.pad(walks.arcs, [(0, 0), (1, 1)], constant_values=-1)
    unlike = (arcs != inverse(own[index, at])) & (arcs != own[index, at + 1])
    return unlike & (walks.entities != ends[:, None]).all(axis=1)


def _edge_cycle(
    edges: Steps, walks: Walks, matrices: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """A second edge beside one of the walk's."""
    index = np.arange(len(walks))
    hop = rng.integers(walks.arcs.shape[1], size=len(walks))
    a, b = walks.entities[index, hop], walks.entities[index, hop + 1]
    arcs = edges.between(a, b, rng)
    matrices[index, walks.slots[hop + 1], walks.slots[hop]] = inverse(arcs) + 1
    return (arcs != walks.arcs[index, hop]) & ~walks.is_fact(a, arcs, b)


def _node_cycle(
    edges: Steps, walks: Walks, matrices: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """A second way between two entities of the walk: an edge, or two through a new entity."""
    index, spare = np.arange(len(walks)), len(walks.slots)
    has_room = spare < matrices.shape[1]
    i = rng.integers(spare, size=len(walks))
    j = (i + rng.integers(1, spare, size=len(walks))) % spare
    a, b = walks.entities[index, i], walks.entities[index, j]

    chord = edges.between(a, b, rng)
    found = (chord >= 0) & (abs(i - j) > 1) & ~walks.is_fact(a, chord, b)
    found &= rng.random(len(walks)) < (0.5 if has_room else 1)
    matrices[found, walks.slots[i[found]], walks.slots[j[found]]] = chord[found] + 1
    if has_room:
        first, middle = edges.step(a, rng)
        second = edges.between(middle, b, rng)
        detour = ~found & (second >= 0) & (walks.entities != middle[:, None]).all(axis=1)
        matrices[detour, walks.slots[i[detour]], spare] = first[detour] + 1
        matrices[detour, spare, walks.slots[j[detour]]] = second[detour] + 1
        found |= detour
    return found
