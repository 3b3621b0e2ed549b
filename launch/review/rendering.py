"""Fills a template for the present request."""

import json
from typing import Any

from flask import g, request, url_for

from launch.report.drawings import Drawings
from launch.report.page import templates

TEMPLATES = templates("launch.review")
TEMPLATES.filters["json"] = json.dumps  # for an attribute or an address, which escapes it


def render(template: str, **content: Any) -> str:
    desk = g.desk
    return TEMPLATES.get_template(template).render(
        session=g.session,
        desk=desk,
        draft=desk.draft,
        labels=desk.run.labels,
        drawings=Drawings(desk.run.dataset.vocabulary, _link),
        token=g.token,
        url=url_for,
        asked=request.args,
        **content,
    )


def _link(kind: str, name: str) -> str:
    if kind == "entity":
        return url_for("pages.entity", name=name)
    return url_for("pages.rules", relation=name)
