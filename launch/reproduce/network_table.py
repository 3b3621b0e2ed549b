"""What the evidence network gains from more training."""

import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from grid_jax.config import Config
from launch.reproduce.lab import Lab
from launch.reproduce.table import Mean, Plot, Row, Table
from reasoner.hooks import Hooks
from reasoner.run import Run

_SHARES = (0, 1 / 16, 1 / 4, 1)  # of the effort's steps


def network(lab: Lab) -> Table:
    """The evidence network: accuracy against the work of its training."""
    rows = []
    for graph in lab.graphs(["wn18rr"]):
        runs = lab.grid(graph, network=False)
        for share in _SHARES:
            name = f"network-{share:.4f}.json"
            results = [
                lab.remember(run / "eval" / name, partial(_trained, run, lab.effort, share))
                for run in runs
            ]
            row: Row = {"Data": graph.name}
            row |= {
                key: round(Mean.of(e[key] for e in results).mean) for key in ("Steps", "Seconds")
            }
            rows.append(row | {"MRR": Mean.of(each["MRR"] for each in results)})
    return Table(
        "Test MRR of the same rules, with networks that get a part of the effort's steps. Seconds"
        " are those of gathering evidence and of training.",
        rows,
        Plot("Seconds", "MRR", ("Data",), lines=True, other_x="Steps"),
    )


def _trained(folder: Path, effort: str, share: float) -> dict[str, Any]:
    from grid_jax.ranker.training import with_network  # --list must not wait for JAX.

    run, started = Run.open(folder), time.monotonic()
    config = Config.for_dataset(run.dataset, effort, seed=run.config["settings"]["seed"])
    rules, steps = run.rule_set, round(share * config.network_steps)
    if steps:
        queries = min(config.network_queries, steps * config.network_batch_size)
        config = replace(config, network_steps=steps, network_queries=queries)
        rules = with_network(run.dataset, rules, config, None, (), Hooks(), None)
    seconds = time.monotonic() - started
    mrr = Run.of(run.dataset, rules).evaluate()["standard"]["mrr"]
    return {"Steps": steps, "Seconds": seconds, "MRR": mrr}
