"""Numbers and cells as a person reads them."""

import csv
import sys
from typing import Any

_FORMULA = ("=", "+", "-", "@", "\t", "\r")


def confidence(value: float) -> str:
    """A rule that is seldom right may still pick far better than chance."""
    return f"{value:.2f}" if value >= 0.01 or not value else f"{value:.1g}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def table_writer() -> Any:
    return csv.writer(sys.stdout, delimiter="\t", lineterminator="\n")


def as_text(cell: str) -> str:
    """Keeps a spreadsheet from running a name as a formula."""
    return f"'{cell}" if cell.startswith(_FORMULA) else cell
