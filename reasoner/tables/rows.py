"""Makes the rows of a table regular, or refuses the one that is not."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from reasoner.errors import InputError
from reasoner.tables.table import Table, counted, listed

_STOP = re.compile(r"(?:^|[ >])\.$")


def cleaned(table: Table, clean: Callable[[str], str]) -> Table:
    """With `clean` applied to each text, None in empty cells, and no blank rows."""

    def cells(column: list[Any]) -> list[Any]:
        if table.separator and all(found := list(map(clean, column))):
            return found
        return [(clean(cell) or None) if type(cell) is str else cell for cell in column]

    table = replace(table, columns=list(map(cells, table.columns)))
    if any(map(all, table.columns)):
        return table
    blank: Iterable[int] = range(len(table))
    for column in table.columns:
        blank = [row for row in blank if column[row] is None]
    return table.without(list(blank))


def without_full_stops(table: Table) -> Table:
    """If every row ends as a statement does: with one that stands apart, or after `<name>`."""
    if len(table) < 2 or not _STOP.search(table.row(len(table) - 1)[-1]):
        return table
    ends = {row: len(table.row(row)) - 1 for row in range(len(table))}
    stops = {row: at for row, at in ends.items() if _STOP.search(table.columns[at][row] or "")}
    if any(row and not table.row(row)[0].startswith(("#", "@")) for row in ends.keys() - stops):
        return table
    columns = list(map(list, table.columns))
    for row, at in stops.items():
        columns[at][row] = columns[at][row].removesuffix(".").rstrip() or None
    return replace(table, columns=columns).noting("left out the full stop after each row")


def narrowed(table: Table, width: int | None) -> Table:
    """To the width of its header or of most rows, without empty columns at the end.

    With a `width`, as `read_table` takes it, rows may end early.
    """
    header, columns = list(table.header or ()), list(table.columns)
    while header and not header[-1] and _is_empty(columns[len(header) - 1]):
        header.pop()
    while len(columns) > len(header) and _is_empty(columns[-1]):
        columns.pop()
    table = replace(table, columns=columns, header=tuple(header) or None)
    if not table.lengths:
        return table
    lengths = [min(length, len(columns)) for length in table.lengths]
    usual = len(header) or Counter(lengths).most_common(1)[0][0]
    if not header and len(columns) <= (width or 0):
        usual = len(columns)
    for row, length in enumerate(lengths):
        if length != usual and (len(table.row(row)) > usual or (length < usual and not width)):
            cells, other = table.row(row), "the header has" if header else "other rows have"
            hint = "; put a name in quotes if it holds a separator" * (len(cells) > usual)
            if header and set(lengths) == {usual + 1}:
                hint = "; so has every row. If R wrote it, pass row.names=FALSE, or add a title"
            raise InputError(
                f"{table.place(row)}: has {counted(length, 'cell')}, and {other} {usual}:"
                f" {listed(cells)}{hint}"
            )
    return replace(table, lengths=lengths if min(lengths) < usual else None)


def _is_empty(column: list[Any]) -> bool:
    return all(cell is None for cell in column)


def refuse_lists(table: Table) -> None:
    for place, column in enumerate(table.columns):
        if not {tuple, dict}.isdisjoint(map(type, column)):
            row = next(row for row, cell in enumerate(column) if type(cell) in (tuple, dict))
            title = table.header[place] if table.header else f"column {place + 1}"
            raise InputError(f"{table.place(row)}: {title} holds a list or an object, not one cell")
