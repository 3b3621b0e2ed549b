import jax
import numpy as np

from grid_jax.model.constraints import redraw
from grid_jax.model.encoding import to_matrices


def can_meet(matrix, head, together):
    at = {0: [2 * head], 1: [2 * head + 1], 2: [], 3: []}
    for a, b in np.argwhere(matrix):
        at[a].append(matrix[a, b] - 1)
        at[b].append(matrix[a, b] - 1 ^ 1)
    return all(together[np.ix_(own, own)].all() for own in at.values() if own)


def test_all_atoms_can_meet_afterwards_and_a_sound_body_is_left_alone():
    rng = np.random.default_rng(0)
    together = rng.random((10, 10)) < 0.4
    together |= together.T | np.eye(10, dtype=bool)
    cells = rng.integers(1, 11, (300, 12)) * (rng.random((300, 12)) < 0.2)
    heads, logits = rng.integers(5, size=300), rng.normal(size=(300, 12, 11))

    after = np.asarray(jax.jit(redraw)(jax.random.key(0), cells, logits, heads, together))

    sound = [can_meet(m, h, together) for m, h in zip(to_matrices(cells), heads, strict=True)]
    assert 0.1 < np.mean(sound) < 0.9
    assert ((after == cells).all(axis=1) == sound).all()
    assert all(can_meet(m, h, together) for m, h in zip(to_matrices(after), heads, strict=True))
    assert np.count_nonzero(after) > 0.8 * np.count_nonzero(cells)
