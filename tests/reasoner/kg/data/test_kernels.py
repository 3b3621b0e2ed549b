import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from reasoner.kg.data import kernels

sizes = st.integers(1, 6)


@given(sizes, sizes, sizes, st.integers(0, 99))
def test_scipys_loops_do_what_its_matrices_do(rows, inner, width, seed):
    rng = np.random.default_rng(seed)
    left, right = (rng.integers(0, 3, shape) for shape in ((rows, inner), (inner, width)))
    parts = [(m.indptr, m.indices, m.data) for m in map(sparse.csr_array, (left, right))]
    found = kernels.product(*parts, width, rows * inner * width)
    assert (sparse.csr_array(found[::-1], (rows, width)).toarray() == left @ right).all()

    places = rng.integers(rows, size=inner)
    total, expected = left[:, :1].astype(np.float32).repeat(width, 1), left[:, :1].repeat(width, 1)
    kernels.add_rows(total, places.astype(np.int32), right.astype(np.float32))
    kernels.add_at(total[0], np.zeros(inner, int), right[:, 0])
    np.add.at(expected, places, right)
    expected[0, 0] += right[:, 0].sum()
    assert (total == expected).all()
