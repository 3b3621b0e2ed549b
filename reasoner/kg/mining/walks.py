"""Walks that close on a fact, and their topological augmentation (GRiD, Appendix G).

Each function handles a whole array of walks at once. Every edge exists in the graph, and none is
the fact that the walk explains, so each body holds for at least one fact with that fact hidden.
"""

from dataclasses import dataclass

import numpy as np

from reasoner.kg.data.arcs import Y, arc_of, inverse
from reasoner.kg.data.graph import Graph

_TRIES = 12  # to find each shape around a walk


class Edges:
    """Every fact in both directions, sorted by its two ends."""

    def __init__(self, graph: Graph) -> None:
        facts = graph.facts.astype(np.int64)
        pairs, arcs = facts[:, [0, 2]], arc_of(facts[:, 1])
        sources, targets = pairs.T.ravel(), pairs[:, ::-1].T.ravel()
        keys = sources * graph.num_entities + targets
        order = np.argsort(keys, kind="stable")
        self._size = graph.num_entities
        self._targets = targets[order]
        self._arcs = np.concatenate([arcs, inverse(arcs)])[order]
        self._starts = sources[order].searchsorted(np.arange(self._size + 1))
        self._pairs, self._pair_starts, self._pair_sizes = np.unique(
            keys[order], return_index=True, return_counts=True
        )
        kinds = sources[order] * 2 * graph.num_relations + self._arcs
        _, kind, edges_of_kind = np.unique(kinds, return_inverse=True, return_counts=True)
        # Each arc of an entity takes up a length of 1, divided among its edges.
        self._lengths = np.concatenate([[0], (1 / edges_of_kind[kind]).cumsum()])

    def step(self, entities: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The arc and the far end of a random edge from each entity, which must have one.

        Each of an entity's arcs is equally likely, so its one birthplace is not lost among its
        hundred awards.
        """
        first, last = self._starts[entities], self._starts[entities + 1]
        point = rng.uniform(self._lengths[first], self._lengths[last])
        chosen = np.clip(self._lengths.searchsorted(point) - 1, first, last - 1)
        return self._arcs[chosen], self._targets[chosen]

    def between(self, a: np.ndarray, b: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The arc of a random edge from each a to its b, or -1."""
        keys = a * self._size + b
        pair = np.minimum(self._pairs.searchsorted(keys), len(self._pairs) - 1)
        chosen = self._pair_starts[pair] + rng.integers(self._pair_sizes[pair])
        return np.where(self._pairs[pair] == keys, self._arcs[chosen], -1)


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
    edges: Edges, relation: int, facts: np.ndarray, length: int, rng: np.random.Generator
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


def augment(edges: Edges, walks: Walks, size: int, rng: np.random.Generator) -> np.ndarray:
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
    edges: Edges, walks: Walks, matrices: np.ndarray, rng: np.random.Generator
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
    edges: Edges, walks: Walks, matrices: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """A second edge beside one of the walk's."""
    index = np.arange(len(walks))
    hop = rng.integers(walks.arcs.shape[1], size=len(walks))
    a, b = walks.entities[index, hop], walks.entities[index, hop + 1]
    arcs = edges.between(a, b, rng)
    matrices[index, walks.slots[hop + 1], walks.slots[hop]] = inverse(arcs) + 1
    return (arcs != walks.arcs[index, hop]) & ~walks.is_fact(a, arcs, b)


def _node_cycle(
    edges: Edges, walks: Walks, matrices: np.ndarray, rng: np.random.Generator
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
