"""Which columns of text hold numbers, as spreadsheets, Python and R write them."""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from itertools import dropwhile
from typing import Any

from reasoner.logic.arithmetic import constant
from reasoner.logic.facts.table import Column, Doubt
from reasoner.logic.terms import Constant, Real
from reasoner.tables import Table

DECIMALS = ("point", "comma")

# Among numbers, these say that a value is missing. Among names, NA may be Namibia.
_GAPS = frozenset([None, *"NA N/A n/a #N/A NaN nan NULL null None <NA> \\N".split()])
_WHOLE = r"(?:0|[1-9][0-9]{0,299})"
_INTEGER = re.compile(rf"-?{_WHOLE}")
_PLAIN = re.compile(rf"-?(?:{_WHOLE}(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]{{1,3}})?")
_CODE = re.compile(r"-?[0-9]+(?:[eE][0-9]+)?")  # No program writes a number as 1e3.
_BLANKS = " '\u2019\u00a0\u202f"  # that may stand between thousands
_WRITTEN = {
    name: re.compile(
        rf"[-\u2212]?(?:{_WHOLE}|[1-9][0-9]{{0,2}}(?:[{groups}{_BLANKS}][0-9]{{3}}){{1,99}})"
        rf"(?:[{mark}][0-9]+)?(?:[eE][-+]?[0-9]{{1,3}})?"
    )
    for name, mark, groups in [("point", ".", ","), ("comma", ",", ".")]
}
_NUMBER_LIKE = re.compile(
    rf"[-+(\u2212]?[$€£¥]? ?-?(?:[0-9.][0-9.,{_BLANKS}]*(?:[eE][-+]?[0-9]+)?|(?i:inf|infinity))"
    r"[%$€£¥]?\)?|#[A-Z/0]+[!?]"
)
_ZEROS = re.compile(r"-?0[0-9].*")


def typed_columns(table: Table, decimal: str | None) -> tuple[list[Column], list[str]]:
    """Also notes on what that took. Without `decimal`, only plain numbers are beyond doubt."""
    spellings, notes = list(map(_number_like, table.columns)), []
    if not decimal and table.separator == ";" and _decimals_shown(spellings) == {"comma"}:
        decimal = "comma"
        notes.append("numbers have a decimal comma")
    # Semicolons are usual where a point divides thousands.
    is_unsure = not decimal and table.separator == ";" and _decimals_shown(spellings) != {"point"}
    columns = []
    for at, (cells, own) in enumerate(zip(table.columns, spellings, strict=True), 1):
        if not own or any(map(_ZEROS.fullmatch, own)) or _are_codes(own):
            columns.append(Column(cells))
            continue
        meanings: dict[Any, Constant] = _numbers(own, decimal, is_unsure)
        if odd := own - meanings.keys():
            columns.append(Column(cells, doubt=_doubt(table, cells, odd, decimal)))
            continue
        kinds, gaps = frozenset(map(type, meanings.values())), _GAPS.intersection(cells)
        columns.append(Column(cells, kinds, meanings | dict.fromkeys(gaps)))
        notes += (f"in column {at}, {gap} is no value" for gap in sorted(filter(None, gaps)))
    return columns, notes


def _number_like(cells: Sequence[Any]) -> set[str]:
    """Its distinct cells but the gaps; none unless all look like numbers."""
    first = next(dropwhile(_GAPS.__contains__, cells), "")
    found = set(cells) - _GAPS if _NUMBER_LIKE.fullmatch(first) else set()
    return found if all(map(str.isdecimal, found)) or _all(_NUMBER_LIKE, found) else set()


def _all(pattern: re.Pattern[str], cells: Iterable[str]) -> bool:
    return all(map(pattern.fullmatch, cells))


def _are_codes(cells: Collection[str]) -> bool:
    return not all(map(str.isdecimal, cells)) and _all(_CODE, cells) and not _all(_INTEGER, cells)


def _decimals_shown(columns: Iterable[Collection[str]]) -> set[str]:
    """Those that are the only way to read some column."""
    ways = ([name for name in DECIMALS if _all(_WRITTEN[name], own)] for own in columns)
    return {own[0] for own in ways if len(own) == 1}


def _numbers(cells: Collection[str], decimal: str | None, is_unsure: bool) -> dict[str, Constant]:
    """Of those cells that are numbers. A value that is also spelled as an integer is one."""
    if _all(_INTEGER, cells):
        return dict(zip(cells, map(int, cells), strict=True))
    if decimal:
        marks = dict.fromkeys(_BLANKS + ",.", "") | {"\u2212": "-", ".,"[decimal == "comma"]: "."}
        plain = str.maketrans(marks)
        texts = {cell: cell.translate(plain) for cell in cells if _WRITTEN[decimal].fullmatch(cell)}
    else:
        texts = {cell: cell for cell in cells if _PLAIN.fullmatch(cell)}
    if is_unsure and _all(_WRITTEN["comma"], cells):
        texts = {cell: text for cell, text in texts.items() if "." not in cell}
    integers = {int(text) for text in texts.values() if _INTEGER.fullmatch(text)}
    values = {c: int(t) if _INTEGER.fullmatch(t) else float(t) for c, t in texts.items()}
    return {
        cell: int(value) if value in integers else constant(value)
        for cell, value in values.items()
        if math.isfinite(value)
    }


def _doubt(table: Table, cells: Sequence[Any], odd: Collection[str], decimal: str | None) -> Doubt:
    row = next(row for row, cell in enumerate(cells) if cell in odd)
    flags = [f"--decimal={d}" for d in DECIMALS if d != decimal and _all(_WRITTEN[d], odd)]
    remedy = f"give {' or '.join(flags)}" if flags else "write a plain number, or leave it empty"
    cause = f"its column is used as numbers, and {cells[row]} is not plainly one"
    return Doubt(f"{table.place(row)}: {cause}; {remedy}", bool(flags))


def value_of(term: Constant) -> float | None:
    return term.value if isinstance(term, Real) else term if isinstance(term, int) else None
