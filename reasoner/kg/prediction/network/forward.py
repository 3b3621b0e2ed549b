"""The network's pass in NumPy, and by how much each fact moves its result.

`grid_jax/ranker/model.py` has the same in Flax, and says what the parts are.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from reasoner.kg.data.arcs import inverse
from reasoner.kg.prediction.network.evidence import Evidence
from reasoner.kg.prediction.network.surroundings import Surroundings
from reasoner.kg.rules.network import UNKNOWN, Network

EPSILON = 1e-5


class _Layer(NamedTuple):
    """What a layer took and gave, for T nodes of width W."""

    before: np.ndarray  # [T, W]
    normed: np.ndarray  # [T, W]
    size: np.ndarray  # [T, 1] that it was divided by
    is_on: np.ndarray  # [T, W]


class Pass:
    """Over queries of one arc. `kept`, [Q, M], scales each fact's messages; by default 1."""

    def __init__(
        self,
        network: Network,
        evidence: Evidence,
        around: Surroundings,
        kept: np.ndarray | None = None,
    ) -> None:
        self._p = p = network.parameters
        self._network, self._evidence = network, evidence
        self._arc = arc = network.own_arcs[evidence.arcs[0]]
        number, size = evidence.nodes.shape
        self._rows, self._slots = np.nonzero(evidence.edges >= 0)
        heads, tails = (evidence.ends[self._rows, self._slots].T + self._rows * size).astype(int)
        edges = network.own_arcs[evidence.edges[self._rows, self._slots]]
        self._sources, self._targets = np.r_[heads, tails], np.r_[tails, heads]
        edges, count = np.r_[edges, inverse(edges)], len(self._sources)
        self._gates = (p["gates"] + p["edge_gates"] * p["query_gates"][arc])[edges]
        weights = np.bincount(self._targets, minlength=number * size).clip(1)[self._targets] ** -0.5
        self._weights = weights.astype(np.float32)
        if kept is not None:
            self._weights *= np.tile(kept[self._rows, self._slots], 2)
        cells = self._targets, np.arange(count + 1)
        summed = sparse.csc_array((self._weights, *cells), (number * size, count))

        by_arc = np.zeros((len(network.own_arcs) + 1, p["degrees"].shape[1]), np.float32)
        places = np.full(len(p["gates"]), UNKNOWN)
        places[network.own_arcs[network.own_arcs >= 0]] = np.flatnonzero(network.own_arcs >= 0)
        by_arc[places[network.counted]] = p["degrees"]
        features = evidence.features.astype(np.float32)
        state = features.reshape(number * size, -1) @ p["features"] + p["queries"][arc]
        state += around.degrees(evidence.nodes, evidence.arcs, evidence.lost) @ by_arc[:-1]
        self._layers = []
        for mix, scales, shifts in zip(p["mixes"], p["scales"], p["shifts"], strict=True):
            mixed = np.c_[state, summed @ (state[self._sources] * self._gates)] @ mix
            norm = np.sqrt(np.einsum("tw,tw->t", mixed, mixed) / mixed.shape[1] + EPSILON)[:, None]
            update = (normed := mixed / norm) * scales[arc] + shifts[arc]
            self._layers.append(_Layer(state, normed, norm, update > 0))
            state = state + update.clip(0)

        self._state = state = state.reshape(number, size, -1)
        own = slice(1, 1 + evidence.log_shares.shape[1])
        inputs = np.concatenate([state[:, own], state[:, own] * state[:, :1], features[:, own]], -1)
        self._hidden = (inputs @ p["hidden"] + p["biases"][arc]).clip(0)
        self.outputs = self._hidden @ p["output"]  # [Q, K]

    @property
    def terms(self) -> np.ndarray:
        """[Q, K] what is added to the candidates' scores. Together they keep their share."""
        shares, raw = self._evidence.log_shares, self._network.scale * self.outputs
        total = np.logaddexp.reduce((shares + raw).clip(-1e30), axis=1, keepdims=True)
        return np.where(shares > -np.inf, raw - total, 0)

    def slopes(self, candidates: np.ndarray) -> np.ndarray:
        """[C, M] of a single query: the slope of some candidates' terms in each fact's messages."""
        p, (state,), width = self._p, self._state, self._state.shape[2]
        shares = np.exp(self._evidence.log_shares[0] + self.terms[0])
        seeds = self._network.scale * (np.eye(len(shares))[candidates] - shares)
        inputs = ((self._hidden[0] > 0) * p["output"]) @ p["hidden"].T  # [K, 2 W + F]
        own, alone, paired = (
            slice(1, 1 + len(shares)),
            inputs[:, :width],
            inputs[:, width : 2 * width],
        )
        slopes = np.zeros((len(state), len(candidates), width), np.float32)  # [N, C, W]
        slopes[own] = seeds.T[..., None] * (alone + paired * state[0])[:, None]
        slopes[0] = seeds @ (paired * state[own])
        count, gates = len(self._sources), self._gates * self._weights[:, None]
        cells = np.ones(count, np.float32), self._sources, np.arange(count + 1)
        back = sparse.csc_array(cells, (len(state), count))
        found = np.zeros((count, len(candidates)), np.float32)
        layers = zip(self._layers, p["mixes"], p["scales"], strict=True)
        for layer, mix, scales in reversed(list(layers)):
            normed, slope = (
                layer.normed[:, None],
                slopes * (layer.is_on * scales[self._arc])[:, None],
            )
            slope = (slope - normed * (slope * normed).mean(-1, keepdims=True)) / layer.size[
                :, None
            ]
            both = (slope.reshape(-1, width) @ mix.T).reshape(*slope.shape[:2], -1)
            messages = both[self._targets, :, width:] * gates[:, None]
            found += np.einsum("mcw,mw->mc", messages, layer.before[self._sources])
            sent = back @ messages.reshape(count, len(candidates) * width)
            slopes = slopes + both[..., :width] + sent.reshape(slopes.shape)
        effects = np.zeros((len(candidates), self._evidence.edges.shape[1]), np.float32)
        effects[:, self._slots] = (found[: count // 2] + found[count // 2 :]).T
        return effects


def halved(network: Network, evidence: Evidence, around: Surroundings) -> Pass:
    """With all messages at half their strength. Its `slopes` say how much each fact matters.

    That is integrated gradients with one point (Sundararajan et al. 2017). At full strength, a
    network that is sure is flat.
    """
    return Pass(network, evidence, around, np.full(evidence.edges.shape, 0.5, np.float32))
