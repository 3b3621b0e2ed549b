"""A graph network over each query's evidence.

A message is its node's state times a gate, which follows from the edge's arc and the query's
(Zhu et al. 2021). A node starts from its features and its numbers of edges, never from its name.
"""

import flax.linen as nn
import flax.struct
import jax
import jax.numpy as jnp
from flax.linen import initializers

from reasoner.kg.prediction.network.forward import EPSILON


@flax.struct.dataclass
class Inputs:
    """B queries, with N nodes, K candidates and M facts each."""

    arcs: jax.Array  # [B]
    features: jax.Array  # [B, N, F]
    degrees: jax.Array  # [B, N, D]
    log_shares: jax.Array  # [B, K]
    ends: jax.Array  # [B, M, 2]
    edges: jax.Array  # [B, M] forward arcs; -1 for a gap


class Ranker(nn.Module):
    num_arcs: int
    width: int
    layers: int

    @nn.compact
    def __call__(self, inputs: Inputs, strengths: jax.Array | None = None) -> jax.Array:
        """[B, K], all 0 before training. `strengths`, [B, M], multiply the facts' messages."""
        (number, size, depth), width, arcs = inputs.features.shape, self.width, inputs.arcs
        dense, by_arc = initializers.lecun_normal(), (self.num_arcs, width)

        def table(name: str, spread: float, mean: float = 0, *more: int) -> jax.Array:
            draw = initializers.normal(spread)
            return self.param(name, lambda key: mean + draw(key, (*more, *by_arc)))

        # The queries are one graph: XLA's CPU scatter is twice as fast without a batch axis.
        heads, tails = jnp.moveaxis(inputs.ends + size * jnp.arange(number)[:, None, None], -1, 0)
        sources, targets = (jnp.hstack(pair).ravel() for pair in ((heads, tails), (tails, heads)))
        edges, weights = inputs.edges.clip(0), jnp.tile(inputs.edges >= 0, 2).astype(float)
        edges = jnp.hstack([edges, edges ^ 1])
        arriving = jax.ops.segment_sum(weights.ravel(), targets, number * size)
        weights *= jax.lax.rsqrt(arriving.clip(1))[targets].reshape(weights.shape)
        weights *= 1 if strengths is None else jnp.tile(strengths, 2)
        own_gates = table("edge_gates", 0.5)[edges] * table("query_gates", 0.5)[arcs, None]
        gates = ((table("gates", 0.7, 0.5)[edges] + own_gates) * weights[..., None]).reshape(
            -1, width
        )

        features = inputs.features.astype(float)
        state = features @ self.param("features", dense, (depth, width))
        shape = inputs.degrees.shape[-1], width
        state += inputs.degrees @ self.param("degrees", initializers.normal(0.05), shape)
        state += table("queries", 0.2)[arcs, None]
        stacked = initializers.lecun_normal(batch_axis=0)
        mixes = self.param("mixes", stacked, (self.layers, 2 * width, width))
        scales, shifts = table("scales", 0.1, 1, self.layers), table("shifts", 0.1, 0, self.layers)
        for mix, scale, shift in zip(
            mixes, scales[:, arcs, None], shifts[:, arcs, None], strict=True
        ):
            flat = state.reshape(-1, width)
            messages = flat.at[sources].get(mode="promise_in_bounds") * gates
            summed = jnp.zeros_like(flat).at[targets].add(messages, mode="promise_in_bounds")
            mixed = (flat @ mix[:width] + summed @ mix[width:]).reshape(state.shape)
            normed = mixed * jax.lax.rsqrt((mixed**2).mean(-1, keepdims=True) + EPSILON)
            state += nn.relu(normed * scale + shift)

        own = slice(1, 1 + inputs.log_shares.shape[1])
        last = jnp.concatenate([state[:, own], state[:, own] * state[:, :1], features[:, own]], -1)
        hidden = last @ self.param("hidden", dense, (last.shape[-1], width))
        hidden = nn.relu(hidden + table("biases", 0.1)[arcs, None])
        return hidden @ self.param("output", initializers.zeros, (width,))
