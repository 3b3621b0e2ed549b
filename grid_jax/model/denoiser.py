"""The Graph Transformer that predicts a clean body from a noisy one (GRiD, section 4.1.3).

B: bodies, C: cells, S: variables, D: width.
"""

import chex
import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from reasoner.kg.data.arcs import X, Y, arc_of, inverse

_HEADS = 4
_CELL_WIDTH = 16


class Denoiser(nn.Module):
    num_relations: int
    num_types: int
    size: int
    width: int
    layers: int
    kind_width: int = 0

    @nn.compact
    def __call__(
        self, cells: jax.Array, time: jax.Array, heads: jax.Array
    ) -> tuple[jax.Array, jax.Array]:
        """Logits [B, C, K] and quality [B], from cells [B, C], time in (0, 1] and relations [B]."""
        chex.assert_shape(cells, (len(heads), self.size * (self.size - 1)))
        size, width = self.size, self.width
        source, target = np.nonzero(~np.eye(size, dtype=bool))
        unit = nn.initializers.normal(1.0)
        relation = nn.Embed(self.num_relations, width, embedding_init=unit)(heads)
        times = _sinusoids(time, width).astype(relation.dtype)
        condition = jnp.concatenate([times, relation], axis=-1)  # Eq. 7

        square = jnp.zeros((len(cells), size, size), cells.dtype).at[:, source, target].set(cells)
        edges = nn.Embed(self.num_types, _CELL_WIDTH, embedding_init=unit)(square)
        # Slots have meanings, so a node reads its row and its column in order.
        incident = jnp.concatenate([edges, edges.swapaxes(1, 2)], axis=-1)
        nodes = nn.Dense(width)(incident.reshape(len(cells), size, -1))
        nodes += self.param("slots", unit, (size, width))
        for _ in range(self.layers):
            nodes = _Layer()(nodes, incident, condition)
        nodes = _FiLM()(nodes, condition)

        as_source, as_target = jnp.split(nn.Dense(2 * width)(nodes), 2, axis=-1)
        pairs = as_source[:, :, None] + as_target[:, None]
        pairs += self.param("cells", unit, (size, size, width))
        logits = nn.Dense(self.num_types)(nn.relu(pairs)[:, source, target])
        if self.kind_width:
            logits += _Agreement(self.num_types, self.kind_width)(square, heads, condition)
        return logits, nn.Dense(1)(nodes.mean(axis=1))[:, 0]


class _Agreement(nn.Module):
    """Logits [B, C, K] for how well each arc suits the other atoms at a cell's two variables.

    An edge says what kind of entity it leaves. That holds in every cell and under every relation,
    so one table serves them all. The Transformer would have to learn it for each.
    """

    num_types: int
    width: int

    @nn.compact
    def __call__(self, square: jax.Array, heads: jax.Array, condition: jax.Array) -> jax.Array:
        source, target = np.nonzero(~np.eye(square.shape[1], dtype=bool))
        back = np.r_[0, 1 + inverse(np.arange(self.num_types - 1))]
        shape = (self.num_types, self.width)
        # Checkpoints store the two tables under these names.
        keys = self.param("says", nn.initializers.normal(0.3), shape).at[0].set(0)
        queries = self.param("needs", nn.initializers.normal(0.1), shape).at[0].set(0)
        at_source, at_target = keys[square], keys[back][square]  # [B, S, S, width]
        kinds = at_source.sum(axis=2) + at_target.sum(axis=1)
        kinds = kinds.at[:, :2].add(keys[1 + jnp.stack([arc_of(heads, X), arc_of(heads, Y)], 1)])
        others = [
            kinds[:, source] - at_source[:, source, target],
            kinds[:, target] - at_target[:, source, target],
        ]
        gate = 1 + nn.Dense(1, kernel_init=nn.initializers.zeros)(condition)[:, None]
        return (gate * jnp.concatenate(others, axis=-1)) @ jnp.c_[queries, queries[back]].T


class _Layer(nn.Module):
    """Attention between variables, biased by the edges that join them, and a feed-forward net."""

    @nn.compact
    def __call__(self, nodes: jax.Array, edges: jax.Array, condition: jax.Array) -> jax.Array:
        batch, size, width = nodes.shape
        projected = nn.Dense(3 * width)(_FiLM()(nodes, condition))
        query, key, value = jnp.split(projected.reshape(batch, size, _HEADS, -1), 3, axis=-1)
        bias = nn.Dense(_HEADS)(edges).transpose(0, 3, 1, 2)
        attended = nn.dot_product_attention(query, key, value, bias, force_fp32_for_softmax=True)
        nodes += nn.Dense(width)(attended.reshape(nodes.shape).astype(nodes.dtype))
        return nodes + nn.Dense(width)(nn.relu(nn.Dense(2 * width)(_FiLM()(nodes, condition))))


class _FiLM(nn.Module):
    """Eq. 11."""

    @nn.compact
    def __call__(self, nodes: jax.Array, condition: jax.Array) -> jax.Array:
        film = nn.Dense(2 * nodes.shape[-1], kernel_init=nn.initializers.normal(0.02))(condition)
        gain, shift = jnp.split(film[:, None], 2, axis=-1)
        return (1 + gain) * nn.LayerNorm(use_bias=False, use_scale=False)(nodes) + shift


def _sinusoids(time: jax.Array, width: int) -> jax.Array:
    angles = time[:, None] * jnp.geomspace(1, 100, width // 2)
    return jnp.concatenate([jnp.sin(angles), jnp.cos(angles)], axis=-1)
