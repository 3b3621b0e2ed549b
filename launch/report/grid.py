"""The report of `launch.grid`."""

from pathlib import Path
from typing import Any

from markupsafe import Markup

from launch.cli.summary import network, too_costly
from launch.report.charts import chart
from launch.report.drawings import Drawings
from launch.report.page import write_page
from reasoner.run import Run
from reasoner.run.findings import EXPLAINED_MISSING, EXPLAINED_SUSPECTS, Findings
from reasoner.run.folder import CURVES, REPORT, Folder
from reasoner.runtime import manifest, storage

_RULES = 10  # for each relation, of a run without a rulebook

_CURVES = (  # the title, the stages' first word, the x axis, and the values
    ("Pre-training", "pretrain", "step", ("loss",)),
    ("Reward and diversity", "reinforce", "step", ("reward", "distinct", "new")),
    ("The evidence network", "network", "step", ("loss", "gain")),
    ("Distinct rules", "weigh", "round", ("candidates", "added", "rules")),
)


def findings(run: Run, workdir: Path) -> dict[str, Any]:
    """The parts that need no metrics. The folder keeps the whole lists, for the review page."""
    (found := Findings.of(run)).save(Folder(workdir))
    sections = run.rulebook.sections() if run.has_rulebook else run.sections(top_k=_RULES)
    return {
        "config": run.config,
        "meaning": run.calibration.meaning,
        "constraints": run.constraints(),
        "limits": found.limits,
        "suspects": found.suspects[:EXPLAINED_SUSPECTS],
        "sections": list(sections),
        "missing": found.missing[:EXPLAINED_MISSING],
        "held_out": run.dataset.splits(),
        "has_pattern": run.has_pattern(),
        "charts": _curves(workdir / CURVES),
        "labels": run.labels,
        "drawings": Drawings(run.dataset.vocabulary),
    }


def write_report(workdir: Path, findings: dict[str, Any], metrics: dict[str, Any]) -> None:
    write_page(
        workdir / REPORT,
        "grid.html",
        metrics=metrics,
        notes=list(filter(None, (too_costly(metrics), network(metrics)))),
        reliability=_reliability(metrics.get("reliability", [])),
        **findings,
    )
    manifest.record(workdir, REPORT)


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
