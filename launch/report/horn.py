"""The report of `launch.horn`."""

from pathlib import Path
from typing import Any

import numpy as np
from markupsafe import Markup

from launch.cli.guide_verdict import verdict
from launch.report.charts import chart
from launch.report.page import write_page


def write_report(
    workdir: Path, metrics: dict[str, Any], distances: tuple[np.ndarray, np.ndarray]
) -> None:
    charts: list[Markup] = []
    with chart(charts, "Nodes by strategy") as axes:
        for name, row in metrics["strategies"].items():
            axes.ecdf(row["nodes"], label=name)
        axes.set(xscale="log", xlabel="nodes, at most", ylabel="share of queries")
        axes.figure.legend(loc="outside right center", frameon=False)
    with chart(charts, "Distances between atoms") as axes:
        edges = np.histogram_bin_edges(np.concatenate(distances), 50)
        for name, sample in zip(("unify", "do not unify"), distances, strict=True):
            axes.hist(sample, edges, histtype="stepfilled", alpha=0.6, label=name)
        axes.set(xlabel="Euclidean distance", ylabel="pairs")
        axes.legend(frameon=False)
    write_page(
        workdir / "report.html",
        "horn.html",
        name=workdir.resolve().name,
        metrics=metrics,
        charts=charts,
        verdict=verdict(metrics),
    )
