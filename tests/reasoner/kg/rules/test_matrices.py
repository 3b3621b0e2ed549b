import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grid_jax.model.encoding import to_cells, to_matrices
from reasoner.kg.rules.matrices import decode, encode
from reasoner.kg.rules.rule import make_rule


@given(st.integers(0, 10**6), st.sampled_from([5, 6, 7]))
def test_a_rule_survives_its_matrix(seed, size):
    rng = np.random.default_rng(seed)
    cells = rng.integers(1, 7, (20, size * (size - 1))) * (
        rng.random((20, size * (size - 1))) < 0.2
    )
    np.testing.assert_array_equal(to_cells(to_matrices(cells)), cells)
    rules = list(filter(None, (decode(3, matrix, 12) for matrix in to_matrices(cells))))
    assert rules
    assert [decode(3, matrix, 12) for matrix in encode(rules, size)] == rules


def test_parallel_atoms_use_both_cells_and_a_lone_atom_the_upper():
    both = make_rule(2, [(0, 0, 1), (0, 1, 1)])
    backwards = make_rule(2, [(1, 1, 0)])
    assert encode([both, backwards], 2).tolist() == [[[0, 1], [4, 0]], [[0, 4], [0, 0]]]


@pytest.mark.parametrize(
    "matrix",
    [
        [[0, 0, 1], [0, 0, 0], [0, 0, 0]],  # Y is not reached
        [[0, 5, 0], [0, 0, 0], [0, 0, 0]],  # the head itself
        [[0, 1, 1], [3, 0, 1], [0, 0, 0]],  # too many atoms
    ],
)
def test_invalid_matrices(matrix):
    assert decode(2, np.array(matrix), max_atoms=3) is None
