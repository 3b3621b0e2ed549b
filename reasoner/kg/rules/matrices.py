"""Rule bodies as S x S matrices of edge types (GRiD, Eq. 6), and back.

Slot 0 is X and slot 1 is Y. Cell (i, j) is 0 for no atom, or 1 + the arc that leads from i to j.
With inverse arcs, an atom fits on either side of the diagonal, so two can join one pair. A lone
atom goes above the diagonal.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reasoner.kg.data.arcs import X, Y, arc_of, given_variable, relation_of
from reasoner.kg.rules.rule import Rule, make_rule
from reasoner.runtime.parts import storable

NO_EDGE = 0


@storable
class Samples(NamedTuple):
    """N bodies, each for a relation. They need not be valid."""

    heads: np.ndarray  # [N] int32
    bodies: np.ndarray  # [N, S, S] int16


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
            matrix[i, j] = 1 + arc_of(relation, X if i == a else Y)
    return matrices


def by_relation(parts: Sequence[Samples], num_relations: int) -> list[np.ndarray]:
    """Each relation's [N, S, S]."""
    heads, bodies = map(np.concatenate, zip(*parts, strict=True))
    return [bodies[heads == relation] for relation in range(num_relations)]


def decode(relation: int, matrix: np.ndarray, max_atoms: int) -> Rule | None:
    """The rule that [S, S] stands for; None if it is not valid, or has too many atoms."""
    edges = [
        (j, relation_of(cell - 1), i) if given_variable(cell - 1) else (i, relation_of(cell - 1), j)
        for i, row in enumerate(matrix.tolist())
        for j, cell in enumerate(row)
        if cell and i != j
    ]
    return make_rule(relation, edges) if len(edges) <= max_atoms else None
