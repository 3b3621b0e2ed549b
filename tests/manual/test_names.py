"""The manual names only what exists."""

import importlib
import pkgutil
import re

import pytest

from launch.reproduce.__main__ import TABLES
from tests.launch.commands import ROOT
from tests.manual.pages import PAGES

COMMANDS = "grid predict rules prove horn review.__main__ bench.__main__ reproduce.__main__".split()
SLURMS = {"wait", "requeue", "cpus-per-task", "gpus-per-node", "gpus-per-task"}
PACKAGE = "(?:reasoner|grid_jax|horn_jax|launch)"


def anchors(page):
    headings = re.findall("^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page", [*PAGES.values(), ROOT / "CHANGELOG.md"], ids=lambda page: page.name
)
def test_links_files_and_functions_exist(page):
    text = page.read_text("utf-8")
    for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)
    for path in re.findall(f"`({PACKAGE}/[^`]*)`", text):
        assert (ROOT / path).exists()
    for name in re.findall(rf"`({PACKAGE}\.[\w.]+)", text):
        assert pkgutil.resolve_name(name)


def test_flags_and_tables_exist():
    text = "".join(page.read_text("utf-8") for page in PAGES.values())
    flags = {flag for name in COMMANDS for flag in importlib.import_module(f"launch.{name}").FLAGS}
    flags |= {"help", "helpfull", *SLURMS, *(f"no{flag}" for flag in flags)}
    assert set(re.findall(r"`--([\w-]+)", text)) <= flags
    assert set(re.findall(r"`((?:grid|horn)-[\w-]+)`", text)) <= TABLES.keys()


def test_the_public_names_are_listed():
    text = (ROOT / "docs/architecture.md").read_text("utf-8")
    rows = re.findall(rf"^\| `({PACKAGE}[a-z.]*)` \|[^|]*\| (`.*`) \|$", text, re.MULTILINE)
    assert len(rows) == 7
    for package, names in rows:
        assert re.findall(r"\w+", names) == importlib.import_module(package).__all__
