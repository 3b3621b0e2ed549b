"""Decoding that the graph constrains: the atoms at a variable must be able to meet in an entity.

B: bodies, C: cells, S: variables, L: arcs.
"""

import math

import chex
import jax
import jax.numpy as jnp
import numpy as np

from reasoner.kg.data.arcs import X, Y, arc_of, inverse


def redraw(
    key: jax.Array, cells: jax.Array, logits: jax.Array, heads: jax.Array, together: jax.Array
) -> jax.Array:
    """[B, C] `cells`, in which an atom that cannot meet the head or an earlier one is drawn again.

    `together`, [L, L], says whether two arcs leave one entity. An atom that no arc can
    replace is removed.
    """
    chex.assert_shape(logits, (*cells.shape, len(together) + 1))
    size = math.isqrt(cells.shape[1]) + 1
    back = inverse(np.arange(len(together)))
    allowed = jnp.ones((size, len(cells), len(together)), bool)
    allowed = allowed.at[:2].set(together[jnp.stack([arc_of(heads, X), arc_of(heads, Y)])])

    def step(allowed: jax.Array, cell: tuple[jax.Array, ...]) -> tuple[jax.Array, jax.Array]:
        source, target, drawn, own, uniform = cell
        fits = allowed[source] & allowed[target][:, back]
        totals = (jax.nn.softmax(own) + 1e-12) * fits
        totals = totals.cumsum(axis=1)
        other = (totals < (1 - uniform[:, None]) * totals[:, -1:]).sum(axis=1)
        arc = jnp.where(fits[jnp.arange(len(fits)), drawn - 1], drawn - 1, other)
        is_atom = ((drawn > 0) & fits.any(axis=1))[:, None]
        allowed = allowed.at[source].min(together[arc] | ~is_atom)
        allowed = allowed.at[target].min(together[inverse(arc)] | ~is_atom)
        return allowed, (arc + 1) * is_atom[:, 0]

    sources, targets = np.nonzero(~np.eye(size, dtype=bool))
    uniform = jax.random.uniform(key, cells.T.shape)
    each = jnp.array(sources), jnp.array(targets), cells.T, logits[..., 1:].swapaxes(0, 1), uniform
    return jax.lax.scan(step, allowed, each)[1].T
