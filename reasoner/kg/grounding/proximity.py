"""Walks over facts of any relation: evidence from further away than a rule reaches.

`WALKERS` set out from a query's anchor. At each step, those on an entity divide evenly among its
facts. Where they are fewer than the facts they stop, so a step costs at most `WALKERS`
multiplications, however large the graph and its hubs.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from reasoner.kg.data.adjacency import Adjacency
from reasoner.kg.data.arcs import orient, relation_of
from reasoner.kg.data.graph import Graph
from reasoner.kg.data.space import spans
from reasoner.kg.grounding.blocks import Sparse
from reasoner.kg.grounding.grounder import Grounder
from reasoner.kg.grounding.hiding import Hidden
from reasoner.kg.grounding.witness import Fact
from reasoner.kg.rules.weighting import ROUTES

WALKERS = 4096  # Stored weights are for this number.


def walks(
    graph: Graph, arc: int, anchors: np.ndarray, names: Iterable[str], hidden: Hidden | None
) -> Iterator[tuple[str, list[Sparse]]]:
    """For each named route, the walkers at its start and after each step; a row for each anchor."""
    start = Sparse.at(anchors.astype(np.int32), graph.num_entities)
    trail, before = [replace(start, counts=start.counts * WALKERS)], ""
    ends = [(hidden.sources, hidden.targets), (hidden.targets, hidden.sources)] if hidden else []
    answers = graph.adjacency(arc)
    for route, name in sorted((ROUTES[name], name) for name in names):
        while not route.startswith(before):
            before = before[:-1]
        trail = trail[: len(before) + 1]
        for letter in route[len(before) :]:
            if letter == "r":
                trail.append(_step(trail[-1], answers, ends[:1]))
            else:
                trail.append(_step(trail[-1], graph.edges.adjacency, ends))
        before = route
        yield name, trail


def main_path(
    grounder: Grounder, arc: int, anchor: int, name: str, end: int, hidden: Hidden | None = None
) -> list[Fact]:
    """One way of a route to `end`, traced back along the step that brought most walkers.

    A detour is cut, unless it is the whole way or has the step along the query's relation.
    """
    graph = grounder.graph
    ((_, trail),) = walks(graph, arc, np.array([anchor]), [name], hidden)
    lost = hidden.edges() if hidden else []
    entities, letters = [end], ""  # from the end backwards, and the steps between them
    for letter, block in zip(ROUTES[name][::-1], trail[-2::-1], strict=True):
        edges = graph.adjacency(arc) if letter == "r" else graph.edges.adjacency
        pairs, degrees = (block.entities, np.array(entities[-1])), edges.degree[block.entities]
        facts = edges.has(*pairs) * 1 if letter == "r" else graph.edges.between(*pairs)[1]
        for source, _, target in lost[: 1 if letter == "r" else 2]:
            degrees = degrees - (block.entities == source)
            facts = facts - (block.entities == source) * (entities[-1] == target)
        shares = block.counts / degrees.clip(1)
        source = int(block.entities[(facts * shares * (shares >= 1)).argmax()])
        entities, letters = [*entities, source], letters + letter
        protected = max(letters.find("r") + 1, int(anchor == end))  # steps that are never cut
        kept = entities.index(source, protected)
        entities, letters = entities[: kept + 1], letters[:kept]

    def fact(b: int, a: int, letter: str) -> Fact:
        joining = graph.edges.arcs(spans(*graph.edges.between(np.array([a]), np.array([b]))))
        arcs = (each for each in joining.tolist() if (a, each, b) not in lost)
        taken = arc if letter == "r" else next(arcs)
        head, tail = orient(taken, a, b)
        return head, relation_of(taken), tail

    backwards = list(map(fact, entities, entities[1:], letters))
    return list(dict.fromkeys(reversed(backwards)))  # A way there and back has each fact twice.


def _step(block: Sparse, edges: Adjacency, lost: list[tuple[np.ndarray, np.ndarray]]) -> Sparse:
    """Each of `lost` has, for every row, the start and the end of an edge that the row lacks."""
    if not block.size:
        return block
    degree = edges.degree.take(block.entities).astype(np.float32)
    for sources, _ in lost:
        degree -= block.entities == sources.repeat(block.row_sizes())
    shares = block.counts / np.maximum(degree, 1)
    block = block.recounted(shares * ((shares >= 1) & (degree > 0)))
    product = block.times(edges, block.fan_out(edges))
    for sources, targets in lost:
        if (amounts := block.picked(sources)).any():
            product = product.lessened(targets, amounts)
            # What rounding leaves of the walkers on a lost edge would give that edge away.
            product = product.recounted(product.counts * (product.counts > 0.5))
    return product
