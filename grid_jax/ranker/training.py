"""Trains the network on the training facts. Validation facts then say how far to trust it."""

import logging
import time
from collections.abc import Collection, Sequence
from typing import Any

import jax
import numpy as np
from scipy import special

from grid_jax.ranker import steps
from grid_jax.ranker.feed import Feed
from grid_jax.ranker.model import Inputs, Ranker
from grid_jax.ranker.settings import RankerSettings
from grid_jax.training.pretraining import schedule
from grid_jax.training.streams import streams
from reasoner.hooks import Hooks, Snapshot
from reasoner.kg.data.dataset import Dataset
from reasoner.kg.fitting.network_examples import Lessons
from reasoner.kg.mining.training_data import TrainingData
from reasoner.kg.prediction.network.evidence import FEATURES
from reasoner.kg.rules.network import Network
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.rule_set import RuleSet
from reasoner.runtime.loop import Curves, train
from reasoner.runtime.workers import Workers

STAGE = "network"

_RECORD_EVERY = 100
_SIGMAS = 1.645  # standard errors: a gain that chance gives one time in twenty
_SCALES = np.linspace(0, 1.5, 16)

_log = logging.getLogger(__name__)


def with_network(
    dataset: Dataset,
    rules: RuleSet,
    config: RankerSettings,
    heads: Collection[int] | None,
    vetoes: Sequence[Rule],
    hooks: Hooks,
    cores: int | None,
    frozen: bool = False,
) -> RuleSet:
    """The rules' weights stay as they are. A `frozen` network is that of the latest checkpoint."""
    with Workers(config.training_data(dataset, vetoes, heads), cores, hooks) as workers:
        feed = Feed(workers, rules.measured.with_network(None), config)
        if not feed.can_validate:
            _log.warning("warning: the network needs validation facts, so it is not trained")
        return rules.with_network(trained(STAGE, workers.context, feed, config, hooks, frozen))


def trained(
    stage: str,
    data: TrainingData,
    feed: Feed,
    config: RankerSettings,
    hooks: Hooks,
    frozen: bool = False,
) -> Network:
    """With the scale that validation facts choose."""
    ranker = Ranker(2 * data.graph.num_relations, config.network_width, config.network_layers)
    key = streams(config.seed, STAGE, 0)[1]
    last = Snapshot(0, steps.init(ranker, key, _blank(config, len(feed.counted))))
    if frozen:
        last = hooks.restore(stage, last.state) or last
    elif feed.can_validate:
        last = _train(stage, ranker, last, feed, config, hooks)
    with hooks.stage(f"{stage}-validate", 1) as advance:
        validation = feed.validation(lambda: advance(0))
        scale, figures = _validate(ranker, last.state.params, feed, validation, config)
    waited, total = last.host.get("seconds", (0.0, 0.0))
    figures |= {"steps": last.step, "device_waited": round(float(waited / max(total, 1e-9)), 3)}
    parameters = {name: np.asarray(each) for name, each in last.state.params.items()}
    names, arcs = list(data.dataset.vocabulary.relations), np.arange(ranker.num_arcs)
    return Network(parameters, config.window, names, feed.counted, arcs, scale, figures)


def _train(
    stage: str,
    ranker: Ranker,
    first: Snapshot[steps.State],
    feed: Feed,
    config: RankerSettings,
    hooks: Hooks,
) -> Snapshot[steps.State]:
    """A snapshot's `seconds` are those in which the device had nothing to do, and all of them."""
    total, rates = (
        config.network_steps,
        schedule(config.network_steps, config.network_learning_rate),
    )
    clock, recent = time.monotonic(), list[dict[str, jax.Array]]()

    def advance(now: Snapshot[steps.State]) -> tuple[Snapshot[steps.State], Curves]:
        nonlocal clock
        started, state, done, batch = time.monotonic(), now.state, now.step, None
        if feed.is_ready(now.step):
            done += 1
            if pool := feed.pool:
                rng = np.random.default_rng([config.seed, done])
                batch = feed.batch(
                    pool, rng.integers(len(pool.answers), size=config.network_batch_size)
                )
        waited = (time.monotonic() - started) * state.params["output"].is_ready()
        if batch is not None:
            jax.block_until_ready(state)  # Or the host would run ahead, and fill the memory.
            state, info = steps.step(ranker, state, batch, rates[now.step])
            recent.append(info)
        before, clock = clock, time.monotonic()
        seconds = now.host.get("seconds", 0) + np.array([waited, clock - before])
        curves = {}
        if batch is not None and (done % _RECORD_EVERY == 0 or done == total):
            curves = {name: np.mean([each[name] for each in recent]) for name in recent[0]}
            recent.clear()
        return Snapshot(done, state, {"seconds": seconds}), curves

    return train(stage, advance, first, total, hooks)


def _validate(
    ranker: Ranker, params: steps.Params, feed: Feed, found: Lessons | None, config: RankerSettings
) -> tuple[float, dict[str, Any]]:
    """The scale with the lowest loss, if it raises the MRR beyond chance, and else 0.

    An answer beyond the candidates counts 0 in these MRRs.
    """
    if found is None:
        return 0.0, {"used": False, "scale": 0.0, "validation": None}
    size, rows = config.network_batch_size, np.arange(len(found.answers))
    batches = (feed.batch(found, rows[start : start + size]) for start in rows[::size])
    parts = [np.asarray(steps.outputs(ranker, params, each.inputs)) for each in batches]
    raw = np.concatenate([each.reshape(-1, each.shape[-1])[:size] for each in parts])[: len(rows)]
    scores = np.where(
        found.rivals, found.evidence.log_shares + _SCALES[:, None, None] * raw, -np.inf
    )
    own = scores[:, rows, found.answers, None]
    losses = (special.logsumexp(scores, axis=2) - own[..., 0]).sum(axis=1)
    ranks = ((scores > own).sum(axis=2) + (scores >= own).sum(axis=2) + 1) / 2
    mrr, best = (1 / ranks).sum(axis=1) / found.asked, int(losses.argmin())
    gains = 1 / ranks[best] - 1 / ranks[0]
    is_used = bool(gains.sum() > _SIGMAS * np.linalg.norm(gains - gains.mean()))
    validation = {"queries": found.asked, "without": float(mrr[0]), "with": float(mrr[best])}
    scale = round(float(_SCALES[best]), 2) * is_used
    return scale, {"used": is_used, "scale": scale, "validation": validation}


def _blank(config: RankerSettings, counted: int) -> Inputs:
    """One group of one query."""
    candidates, nodes, edges = config.window
    shapes = (), (nodes, FEATURES), (nodes, counted), (candidates,), (edges, 2), (edges,)
    kinds = int, float, float, float, int, int
    return Inputs(*(jax.numpy.zeros((1, 1, *s), k) for s, k in zip(shapes, kinds, strict=True)))
