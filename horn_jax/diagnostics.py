"""Compares the strategies (section 5.1), and measures an embedding (section 5.3)."""

import time
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np

from horn_jax.config import Config
from horn_jax.examples import collect_examples
from horn_jax.queries import Queries
from horn_jax.triplets import as_features, draw_triplets
from reasoner.hooks import Hooks
from reasoner.logic.terms import Atom
from reasoner.prover.backward.strategies import MinGoal
from reasoner.prover.database.rows import Row
from reasoner.prover.guide import Encoder, Guide
from reasoner.prover.program import Program
from reasoner.prover.proving import STRATEGIES, Prover

_TEST_TRIPLETS = 5000
_BINS = 50

MAX_NODES = 100_000  # for a test query, under every strategy


def evaluate(
    program: Program,
    guide: Guide,
    queries: Queries,
    config: Config,
    max_nodes: int,
    hooks: Hooks,
    names: Iterable[str] = STRATEGIES,
) -> dict[str, Any]:
    """`strategies` on the test queries, `tv_distance` and `semantic_match`."""
    strategies, selected = {}, set()
    for name in names:
        prover = Prover(program, name, guide=guide, max_nodes=max_nodes)
        strategies[name] = run_queries(prover, name, queries.test, hooks)
        if isinstance(prover.strategy, MinGoal):
            selected = prover.strategy.selected
    trained = {example.goal for example in collect_examples(program, queries.train, config)}
    return {
        "strategies": strategies,
        "tv_distance": total_variation(*distances(guide.encoder, config)),
        "semantic_match": semantic_match(selected, trained),
    }


def distances(encoder: Encoder, config: Config) -> tuple[np.ndarray, np.ndarray]:
    """From anchors to atoms that unify with them, and to atoms that do not, on new triplets.

    They are drawn in the same way whatever the switches were in training.
    """
    triplets = draw_triplets(encoder.lexicon, Config(seed=config.seed), _TEST_TRIPLETS, "test")
    anchor, *others = map(encoder.embed, as_features(encoder.lexicon, triplets).swapaxes(0, 1))
    near, far = (np.linalg.norm(other - anchor, axis=1) for other in others)
    return near, far


def total_variation(a: np.ndarray, b: np.ndarray) -> float:
    """Between two samples' histograms: 0 if they are alike, 1 if they do not overlap."""
    edges = np.histogram_bin_edges(np.concatenate([a, b]), _BINS)
    shares = [np.histogram(sample, edges)[0] / len(sample) for sample in (a, b)]
    return float(abs(shares[0] - shares[1]).sum() / 2)


def semantic_match(selected: Collection[Row], trained: Collection[Row]) -> float:
    """The share of the selected goals that are goals of training examples, up to renaming."""
    return sum(goal in trained for goal in selected) / max(len(selected), 1)


def run_queries(prover: Prover, name: str, queries: Sequence[Atom], hooks: Hooks) -> dict[str, Any]:
    """A query that fails counts in the mean with the nodes that it used."""
    nodes, fails, started = [], 0, time.perf_counter()
    with hooks.stage(name, len(queries)) as advance:
        for query in queries:
            result = prover.prove([query])
            nodes.append(result.nodes)
            fails += result.status != "proved"
            advance(1)
    return {
        "mean_nodes": float(np.mean(nodes)),
        "median_nodes": float(np.median(nodes)),
        "fails": fails,
        "seconds": round(time.perf_counter() - started, 4),
        "nodes": nodes,
    }
