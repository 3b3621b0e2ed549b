"""Fills a template. Whatever comes from a user is escaped."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup
from matplotlib import rc_context
from matplotlib.figure import Figure

from reasoner.runtime import storage

_STYLE: Any = {
    "svg.fonttype": "none",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
}


def write_page(path: Path, template: str, **content: Any) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("launch.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["figure"] = lambda value: "" if value is None else f"{value:.3f}"
    environment.filters["whole"] = "{:,}".format
    storage.write_text(path, environment.get_template(template).render(content))


@contextmanager
def chart(charts: list[Markup], title: str) -> Iterator[Any]:
    """Yields axes, and then adds their drawing to `charts`."""
    with rc_context(_STYLE):
        figure = Figure(figsize=(4.4, 2.6), layout="constrained")
        yield figure.add_subplot(title=title)
        figure.savefig(
            drawing := io.StringIO(),
            format="svg",
            metadata={"Creator": None, "Date": None, "Type": None, "Format": None},
        )
    charts.append(Markup(drawing.getvalue()[drawing.getvalue().index("<svg") :]))
