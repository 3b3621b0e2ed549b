"""Tables with tabs that stay text in a spreadsheet, and that read back as they were meant."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TextIO

from reasoner.tables.table import cell_text, is_value

# Apostrophes that a name has of its own get one more, so that taking one off is exact.
_FORMULA = re.compile(r"'*+(?:[\t\r]|\s*+[-=+@])")
_NEEDS_QUOTES = re.compile(r'[\t\n\r"]|^[\s\ufeff]|\s$')
_ESCAPE = re.compile(rf"""[\t\n](?:"|'{_FORMULA.pattern})""")
_ANSWER_TITLE = re.compile(r"[A-Z_]\w*|confidence|probability|known|exact")


def as_text(name: str) -> str:
    """Keeps a spreadsheet from running a name as a formula."""
    return f"'{name}" if _FORMULA.match(name) else name


def from_text(cell: str) -> str:
    """The name that `as_text` was given."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def format_row(cells: Iterable[object]) -> str:
    """One line, with its end. Python 3.11's `csv` would leave a carriage return unquoted."""
    texts = list(map(cell_text, cells))
    quoted = ('"' + t.replace('"', '""') + '"' if _NEEDS_QUOTES.search(t) else t for t in texts)
    return '""\n' if texts == [""] else "\t".join(quoted) + "\n"


class TableWriter:
    """It has the methods of `csv.writer`."""

    def __init__(self, file: TextIO) -> None:
        self._file = file

    def writerow(self, cells: Iterable[object]) -> None:
        self._file.write(format_row(cells))

    def writerows(self, rows: Iterable[Iterable[object]]) -> None:
        self._file.writelines(map(format_row, rows))


def heads_facts(titles: Sequence[str]) -> bool:
    """Whether this is the header that the commands write above facts."""
    is_judged = "probability" in titles and not {"score", "instead", "known"}.isdisjoint(titles)
    return is_judged and list(titles[:3]) == ["head", "relation", "tail"]


def is_written_answers(titles: Sequence[str], text: str) -> bool:
    """Whether the text has escapes, and is just what a command writes under a query's variables."""
    if not (all(map(_ANSWER_TITLE.fullmatch, titles)) and _ESCAPE.search(text)):
        return False
    end = 0
    with suppress(csv.Error):
        for row in csv.reader(io.StringIO(text, newline=""), delimiter="\t", strict=True):
            line = format_row(c if is_value(c) else as_text(from_text(c)) for c in row)
            if not text.startswith(line, end):
                return False
            end += len(line)
    return end == len(text)
