"""Rule bodies as S x S matrices of edge types (GRiD, Eq. 6), and back.

Slot 0 is X and slot 1 is Y. Cell (i, j) is 0 for no atom, or 1 + the label that leads from i to j.
With inverse labels, an atom fits on either side of the diagonal, so two can join one pair. A lone
atom goes above the diagonal.
"""

from collections.abc import Sequence

import numpy as np

from reasoner.kg.rule import Rule, make_rule
from reasoner.storage import Arrays

NO_EDGE = 0


def num_edge_types(num_relations: int) -> int:
    """K: no edge, and each relation in both directions."""
    return 2 * num_relations + 1


def encode(rules: Sequence[Rule], size: int) -> np.ndarray:
    """[N, S, S] int16. A body has no loop, and at most two atoms on a pair of variables."""
    matrices = np.zeros((len(rules), size, size), np.int16)
    for matrix, rule in zip(matrices, rules, strict=True):
        for a, relation, b in rule.body:
            i, j = min(a, b), max(a, b)
            if matrix[i, j]:
                i, j = j, i
            if matrix[i, j] or i == j:
                raise ValueError(f"{rule} does not fit a matrix")
            matrix[i, j] = 1 + 2 * relation + (i != a)
    return matrices


def by_relation(parts: Sequence[Arrays], num_relations: int) -> list[np.ndarray]:
    """Each relation's [N, S, S], from parts that have `heads` and `bodies`."""
    heads, bodies = (np.concatenate([p[name] for p in parts]) for name in ("heads", "bodies"))
    return [bodies[heads == relation] for relation in range(num_relations)]


def decode(relation: int, matrix: np.ndarray, max_atoms: int) -> Rule | None:
    """The rule that [S, S] stands for; None if it is not valid, or has too many atoms."""
    edges = [
        (i, (cell - 1) >> 1, j) if cell & 1 else (j, (cell - 1) >> 1, i)
        for i, row in enumerate(matrix.tolist())
        for j, cell in enumerate(row)
        if cell and i != j
    ]
    return make_rule(relation, edges) if len(edges) <= max_atoms else None
