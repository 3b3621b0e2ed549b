"""From files, frames and rows to facts."""

import logging
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from reasoner.errors import InputError
from reasoner.logic.arithmetic import constant
from reasoner.logic.facts.numbers import typed_columns
from reasoner.logic.facts.table import Column, Facts
from reasoner.logic.facts.totals import total_rows
from reasoner.logic.terms import Constant, Real, Text
from reasoner.tables import Table, read_table
from reasoner.tables.layouts import find_layout, id_space
from reasoner.tables.qualifiers import Qualifiers
from reasoner.tables.table import counted, listed

_log = logging.getLogger(__name__)


def read_facts(
    path: Path, decimal: str | None = None, totals: bool | None = None, **reading: Any
) -> Facts:
    """Of the predicate that the file is named after.

    Args:
        decimal: `point` or `comma`. The other mark may then stand between thousands.
        totals: Whether rows that look like totals are such, and so are left out.
        reading: For `read_table`.
    """
    table = read_table(path, **reading)
    columns, notes = _columns(table, decimal)
    if rows := [] if totals is False else total_rows(columns):
        if totals is None:
            raise InputError(
                f"{table.place(rows[-1])}: {listed(table.row(rows[-1]))} looks like a total; give"
                " --totals to leave such rows out, or --nototals if it is a row like the others"
            )
        table = table.without(rows).noting(f"left out {counted(len(rows), 'row')} of totals")
        columns, notes = _columns(table, decimal)
    for meaning in _meanings_in_a_graph(table):
        _log.warning("warning: %s: %s", table.source, meaning)
    return Facts(table.name, columns, table.source, table.lines, (table.describe(), *notes))


def from_rows(predicate: str, rows: Iterable[Iterable[Any]]) -> Facts:
    """Rows, records or a frame. Numbers stay numbers, and strings are names."""
    called = f"facts[{predicate!r}]"
    if isinstance(rows, str | Path | Mapping):
        raise InputError(f"{called}: expected rows or a DataFrame, not {rows!r:.40}")
    table = read_table(rows, called=called)
    return Facts(predicate, [_typed(table, cells) for cells in table.columns])


def _meanings_in_a_graph(table: Table) -> Iterator[str]:
    """A program gets every row and column, so its own rules must do what a graph's reader does."""
    titles = table.header or ()
    if not (found := find_layout(titles)):
        return
    layout, head, tail = found
    marks = Qualifiers(table, titles, (head, tail), ())
    for find, what, remedy in (
        (marks.denials, "false", "a rule must test it to leave them out"),
        (marks.directions, "undirected", "a rule must add the other direction"),
    ):
        with suppress(InputError):  # To a program, such a column may hold anything.
            for at, words in find().items():
                if rows := marks.rows({at: words}):
                    yield f"{titles[at]} marks {counted(len(rows), 'row')} as {what}; {remedy}"
    spaces = [id_space(titles[at]) or layout.spaces.get(titles[at].lower()) for at in (head, tail)]
    if all(spaces) and spaces[0] != spaces[1]:
        yield f"ids of {spaces[0]} and of {spaces[1]} join if they are equal; keep them apart"


def _columns(table: Table, decimal: str | None) -> tuple[list[Column], list[str]]:
    if table.typed:
        return [_typed(table, cells) for cells in table.columns], []
    return typed_columns(table, decimal)


def _typed(table: Table, cells: Sequence[Any]) -> Column:
    def term(row: int, cell: object) -> Constant:
        if isinstance(cell, bool):
            return str(cell).lower()
        if cell is None or isinstance(cell, str | int | Real | Text):
            return cell
        if isinstance(cell, float) and math.isfinite(cell):
            return constant(cell)
        raise InputError(f"{table.place(row)}: {cell!r} is neither a name nor a finite number")

    if not (kinds := set(map(type, cells)) - {type(None)}) <= {str, int}:
        cells = list(map(term, range(len(cells)), cells))
        kinds = set(map(type, cells)) - {type(None)}
    return Column(cells, frozenset(kinds))
