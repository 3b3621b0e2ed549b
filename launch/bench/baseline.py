"""GRiD's Algorithm 1 as printed: one full chain of SciPy products for each rule."""

from collections.abc import Mapping
from functools import reduce
from operator import matmul

import numpy as np
from scipy import sparse

from reasoner.kg import Dataset
from reasoner.kg.data.arcs import arc_of
from reasoner.kg.data.graph import oriented
from reasoner.kg.grounding.plan import plan
from reasoner.kg.prediction.ranking import LAST
from reasoner.kg.rules.rule import Rule


def count(dataset: Dataset, rules: Mapping[Rule, float]) -> np.ndarray:
    """[rules, 2] support and body size."""
    matrices, counts = _matrices(dataset), []
    for rule in rules:
        body = _body(matrices, rule)
        counts.append((body.multiply(matrices[arc_of(rule.relation)]).nnz, body.nnz))
    return np.array(counts)


def rank(dataset: Dataset, rules: Mapping[Rule, float]) -> np.ndarray:
    """[queries, 2] the best and worst rank of each test query, arc by arc."""
    matrices, ranks = _matrices(dataset), []
    for relation in np.unique(dataset.test[:, 1]).tolist():
        tails, heads = (oriented(dataset.test, arc_of(relation, end)) for end in (0, 1))
        scores = np.zeros((2, len(tails), dataset.graph.num_entities), np.float32)
        for rule, weight in rules.items():
            if rule.relation == relation:
                body = _body(matrices, rule)
                scores[0][body[tails[:, 0]].nonzero()] += weight
                scores[1][body[:, heads[:, 0]].T.nonzero()] += weight
        rows = np.arange(len(tails))
        for end, (anchors, answers) in enumerate([tails.T, heads.T]):
            if not matrices[arc_of(relation)].diagonal().any():
                scores[end, rows, anchors] = LAST
            known = dataset.known.adjacency(arc_of(relation, end)).matrix[anchors].nonzero()
            own = scores[end, rows, answers, None]
            scores[end][known] = -np.inf
            ranks.append(1 + np.c_[(scores[end] > own).sum(1), (scores[end] >= own).sum(1)])
    return np.concatenate(ranks)


def _matrices(dataset: Dataset) -> list[sparse.csr_array]:
    graph = dataset.graph
    return [graph.adjacency(arc).matrix.astype(bool) for arc in range(2 * graph.num_relations)]


def _body(matrices: list[sparse.csr_array], rule: Rule) -> sparse.csr_array:
    return reduce(matmul, (matrices[step] for step in plan(rule) if isinstance(step, int)))
