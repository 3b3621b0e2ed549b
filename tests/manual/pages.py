import re

from tests.launch.commands import ROOT

PAGES = {page.stem: page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}


def blocks(page):
    """Each block of code: the file that the line before it names, its language, and its text."""
    text = PAGES[page].read_text("utf-8")
    return re.findall(r"(?:`(\w+\.\w+)`[\w ]*:\n\n)?^```(\w+)\n((?s:.*?))^```", text, re.M)
