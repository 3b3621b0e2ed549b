"""SciPy's compiled loops, called on bare arrays. Sums are float32.

Its matrices check their arrays, count a product's entries first and add into new zeros, which
takes longer than most of the loops themselves. No bound is checked here.
"""

import numpy as np
from scipy.sparse._sparsetools import csc_matvecs, csr_matmat, csr_todense

Rows = tuple[np.ndarray, np.ndarray, np.ndarray]  # where each starts, the columns, their numbers


def product(left: Rows, right: Rows, width: int, most: int) -> Rows:
    """Of compressed rows. It has `width` columns, and no more than the `most` entries."""
    size, left, right = len(left[0]) - 1, _typed(*left), _typed(*right)
    most = min(most, size * width)
    starts, columns = np.empty(size + 1, np.int32), np.empty(most, np.int32)
    csr_matmat(size, width, *left, *right, starts, columns, sums := np.empty(most, np.float32))
    for each in (columns, sums):
        each.resize(starts[-1], refcheck=False)
    return starts, columns, sums


def _typed(starts: np.ndarray, columns: np.ndarray, numbers: np.ndarray) -> Rows:
    places = np.asarray(starts, np.int32), np.asarray(columns, np.int32)
    return *places, np.asarray(numbers, np.float32)


def add_at(total: np.ndarray, places: np.ndarray, amounts: np.ndarray) -> None:
    """As `np.add.at`."""
    places, amounts = np.asarray(places, np.int32), np.asarray(amounts, np.float32)
    csr_todense(1, len(total), np.array([0, len(places)], np.int32), places, amounts, total)


def add_rows(total: np.ndarray, places: np.ndarray, rows: np.ndarray) -> None:
    """As `total[places] += rows`."""
    selection = np.arange(len(rows) + 1, dtype=np.int32), places, np.ones(len(rows), np.float32)
    csc_matvecs(len(total), *rows.shape, *selection, rows.ravel(), total.ravel())
