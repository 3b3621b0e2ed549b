"""Tables with tabs that stay text in a spreadsheet, and that read back as they were meant."""

import re
from collections.abc import Iterable, Sequence
from typing import TextIO

from reasoner.tables.table import cell_text

# Apostrophes that a name has of its own get one more, so that taking one off is exact.
_FORMULA = re.compile(r"'*+(?:[\t\r]|\s*+[-=+@])")
_NEEDS_QUOTES = re.compile(r'[\t\n\r"]|^[\s\ufeff]|\s$')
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


def heads_answers(titles: Sequence[str]) -> bool:
    """Whether the commands could have written this header, of a query's variables."""
    return bool(titles) and all(map(_ANSWER_TITLE.fullmatch, titles))
