"""An experiment's result, as Markdown, JSON and a plot."""

import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from reasoner.runtime import storage

Row = dict[str, Any]  # by column


@dataclass(frozen=True)
class Mean:
    """Over seeds, with half the width of its 95% interval by Student's t."""

    mean: float
    interval: float | None
    values: list[float]

    @staticmethod
    def of(values: Iterable[float]) -> "Mean":
        from scipy import stats  # --list must not wait for it.

        each, interval = list(values), None
        if len(each) > 1:
            interval = float(stats.t.ppf(0.975, len(each) - 1) * stats.sem(each))
        return Mean(float(np.mean(each)), interval, each)


class Plot(NamedTuple):
    """Names columns. Bars are grouped by `x`, with a colour for each value of `series`."""

    x: str
    y: str
    series: tuple[str, ...]
    lines: bool = False
    log: bool = False  # if the values span a factor of ten, so that a tick has a label
    unit: str = ""  # of `y`, where its name does not say
    other_x: str = ""  # for a second panel
    other_y: str = ""


@dataclass(frozen=True)
class Table:
    method: str
    rows: list[Row]
    plot: Plot

    def write(
        self, workdir: Path, name: str, title: str, effort: str, seeds: Mapping[str, Sequence[int]]
    ) -> str:
        """Returns the Markdown."""
        rows = [
            {k: asdict(v) if isinstance(v, Mean) else v for k, v in r.items()} for r in self.rows
        ]
        content = {"table": name, "effort": effort, "seeds": seeds, "method": self.method}
        storage.write_json(workdir / f"{name}.json", content | {"rows": rows})
        with storage.replacing(workdir / f"{name}.png") as file:
            file.write(self._draw(title))
        cells = [list(self.rows[0]), ["---"] * len(self.rows[0])]
        cells += [list(map(_cell, row.values())) for row in self.rows]
        lines = "".join(f"| {' | '.join(line)} |\n" for line in cells)
        used = "; ".join(f"{', '.join(map(str, s))} for {_cell(on)}" for on, s in seeds.items())
        method = f"{self.method} Effort: `{effort}`. Seeds: {used}."
        if "±" in lines:
            method += " ± is a 95% interval over seeds."
        text = f"# {title}\n\n{method}\n\n{lines}\n![{title}]({name}.png)\n"
        storage.write_text(workdir / f"{name}.md", text)
        return text

    def _draw(self, title: str) -> bytes:
        from matplotlib import rc_context
        from matplotlib.figure import Figure

        plot = self.plot
        panels = dict.fromkeys([(plot.x, plot.y), (plot.other_x or plot.x, plot.other_y or plot.y)])
        with rc_context({"text.parse_math": False, "axes.formatter.use_mathtext": False}):
            figure = Figure(figsize=(4 + 4 * len(panels), 4), layout="constrained")
            figure.suptitle(title)
            for place, (x, y) in enumerate(panels, 1):
                self._panel(axes := figure.add_subplot(1, len(panels), place), x, y)
            entries = axes.get_legend_handles_labels()
            figure.legend(
                *entries, title=", ".join(plot.series), loc="outside right center", frameon=False
            )
            figure.savefig(image := io.BytesIO(), format="png", dpi=150)
        return image.getvalue()

    def _panel(self, axes: Any, x: str, y: str) -> None:
        _, _, series, lines, log, unit, *_ = self.plot
        places = list(dict.fromkeys(row[x] for row in self.rows))
        groups: dict[str, list[Row]] = {}
        for row in self.rows:
            groups.setdefault(", ".join(str(row[name]) for name in series), []).append(row)
        drawn = []
        axes.set(xlabel=x, ylabel=f"{y} {unit}".strip())
        for index, (label, rows) in enumerate(groups.items()):
            means = [row[y] if isinstance(row[y], Mean) else Mean.of([row[y]]) for row in rows]
            heights, errors = [m.mean for m in means], [m.interval or 0 for m in means]
            drawn += heights
            if lines:
                axes.errorbar([row[x] for row in rows], heights, errors, fmt=".-", label=label)
            else:
                width = 0.8 / len(groups)
                at = [places.index(row[x]) + width * (index + 0.5) - 0.4 for row in rows]
                axes.bar(at, heights, width, yerr=errors, label=label)
                axes.set_xticks(range(len(places)), list(map(str, places)))
        if log and max(drawn) >= 10 * min(drawn):
            axes.set_yscale("log")
            axes.tick_params(which="minor", labelleft=False)
        elif not lines:
            axes.set_ylim(bottom=0)
        axes.yaxis.set_major_formatter("{x:,g}")


def _cell(value: Any) -> str:
    match value:
        case None:
            return ""
        case Mean(mean, interval):
            return _number(mean) + ("" if interval is None else f" ± {_number(interval, mean)}")
        case float():
            return _number(value)
        case int():
            return f"{value:,}"
    return re.sub(r"([\\|<>\[\]*`&])", r"\\\1", str(value))  # A graph's name is the user's.


def _number(value: float, size: float | None = None) -> str:
    """With the decimals that suit a number of that `size`."""
    size = abs(value if size is None else size)
    return f"{value:,.{3 if size <= 1 else 1 if size < 1000 else 0}f}"
