"""A table as named columns, with an account of how it was read."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any, Self

from reasoner.errors import InputError
from reasoner.runtime.wording import counted

Cell = str | int | float | bool | None

_VALUE = re.compile(
    r"[-+]?(?:\d[\d,]*+\.?\d*+|\.\d+)(?:[eE][-+]?\d+)?%?"
    r"|[-+]?\d{1,4}([-/.])\d\d?(?:\1\d{1,4})?(?:[T ]\d\d?:[\d:.]+(?:Z|[-+][\d:]+)?)?"
)
_SHOWN = 20  # titles in a description
_SPARE_CELLS = 10**7  # that padding may add to rows of unequal length


@dataclass(frozen=True)
class Table:
    """Columns of `Cell`s, all of one length. Where a caller allows lists, those are tuples."""

    source: str  # for messages
    kind: str  # the format, in words
    columns: list[list[Any]]
    lines: Sequence[int]  # each row's line in a text, or else its number from 1
    header: tuple[str, ...] | None = None
    name: str = ""  # of a file, without its extensions
    typed: bool = False
    separator: str | None = None
    index: int = 0
    is_ours: bool = False  # A command wrote it.
    lengths: Sequence[int] | None = None  # each row's number of cells, if they differ
    notes: tuple[str, ...] = ()  # what was left out or undone

    def __len__(self) -> int:
        return len(self.lines)

    def row(self, row: int) -> list[str]:
        """As text, without the empty cells at its end."""
        cells = [cell_text(column[row]) for column in self.columns]
        while cells and not cells[-1]:
            cells.pop()
        return cells

    def place(self, row: int) -> str:
        return f"{self.source}:{self.lines[row]}"

    def describe(self) -> str:
        header = f"header: {listed(self.header)}" if self.header else "no header"
        return "; ".join([self.kind, header, counted(len(self), "row"), *self.notes])

    def noting(self, note: str) -> Self:
        return replace(self, notes=(*self.notes, note))

    def below(self, rows: int) -> Self:
        """Without so many rows at the top."""
        columns, lengths = [c[rows:] for c in self.columns], self.lengths and self.lengths[rows:]
        return replace(self, columns=columns, lines=self.lines[rows:], lengths=lengths)

    def without(self, rows: Collection[int]) -> Self:
        if not (gone := set(rows)):
            return self

        def kept(cells: Sequence[Any]) -> list[Any]:
            return [cell for row, cell in enumerate(cells) if row not in gone]

        columns, lengths = list(map(kept, self.columns)), self.lengths and kept(self.lengths)
        return replace(self, columns=columns, lines=kept(self.lines), lengths=lengths)


def from_rows(source: str, kind: str, rows: Sequence[Sequence[Any]], lines: Sequence[int]) -> Table:
    """Short rows are padded with empty text."""
    lengths = list(map(len, rows))
    if (width := max(lengths, default=0)) * len(rows) > 2 * sum(lengths) + _SPARE_CELLS:
        line = lines[lengths.index(width)]
        raise InputError(f"{source}:{line}: has {width:,} cells, far more than the other rows")
    if len(set(lengths)) == 1:
        return Table(source, kind, [[row[at] for row in rows] for at in range(width)], lines)
    columns = list(map(list, zip_longest(*rows, fillvalue="")))
    return Table(source, kind, columns, lines, lengths=lengths or None)


def cell_text(cell: object) -> str:
    """A whole number has no point, though a gap in its column makes pandas store it as a float."""
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if cell is None else str(cell)


def is_value(cell: object) -> bool:
    """A number or a date."""
    return _VALUE.fullmatch(cell_text(cell)) is not None


def listed(cells: Sequence[str]) -> str:
    """For a message."""
    shown = (f"{cell:.60}" if cell and cell.isprintable() else f"{cell!r:.60}" for cell in cells)
    return ", ".join(list(shown)[:_SHOWN]) + ", ..." * (len(cells) > _SHOWN)
