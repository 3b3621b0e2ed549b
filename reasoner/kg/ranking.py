"""Scores candidates and ranks the true answers among them (GRiD, Algorithm 1)."""

from collections.abc import Iterator, Sequence

import numpy as np

from reasoner.kg.graph import Graph
from reasoner.kg.grounding import Budget, sweep
from reasoner.kg.plan import plan
from reasoner.kg.rule import Rule

_MAX_CELLS = 2**23  # scores held at once, whatever the size of the graph
_BUDGET = Budget()


def rank(
    graph: Graph,
    known: Graph,
    label: int,
    queries: np.ndarray,
    rules: Sequence[Rule],
    weights: np.ndarray,
) -> np.ndarray:
    """Filtered ranks under each of W weightings, for which the rules are grounded only once.

    Args:
        graph: The facts on which rules are grounded.
        known: The facts that do not count as rivals. It includes the queries.
        label: The relation and the direction that is asked.
        queries: [N, 2] the given entity and the true answer.
        weights: [W, rules] what each rule adds to a candidate for which it fires.

    Returns:
        [W, N, 2] the best and the worst rank among the candidates tied with the answer.
    """
    ranks = np.zeros((len(weights), len(queries), 2), np.int64)
    anchors, anchor_of = np.unique(queries[:, 0], return_inverse=True)
    for rows in _runs(len(anchors), graph.num_entities * len(weights)):
        asked = np.flatnonzero((anchor_of >= rows.start) & (anchor_of < rows.stop))
        filtered = known.adjacency(label).matrix[anchors[rows]].nonzero()
        for index, scores in enumerate(_scores(graph, label, anchors[rows], rules, weights)):
            ranks[index, asked] = _places(
                scores.T.copy(), anchor_of[asked] - rows.start, queries[asked, 1], filtered
            )
    return ranks


def _runs(length: int, width: int) -> Iterator[slice]:
    size = max(1, _MAX_CELLS // width)
    return (slice(start, min(start + size, length)) for start in range(0, length, size))


def _scores(
    graph: Graph, label: int, anchors: np.ndarray, rules: Sequence[Rule], weights: np.ndarray
) -> np.ndarray:
    """[W, E, Q] the summed weights of the rules that fire."""
    scores = np.zeros((len(weights), graph.num_entities, len(anchors)), np.float32)
    for rule, rule_weights in zip(rules, weights.T, strict=True):
        for rows, block, _ in sweep(graph, plan(rule.body, label & 1), anchors, _BUDGET):
            if block is not None and block.size:
                for index in np.flatnonzero(rule_weights):
                    block.add_to(scores[index, :, rows], rule_weights[index])
    if not graph.adjacency(label).matrix.diagonal().any():
        # Plain Datalog makes everyone their own sibling; no training fact does.
        scores[:, anchors, np.arange(len(anchors))] = -1
    return scores


def _places(
    scores: np.ndarray, rows: np.ndarray, answers: np.ndarray, filtered: tuple[np.ndarray, ...]
) -> np.ndarray:
    """[N, 2] the best and worst rank of each answer in its row of `scores`, [Q, E]."""
    own = scores[rows, answers]
    scores[filtered] = -np.inf
    places = np.ones((len(rows), 2), np.int64)
    for index, (row, score) in enumerate(zip(rows, own, strict=True)):
        places[index] += (
            np.count_nonzero(scores[row] > score),
            np.count_nonzero(scores[row] >= score),
        )
    return places
