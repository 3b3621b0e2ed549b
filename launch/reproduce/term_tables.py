"""What the full method owes its accuracy to. A docstring's first line is its table's title."""

from dataclasses import replace
from typing import Any

from launch.reproduce import figures
from launch.reproduce.lab import Lab
from launch.reproduce.table import Plot, Table
from reasoner.runtime.settings import EFFORTS

_GRAPHS = ("wn18rr", "codex-s")
_LEFT_OUT: dict[str, dict[str, Any]] = {
    "nothing": {},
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
        for name, settings in _LEFT_OUT.items():
            results = figures.metrics(lab.grid(graph, source="walks", **settings))
            rules = round(figures.mean(results, "rules").mean)
            row = {"Data": graph.name, "Without": name, "Rules": rules}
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
            results = figures.metrics(replace(lab, effort=effort).grid(graph))
            seconds, rules = (figures.mean(results, key).mean for key in ("wall_seconds", "rules"))
            row = {"Data": graph.name, "Effort": effort, "Seconds": seconds, "Rules": round(rules)}
            rows.append(row | figures.mrrs(results, "standard"))
    return Table(
        "Test MRR, and the job's wall time from its first stage to its last.",
        rows,
        Plot("Seconds", "standard", ("Data",), lines=True, unit="MRR"),
    )
