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
_ZEROS = re.compile(r"-?0[0-9]")


def typed_columns(table: Table, decimal: str | None) -> tuple[list[Column], list[str]]:
    """Also notes on what that took. Without `decimal`, only plain numbers are beyond doubt."""
    found, notes = list(map(_number_like, table.columns)), []
    is_unsure = not decimal and table.separator == ";"  # There, a point often divides thousands.
    shown = _decimals_shown(own for own, _ in found) if is_unsure else set()
    if shown == {"comma"}:
        decimal = "comma"
        notes.append("numbers have a decimal comma")
    columns = []
    for at, (cells, (own, gaps)) in enumerate(zip(table.columns, found, strict=True), 1):
        meanings: dict[Any, Constant] = _numbers(own, decimal, is_unsure and len(shown) != 1)
        if len(meanings) < len(own):
            doubt = _doubt(table, cells, set(own).difference(meanings), decimal)
            columns.append(Column(cells, doubt=doubt))
        elif own:
            kinds = frozenset(map(type, meanings.values()))
            meanings |= dict.fromkeys(gaps)
            columns.append(Column(cells, kinds, meanings))
            notes += (f"in column {at}, {gap} is no value" for gap in sorted(filter(None, gaps)))
        else:
            columns.append(Column(cells))
    return columns, notes


def _number_like(cells: Sequence[Any]) -> tuple[Collection[str], list[str | None]]:
    """Its distinct figures in order, and its gaps; or neither, if it holds names or codes."""
    if not _NUMBER_LIKE.fullmatch(next(dropwhile(_GAPS.__contains__, cells), "")):
        return (), []
    own = dict.fromkeys(cells)
    for gap in (gaps := [gap for gap in _GAPS if gap in own]):
        del own[gap]
    if _all(_INTEGER, own):
        return own, gaps
    is_figures = _all(_PLAIN, own) or (_all(_NUMBER_LIKE, own) and not any(map(_ZEROS.match, own)))
    return (own, gaps) if is_figures and not _all(_CODE, own) else ((), [])


def _all(pattern: re.Pattern[str], cells: Collection[str]) -> bool:
    """One match over all cells takes a third of the time of one for each."""
    text = "\n".join([*cells, ""])
    is_match = re.fullmatch(rf"(?>(?:(?>(?:{pattern.pattern})\n))*)", text) is not None
    return is_match and text.count("\n") == len(cells)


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
        texts = {c: c for c in (cells if _all(_PLAIN, cells) else filter(_PLAIN.fullmatch, cells))}
    if is_unsure and _all(_WRITTEN["comma"], cells):
        texts = {cell: text for cell, text in texts.items() if "." not in cell}
    integers = {cell: int(text) for cell, text in texts.items() if text.lstrip("-").isdecimal()}
    floats = {cell: float(text) for cell, text in texts.items() if cell not in integers}
    whole = set(integers.values())
    return integers | {
        cell: int(value) if value in whole else constant(value)
        for cell, value in floats.items()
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
