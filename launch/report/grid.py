"""The report of `launch.grid`."""

from pathlib import Path
from typing import Any

from markupsafe import Markup

from launch.cli.summary import too_costly
from launch.report.page import chart, write_page
from reasoner.logic.labels import Labels
from reasoner.logic.names import quote
from reasoner.logic.terms import Atom, Clause, Term, Var
from reasoner.run import Run, wording
from reasoner.run.folder import CURVES, REPORT
from reasoner.runtime import manifest, storage
from reasoner.runtime.wording import confidence, counted

_RULES = 10  # for each relation, of a run without a rulebook
_MISSING, _SUSPECTS = 50, 20

_CURVES = (  # the title, the stages' first word, the x axis, and the values
    ("Pre-training", "pretrain", "step", ("loss",)),
    ("Reward and diversity", "reinforce", "step", ("reward", "distinct", "new")),
    ("Distinct rules", "weigh", "round", ("candidates", "added", "rules")),
)


def findings(run: Run, workdir: Path) -> dict[str, Any]:
    """The parts that need no metrics."""
    labels = run.labels
    sections = run.rulebook.sections() if run.has_rulebook else run.sections(top_k=_RULES)
    return {
        "config": run.config,
        "meaning": run.calibration.meaning,
        "constraints": run.constraints(),
        "suspects": run.suspects(_SUSPECTS),
        "sections": list(sections),
        "missing": run.missing(_MISSING, spread=True),
        "held_out": run.dataset.splits(),
        "has_pattern": run.has_pattern(),
        "charts": _curves(workdir / CURVES),
        "labels": labels,
        "atoms": lambda clause: [_atom(labels.atom(atom)) for atom in (clause.head, *clause.body)],
        "graph": lambda clause: _graph(clause, labels),
    }


def write_report(workdir: Path, findings: dict[str, Any], metrics: dict[str, Any]) -> None:
    write_page(
        workdir / REPORT,
        "grid.html",
        metrics=metrics,
        too_costly=too_costly(metrics),
        reliability=_reliability(metrics.get("reliability", [])),
        wording=wording,
        confidence=confidence,
        counted=counted,
        **findings,
    )
    manifest.record(workdir, REPORT)


def _atom(atom: Atom) -> tuple[str, str]:
    """The text of its relation, and of its arguments."""
    name = quote(atom.predicate)
    return name, str(atom).removeprefix(name)


def _graph(clause: Clause, labels: Labels) -> dict[str, Any]:
    """For the drawing, which takes each edge's name from the rule's text."""
    nodes: dict[Term, int] = {}
    edges = [
        [nodes.setdefault(labels.term(term), len(nodes)) for term in atom.args]
        for atom in (clause.head, *clause.body)
    ]
    return {"nodes": [t.name if isinstance(t, Var) else t for t in nodes], "edges": edges}


def _reliability(tenths: list[dict[str, Any]]) -> list[Markup]:
    charts: list[Markup] = []
    if tenths and tenths[0]["expected"] is not None:
        with chart(charts, "Reliability of the likeliest missing facts") as axes:
            axes.plot([0, 1], [0, 1], ":", color="grey")
            axes.plot(*([each[key] for each in tenths] for key in ("expected", "precision")), "o-")
            axes.set(xlabel="predicted share of test facts", ylabel="actual share")
    return charts


def _curves(path: Path) -> list[Markup]:
    records = list(storage.read_log(path))
    charts: list[Markup] = []
    for title, stage, unit, names in _CURVES:
        # After a resume a step may occur twice.
        points = {record["step"]: record for record in records if record["stage"] == stage}
        if points:
            with chart(charts, title) as axes:
                for name in names:
                    values = [record[name] for record in points.values()]
                    axes.plot(list(points), values, ".-" if len(points) < 20 else "-", label=name)
                axes.set(xlabel=unit, ylim=0)
                axes.locator_params(axis="x", integer=True)
                axes.legend(frameon=False)
    return charts
