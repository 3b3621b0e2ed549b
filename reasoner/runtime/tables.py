"""Rows of text cells, from files separated by tabs, commas, semicolons, bars or spaces."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, repeat
from pathlib import Path

from reasoner.errors import InputError
from reasoner.runtime.text import read_text

Row = tuple[int, list[str]]  # after the number of its first line

_QUOTED = re.compile('"(?:[^"]|"")*+"')
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_SAMPLE = 50  # rows that decide the separator

_log = logging.getLogger(__name__)


class Table:
    """The rows that are not blank, without spaces around cells.

    The separator is the tab if most rows have one. Otherwise it is the one that most often gives
    rows of one length: at least `width` cells, or failing that two. Spaces come last.
    """

    def __init__(
        self, path: Path, width: int, separator: str | None = None, *, spaces: bool = True
    ) -> None:
        self._path, self._spaces = path, spaces
        self._text = read_text(path).replace("\n\ufeff", "\n")  # Joined files have several marks.
        if (zero := self._text.find("\0")) >= 0:
            line = self._text.count("\n", 0, zero) + 1
            raise InputError(f"{path}:{line}: the file is not UTF-8 text; save it as UTF-8")
        self._separator = separator or self._find_separator(width)

    def __iter__(self) -> Iterator[Row]:
        return self._rows(self._separator, warn=True)

    def plain_columns(self) -> list[list[str]] | None:
        """Five times as quick as the rows. None unless all lines have as many unquoted cells."""
        separator, text = self._separator, self._text.rstrip("\n")
        if '"' in text or separator == " ":
            return None
        marks, *others = set(map(str.count, text.split("\n"), repeat(separator)))
        cells = list(map(str.strip, text.replace("\n", separator).split(separator)))
        columns = [cells[place :: marks + 1] for place in range(marks + 1)]
        return None if others or not all(map(any, zip(*columns, strict=False))) else columns

    def _find_separator(self, width: int) -> str:
        lengths: dict[str, list[int]] = {separator: [] for separator in "\t,;| "}
        for separator, own in lengths.items():
            with suppress(InputError):
                for _, cells in islice(self._rows(separator), _SAMPLE):
                    own.append(max(place + 1 for place, cell in enumerate(cells) if cell))
        if 2 * sum(length > 1 for length in lengths["\t"]) > len(lengths["\t"]):
            return "\t"
        for separators, least in (("\t,;|", width), (",;|", 2), (" ", 2))[: 2 + self._spaces]:
            even = {
                each: max(Counter(n for n in lengths[each] if n >= least).values(), default=0)
                for each in separators
            }
            best = max(even, key=even.__getitem__)
            if 2 * even[best] <= len(lengths[best]):
                continue
            if best == "," and even[","] == even[";"]:
                raise InputError(
                    f"{self._path}:1: commas and semicolons both divide it evenly; quote the names"
                )
            return best
        return max(",;|\t", key=lambda each: sum(length >= width for length in lengths[each]))

    def _rows(self, separator: str, warn: bool = False) -> Iterator[Row]:
        lines = (match[0] for match in _LINE.finditer(self._text))
        if separator == "\t":
            rows: Iterator[Row] = ((n, _split(line, "\t")) for n, line in enumerate(lines, 1))
        else:
            rows = self._quoted(lines, separator, warn)
        return (row for row in rows if any(row[1]))

    def _quoted(self, lines: Iterator[str], separator: str, warn: bool) -> Iterator[Row]:
        """The `csv` module forgives what would lose rows or quotes, so its work is checked."""
        plain = rf'[^"{separator}\n][^{separator}\n]*+'
        cell = rf" *+(?:{_QUOTED.pattern}(?: *(?=[{separator}]|$))?|{plain}|)"
        well_formed = re.compile(rf"{cell}(?:[{separator}]{cell})*+\n?")
        taken: list[str] = []

        def recorded() -> Iterator[str]:
            for line in lines:
                taken.append(line)
                yield line

        reader, number = csv.reader(recorded(), delimiter=separator, skipinitialspace=True), 1
        with suppress(csv.Error):  # A cell passed the size limit.
            for cells in reader:
                if '"' in taken[0] and not well_formed.fullmatch("".join(taken)):
                    if taken[1:] or taken[0].count('"') % 2:
                        break
                    cells = _split(taken[0], separator)
                elif (
                    warn
                    and taken[1:]
                    and min(s.count(separator) for s in taken) >= min(2, len(cells) - 1)
                ):
                    _log.warning(
                        "warning: %s:%d: a quoted cell takes in the next %d rows",
                        *(self._path, number, len(taken) - 1),
                    )
                yield number, [cell.strip() for cell in cells]
                number += len(taken)
                taken.clear()
        if taken:
            raise InputError(f"{self._path}:{number}: a cell does not end; is a quote left open?")


def _split(line: str, separator: str) -> list[str]:
    """Undoes a spreadsheet's quoting. A name such as `"Weird_Al"_Yankovic` stays as it is."""
    cells = [cell.strip() for cell in line.split(separator)]
    if '"' not in line:
        return cells
    return [c[1:-1].replace('""', '"').strip() if _QUOTED.fullmatch(c) else c for c in cells]
