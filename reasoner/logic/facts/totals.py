"""Finds the rows of a table that only add up the others."""

import math
import re
from collections.abc import Sequence

from reasoner.logic.facts.numbers import value_of
from reasoner.logic.facts.table import Column
from reasoner.logic.terms import Constant

_WORDS = "totals?|totale|totaal|sum|summe|gesamt|insgesamt|итого|合計|合计"
_TOTAL = re.compile(rf"(?i)(?:(?:.* |sub-?)?(?:{_WORDS})|(?:{_WORDS}) .*):?")
_ROUNDING = 0.005  # of a cell that is shown in cents


def total_rows(columns: Sequence[Column]) -> list[int]:
    """None unless the last row, or the first, is one. Then also those that are called subtotals."""
    size = len(columns[0].cells) if columns else 0
    for row in (size - 1, 0) if size > 1 else ():
        if _is_total(columns, row, is_last=row > 0):
            named = (
                other
                for column in columns
                if _is_word(column.cells[row])
                for other, cell in enumerate(column.cells)
                if _is_word(cell)
            )
            return sorted({row, *named})
    return []


def _is_total(columns: Sequence[Column], row: int, is_last: bool) -> bool:
    """A last row may be known by the bare word; any other by a word, or no name, and its sums."""
    filled = [column for column in columns if _term(column, row) is not None]
    figures = [
        column for column in filled if column.doubt or value_of(_term(column, row)) is not None
    ]
    names = [c.cells[row] for c in filled if not c.doubt and value_of(_term(c, row)) is None]
    if not figures or not all(map(_is_word, names[:1])):
        return False
    if is_last and names and re.fullmatch(rf"(?i)(?:grand )?(?:{_WORDS}):?", str(names[0])):
        return True
    if names:
        return any(_adds_up(column, row) for column in figures)
    is_unnamed = is_last and len(columns[0].cells) > 2 and columns[0].cells[row] is None
    return is_unnamed and all(_adds_up(column, row) for column in figures)


def _adds_up(column: Column, row: int) -> bool:
    values, total = list(map(value_of, column.terms())), value_of(_term(column, row))
    if total is None:
        return False
    return abs(math.fsum(filter(None, values)) - 2 * total) <= _ROUNDING * len(values)


def _term(column: Column, row: int) -> Constant:
    return column.meanings.get(column.cells[row], column.cells[row])


def _is_word(cell: object) -> bool:
    return isinstance(cell, str) and _TOTAL.fullmatch(cell) is not None
