"""Fills a template. Whatever comes from a user is escaped."""

from pathlib import Path
from typing import Any

import jinja2

from reasoner.run import wording
from reasoner.runtime import storage
from reasoner.runtime.wording import confidence, counted


def templates(*packages: str) -> jinja2.Environment:
    """Those of the reports, and of some more packages."""
    loaders = [jinja2.PackageLoader(name, ".") for name in (*packages, "launch.report")]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["figure"] = lambda value: "" if value is None else f"{value:.3f}"
    environment.filters["whole"] = "{:,}".format
    environment.globals.update(
        wording=wording, confidence=confidence, counted=counted, share=_share
    )
    return environment


def write_page(path: Path, template: str, **content: Any) -> None:
    storage.write_text(path, templates().get_template(template).render(content))


def _share(value: float) -> str:
    """Rounding must not make it certain or impossible."""
    if 0 < value < 0.005:
        return "under 1%"
    return "over 99%" if 0.995 <= value < 1 else f"{value:.0%}"
