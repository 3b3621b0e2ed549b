"""Tables of any width as facts."""

import logging
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from numbers import Real as Fractional
from pathlib import Path
from typing import Any, NamedTuple

from reasoner.errors import InputError
from reasoner.logic.arithmetic import constant
from reasoner.logic.terms import Constant, Real, Text
from reasoner.runtime.tables import Table

_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,299})(?:\.[0-9]+)?")
_SAMPLE = 50  # cells that say whether a column is meant to hold numbers

_log = logging.getLogger(__name__)


class Facts(NamedTuple):
    predicate: str
    columns: list[Sequence[Constant]]  # none if it is empty and has no header


def read_facts(path: Path, header: bool | None = None) -> Facts:
    """Of the predicate that the file is named after, as text. By default a `.csv` has a header."""
    name = Path(re.sub(r"(?i)\.gz$", "", path.name))
    is_csv = name.suffix.lower() == ".csv"
    tab = "\t" if name.suffix.lower() in (".tsv", ".facts") else None
    table = Table(path, 2, tab, spaces=False)
    if is_csv and len(next(iter(table), (0, []))[1]) == 1:  # Other marks are part of its names.
        table = Table(path, 2, ",")
    columns = table.plain_columns() or _columns(table, path)
    while columns and not any(columns[-1]):  # Lines may end in tabs.
        columns.pop()
    start = is_csv if header is None else header
    if start and not all(column[0] for column in columns[1:]):
        _log.warning(
            "warning: %s: its header has empty cells; is a title above the real one?", path
        )
    for place, column in enumerate(columns := [column[start:] for column in columns], 1):
        if 2 * sum(is_numeric([cell]) for cell in column[:_SAMPLE]) >= len(column[:_SAMPLE]):
            odd = [c for c in set(column) if not (c.isdecimal() or _PLAIN_NUMBER.fullmatch(c))]
            if odd:
                _log.warning(
                    "warning: %s: column %d has %s, so its numbers are read as names",
                    *(path, place, repr(min(odd)) if min(odd) else "an empty cell"),
                )
    return Facts(name.stem, list(columns))


def _columns(table: Table, path: Path) -> list[list[str]]:
    cells: list[str] = []
    width = 0
    for number, row in table:
        if len(row) != (width := width or len(row)) and (len(row) < width or any(row[width:])):
            raise InputError(f"{path}:{number}: has {len(row)} cells, and the first row {width}")
        cells += row[:width]
    return [cells[place::width] for place in range(width)]


def is_numeric(column: Sequence[Any]) -> bool:
    """Only if every cell is a plain number, so that `007` stays text."""
    return all(map(_PLAIN_NUMBER.fullmatch, column[:1])) and all(
        map(_PLAIN_NUMBER.fullmatch, set(column))
    )


def with_numbers(facts: Facts) -> Facts:
    """For a table that was read as text."""

    def numbers(column: Sequence[Any]) -> list[Constant]:
        values = {cell: constant(float(cell)) if "." in cell else int(cell) for cell in set(column)}
        return list(map(values.__getitem__, column))

    return Facts(facts.predicate, [numbers(c) if is_numeric(c) else c for c in facts.columns])


def from_rows(predicate: str, rows: Iterable[Iterable[Any]]) -> Facts:
    """Rows or a DataFrame. Numbers stay numbers, and strings are names."""
    if isinstance(rows, str | Path | Mapping):
        raise InputError(f"facts[{predicate!r}]: expected rows or a DataFrame, not {rows!r:.40}")
    frame: Any = rows if hasattr(rows, "itertuples") else None
    if frame is not None:
        columns = [column.tolist() for _, column in frame.items()]
    else:
        listed: list[Any] = list(rows)
        if listed and isinstance(keys := listed[0], Mapping):
            if not all(isinstance(row, Mapping) and row.keys() == keys.keys() for row in listed):
                raise InputError(f"facts[{predicate!r}]: its records differ in their keys")
            listed = [map(row.get, keys) for row in listed]
        listed = [
            tuple(r) if isinstance(r, Iterable) and not isinstance(r, str) else (r,) for r in listed
        ]
        if len(set(map(len, listed))) > 1:
            raise InputError(f"facts[{predicate!r}]: its rows differ in length")
        columns = list(zip(*listed, strict=True))
    return Facts(predicate, [[_constant(cell, predicate) for cell in column] for column in columns])


def _constant(cell: object, predicate: str) -> Constant:
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, str):
        return str(cell)
    if isinstance(cell, Real | Text):
        return cell
    if isinstance(cell, Integral):
        return int(cell)
    if isinstance(cell, Fractional) and math.isfinite(cell):
        return constant(float(cell))
    raise InputError(f"facts[{predicate!r}]: {cell!r} is neither a name nor a number")
