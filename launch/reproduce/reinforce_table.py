"""A long run of the paper's fine-tuning. A docstring's first line is a title."""

from collections.abc import Mapping
from functools import partial
from heapq import nlargest
from typing import Any

import numpy as np

from grid_jax.config import Config
from launch.reproduce import planting
from launch.reproduce.lab import Lab
from launch.reproduce.table import Mean, Plot, Row, Table
from reasoner.hooks import Hooks, Snapshot
from reasoner.kg import Dataset, evaluate
from reasoner.kg.grounding.grounder import Grounder

_STEPS, _WINDOW = 500, 50
_SAMPLES = 30_000  # after fine-tuning
_CURVES = ("reward", "distinct", "new")
_FINALISTS = 5


def long_reinforce(lab: Lab) -> Table:
    """GRiD's fine-tuning at length: reward and diversity over time."""
    graphs = lab.graphs(["umls", "codex-s"])
    rows = []
    for graph in graphs:
        seeds = lab.seeds_used[graph.name] = list(lab.seeds or [0])
        planted = graph is graphs[-1] and len(graphs) > 1
        name, runs = graph.name + "-planted" * planted, []
        for seed in seeds:
            file = f"reinforce-{name}-{graph.dataset.checksum[:6]}-{lab.effort}-{seed}.json"
            measure = partial(_measure, graph.dataset, planted, lab.effort, seed)
            runs.append(lab.remember(lab.workdir / "runs" / file, measure))
        for step in range(0, _STEPS + 1, _WINDOW):
            row: Row = {"Data": name, "Steps": step}
            window = slice(max(step - _WINDOW, 0), max(step, 1))
            for curve in _CURVES:
                row[curve.title()] = Mean.of(float(np.mean(run[curve][window])) for run in runs)
            for outcome in ("MRR", "Found"):
                values = [run[key] for run in runs if (key := f"{outcome} {step}") in run]
                row[outcome] = Mean.of(values) if values else None
            rows.append(row)
    return Table(
        f"`--method=paper`. Figures are means of the last {_WINDOW} steps: the reward, and the"
        " shares of a batch that are distinct rules and rules not seen before. Without fine-tuning,"
        " as many more bodies are drawn as it would have seen. Of several graphs, the last gets"
        " planted rules, and only their relations are learned. MRR is `standard`, on test facts.",
        rows,
        Plot("Steps", "Reward", ("Data",), lines=True, other_y="Distinct"),
    )


class _Recorder(Hooks):
    """Keeps the curves of REINFORCE, and the pre-trained model for the next run."""

    def __init__(self) -> None:
        self.curves: dict[str, list[float]] = {name: [] for name in _CURVES}
        self._pretrained: Snapshot[Any] | None = None

    def record(self, stage: str, step: int, values: Mapping[str, float]) -> None:
        if stage == "reinforce":
            for name, curve in self.curves.items():
                curve.append(values[name])

    def save(self, stage: str, snapshot: Snapshot[Any]) -> None:
        if stage == "pretrain":
            self._pretrained = snapshot

    def restore(self, stage: str, like: object) -> Snapshot[Any] | None:
        return self._pretrained if stage == "pretrain" else None


def _measure(dataset: Dataset, planted: bool, effort: str, seed: int) -> dict[str, Any]:
    from grid_jax import learn  # The other tables do not wait for JAX.

    dataset, wanted = planting.plant(dataset, seed) if planted else (dataset, [])
    heads = [dataset.vocabulary.relations[rule.relation] for rule in wanted] or None
    hooks, outcomes = _Recorder(), dict[str, Any]()
    for steps in (0, _STEPS):
        samples = _SAMPLES + (_STEPS - steps) * Config.reinforce_batch_size
        config = Config.for_dataset(
            dataset, effort, method="paper", seed=seed, reinforce_steps=steps, samples=samples
        )
        rules = learn(dataset, config, relations=heads, hooks=hooks)
        if planted:
            best = (
                each.rule
                for rule in wanted
                for each in nlargest(_FINALISTS, rules.of(rule.relation), lambda r: r.counts.f1)
            )
            outcomes[f"Found {steps}"] = planting.number_found(
                Grounder(dataset.graph), wanted, best
            )
        else:
            outcomes[f"MRR {steps}"] = evaluate(dataset, rules)["standard"]["mrr"]
    return hooks.curves | outcomes
