"""What the full method owes its accuracy to. A docstring's first line is its table's title."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from launch.reproduce import figures
from launch.reproduce.lab import Lab
from launch.reproduce.table import Plot, Row, Table
from reasoner.kg import evaluate
from reasoner.run import Run
from reasoner.runtime.settings import EFFORTS

_GRAPHS = ("wn18rr", "codex-s")
_RULEBOOK_GRAPHS = ("umls", "kinship", *_GRAPHS)
_SIZES = (1, 3, 10, 30)
_LEFT_OUT: dict[str, dict[str, Any]] = {
    "rules that join X and Y": {"candidates": 0},
    "types": {"types": False},
    "rules with a constant": {"constant_rules": 0},
    "their ridge weights": {"ridge": False},
    "proximity": {"proximity": False},
    "links": {"linked": False},
}


def terms(lab: Lab) -> Table:
    """The full method without each kind of term."""
    rows = []
    for graph in lab.graphs(_GRAPHS):
        for settings in ({}, *_LEFT_OUT.values()):
            results = figures.metrics(runs := lab.grid(graph, source="walks", **settings))
            rules, stored = round(figures.mean(results, "rules").mean), figures.settings(runs)
            lacking = [name for name, off in _LEFT_OUT.items() if off.items() <= stored.items()]
            row = {"Data": graph.name, "Without": ", ".join(lacking) or "nothing", "Rules": rules}
            rows.append(row | figures.mrrs(results, "standard"))
    return Table(
        "Test MRR with `--source=walks`. Each row is a run of its own, so the other terms are"
        " fitted to make up for the missing ones.",
        rows,
        Plot("Data", "standard", ("Without",), unit="MRR"),
    )


def efforts(lab: Lab) -> Table:
    """The full method: accuracy against time, at each effort."""
    rows = []
    for graph in lab.graphs(_GRAPHS):
        for effort in EFFORTS:
            results = figures.metrics(runs := replace(lab, effort=effort).grid(graph))
            seconds, rules = (figures.mean(results, key).mean for key in ("wall_seconds", "rules"))
            row = {"Data": graph.name} | figures.labels(runs, Effort="effort")
            row |= {"Seconds": seconds, "Rules": round(rules)}
            rows.append(row | figures.mrrs(results, "standard"))
    return Table(
        "Test MRR, and the job's wall time from its first stage to its last.",
        rows,
        Plot("Seconds", "standard", ("Data",), lines=True, unit="MRR"),
    )


def rulebook(lab: Lab) -> Table:
    """The rulebook: accuracy against the rules for each relation."""
    rows = []
    for graph in lab.graphs(_RULEBOOK_GRAPHS):
        for settings in ({}, {"graph_like": False}):
            runs = lab.grid(graph, source="walks", **settings)
            bodies = "graph-like" if figures.settings(runs)["graph_like"] else "paths"
            for size in _SIZES:
                name = f"rulebook-{size}.json"
                results = [lab.remember(run / name, partial(_rulebook, run, size)) for run in runs]
                row: Row = {"Data": graph.name, "Bodies": bodies, "Rules a relation": size}
                row["Rules"] = round(figures.mean(results, "rules").mean)
                whole = figures.mean(figures.metrics(runs), "standard", "mrr")
                rows.append(row | figures.mrrs(results, "standard") | {"All rules": whole})
    return Table(
        "Test MRR of the rulebook alone, and of all rules, with `--source=walks`. `paths` is a run"
        " of its own, with `--nograph_like`. Both have types and rules with a constant.",
        rows,
        Plot("Rules a relation", "standard", ("Data", "Bodies"), lines=True, unit="MRR"),
    )


def _rulebook(folder: Path, size: int) -> figures.Result:
    from reasoner.kg import select_rulebook

    run = Run.open(folder)
    rules = select_rulebook(run.dataset, run.rule_set, size, config=run.settings)
    return {"rules": len(rules), "standard": evaluate(run.dataset, rules, workers=1)["standard"]}
