"""Rows of text cells, from files separated by tabs, commas or semicolons."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from reasoner.errors import InputError
from reasoner.runtime.text import read_text

Row = tuple[int, list[str]]  # after the number of its first line

_QUOTED = re.compile('"(?:[^"]|"")*"')
_SAMPLE = 50  # rows that decide the separator


def read_rows(path: Path, width: int) -> Iterator[Row]:
    """The rows that are not blank, without spaces around cells or empty cells at the end.

    The separator is the tab if most rows have one. Otherwise it is the one that most often gives
    rows of one length, of at least `width`.
    """
    text = read_text(path).replace("\n\ufeff", "\n")  # Files that were joined have several marks.
    if (zero := text.find("\0")) >= 0:
        line = text.count("\n", 0, zero) + 1
        raise InputError(f"{path}:{line}: the file is not UTF-8 text; save it as UTF-8")

    tabbed = [len(cells) > 1 for _, cells in islice(_rows(text[: 2**16], "\t", path), _SAMPLE)]
    if 2 * sum(tabbed) > len(tabbed):
        return _rows(text, "\t", path)

    def regularity(separator: str) -> int:
        sample = islice(_rows(text[: 2**16], separator, path), _SAMPLE)
        return max(Counter(len(c) for _, c in sample if len(c) >= width).values(), default=0)

    rows = {separator: regularity(separator) for separator in "\t,;"}
    if rows[","] == rows[";"] > rows["\t"]:
        raise InputError(f"{path}:1: commas and semicolons both divide it evenly; quote the names")
    return _rows(text, max(rows, key=rows.__getitem__), path)


def _rows(text: str, separator: str, path: Path) -> Iterator[Row]:
    for number, cells in _tabbed(text) if separator == "\t" else _quoted(text, separator, path):
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield number, cells


def _tabbed(text: str) -> Iterator[Row]:
    """Undoes a spreadsheet's quoting. A name such as `"Weird_Al"_Yankovic` stays as it is."""
    for number, line in enumerate(io.StringIO(text), 1):
        cells = [cell.strip() for cell in line.split("\t")]
        if '"' in line:
            cells = [
                c[1:-1].replace('""', '"').strip() if _QUOTED.fullmatch(c) else c for c in cells
            ]
        yield number, cells


def _quoted(text: str, separator: str, path: Path) -> Iterator[Row]:
    reader, number = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True), 1
    try:
        for cells in reader:
            yield number, [cell.strip() for cell in cells]
            number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}:{number}: {error}; is a quote left open?") from None
