"""A body's matrix as the model sees it: the C = S (S - 1) cells off the diagonal, row by row."""

import math

import numpy as np


def num_edge_types(num_relations: int) -> int:
    """K: no edge, and each relation in both directions."""
    return 2 * num_relations + 1


def to_cells(matrices: np.ndarray) -> np.ndarray:
    """[N, S, S] to [N, C]."""
    return matrices[:, ~np.eye(matrices.shape[1], dtype=bool)].astype(np.int32)


def to_matrices(cells: np.ndarray) -> np.ndarray:
    """[N, C] to [N, S, S]."""
    size = math.isqrt(cells.shape[1]) + 1
    matrices = np.zeros((len(cells), size, size), np.int16)
    matrices[:, ~np.eye(size, dtype=bool)] = cells
    return matrices
