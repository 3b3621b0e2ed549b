"""Two atoms may bind to one fact. It then counts once, or not at all if one of them is negated.

A search takes the atoms as independent. So a query is searched once for each *case* of which atoms
coincide, and the best bindings of all cases are then judged as they are.
"""

import logging
from collections.abc import Iterator
from itertools import combinations, islice, product
from typing import NamedTuple

import numpy as np

from reasoner.kg.data.arcs import arc_of
from reasoner.kg.data.graph import Graph
from reasoner.kg.prediction.answers import Answerers, judge
from reasoner.kg.prediction.ranked.bindings import Bindings
from reasoner.kg.prediction.ranked.query import Link, Query
from reasoner.kg.prediction.ranked.search import Search, are_known

_MAX_CASES = 16

Nodes = tuple[int, ...]  # for each node of a query, the one that stands for it in a case

_log = logging.getLogger(__name__)


class Found(NamedTuple):
    """The best N answers to a query of L links."""

    rows: Bindings
    factors: np.ndarray  # [L, N] the probability that a link holds
    known: np.ndarray  # [L, N] whether its fact is in the graph
    given: dict[Link, int]  # the end from which each link was followed
    is_exact: bool


def best_bindings(graph: Graph, answerers: Answerers, query: Query, top_k: int, beam: int) -> Found:
    cases = list(islice(_cases(query), _MAX_CASES + 1))
    searches = [Search(graph, answerers, case, beam) for case, _ in cases[:_MAX_CASES]]
    nothing = {node: np.zeros(0, int) for link in query.links for node in link.ends}
    parts = [Bindings(nothing, np.zeros(0), np.zeros(0, bool))]
    for search, (_, nodes) in zip(searches, cases, strict=False):
        rows = search.answers(top_k)
        parts.append(rows._replace(entities={n: rows.entities[nodes[n]] for n in nothing}))
    rows = Bindings.stacked(parts)
    judged = (_factors(graph, answerers, link, rows) for link in query.links)
    factors, known = map(np.array, zip(*judged, strict=True))
    rows = rows._replace(probabilities=np.where(_repeats(query, rows), 1, factors).prod(axis=0))
    rows = rows.with_node(-1, np.arange(rows.size)).best(query.asked.values(), apart=False)
    rows = rows.at(slice(top_k))
    places = rows.entities.pop(-1)

    is_whole = len(cases) <= _MAX_CASES and all(search.is_whole for search in searches)
    if rows.size < top_k and not is_whole:
        _log.warning("warning: the search was cut, so there may be more answers")
    is_exact = is_whole and not any(search.guesses for search in searches)
    given = searches[0].given if searches else {}
    return Found(rows, factors[:, places], known[:, places], given, is_exact)


def _factors(
    graph: Graph, answerers: Answerers, link: Link, rows: Bindings
) -> tuple[np.ndarray, np.ndarray]:
    """[N] the probability that a link holds, and whether its fact is known."""
    chances = (known := are_known(graph, link, rows)).astype(float)
    if link.relation is not None and not known.all():
        pairs = np.stack([rows.entities[end][~known] for end in link.ends], axis=1)
        verdicts = judge(answerers, link.relation, pairs)
        guesses = answerers(arc_of(link.relation)).guesses(verdicts.features)
        chances[~known] = guesses if verdicts.probabilities is None else verdicts.probabilities
    return 1 - chances if link.negated else chances, known


def _repeats(query: Query, rows: Bindings) -> np.ndarray:
    """[L, N] whether an earlier link says the same of the same fact."""
    found = np.zeros((len(query.links), rows.size), bool)
    for (_, first), (index, second) in combinations(enumerate(query.links), 2):
        if (first.relation, first.negated, first.test) == (
            second.relation,
            second.negated,
            second.test,
        ):
            ends = zip(first.ends, second.ends, strict=True)
            found[index] |= np.all([rows.entities[a] == rows.entities[b] for a, b in ends], axis=0)
    return found


def _cases(query: Query) -> Iterator[tuple[Query, Nodes]]:
    """The query itself comes first. Its links are sorted, so that their order does not matter."""
    links = [link for _, link in sorted(zip(map(str, query.goals), query.links, strict=True))]
    queue = [tuple(range(1 + max(node for link in links for node in link.ends)))]
    for nodes in queue:
        renamed = (each._replace(ends=(nodes[each.ends[0]], nodes[each.ends[1]])) for each in links)
        own = tuple(dict.fromkeys(renamed))
        differences, further = [], []
        for first, second in combinations(own, 2):
            if first.relation is None or first.relation != second.relation:
                continue
            if (merged := _merged(query, nodes, first, second)) is None:
                continue
            if first.negated != second.negated:
                differences.append(_differences(query, first, second))
            else:
                further.append(merged)
        if all(differences):  # Or an atom is its own negation, here and in any further case.
            queue += [merged for merged in dict.fromkeys(further) if merged not in queue]
        used = {node for link in own for node in link.ends}
        constants = {node: entity for node, entity in query.constants.items() if node in used}
        asked = {name: nodes[node] for name, node in query.asked.items()}
        for unequal in product(*differences):
            yield (
                query._replace(
                    links=(*own, *dict.fromkeys(unequal)), constants=constants, asked=asked
                ),
                nodes,
            )


def _merged(query: Query, nodes: Nodes, first: Link, second: Link) -> Nodes | None:
    """The case in which two links have the same ends; None if their constants differ."""
    for ends in zip(first.ends, second.ends, strict=True):
        low, high = sorted(nodes[end] for end in ends)  # Constants have the highest numbers.
        if query.constants.get(low, query.constants.get(high)) != query.constants.get(high):
            return None
        nodes = tuple(high if node == low else node for node in nodes)
    return nodes


def _differences(query: Query, first: Link, second: Link) -> list[Link]:
    """The inequalities, any of which gives two links different facts."""
    ends = zip(first.ends, second.ends, strict=True)
    unequal = ((a, b) for a, b in ends if a != b and not {a, b} <= query.constants.keys())
    return [Link(None, pair, negated=True) for pair in unequal]
