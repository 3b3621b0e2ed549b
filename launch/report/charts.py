"""Matplotlib's drawings, as a part of a page."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from markupsafe import Markup
from matplotlib import rc_context
from matplotlib.figure import Figure

_STYLE: Any = {
    "svg.fonttype": "none",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
}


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
