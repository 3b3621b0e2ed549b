"""Text whose cells are separated by tabs, commas, semicolons, bars or spaces."""

import csv
import io
import logging
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice, repeat

from reasoner.errors import InputError
from reasoner.runtime.text import AS_ROWS, check_room
from reasoner.tables.table import Table, from_rows

SEPARATORS = {"tsv": "\t", "csv": ",", "semicolons": ";", "bars": "|", "spaces": " "}

_WORDS = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars", " ": "spaces"}
_SEP_LINE = re.compile(r'"?sep=([^\w"\r\n])"?[,;\t]*(?=[\r\n]|$)', re.IGNORECASE)
_QUOTED = re.compile('"(?:[^"]|"")*+"')
# A cell that starts with a quote, which is still open at the next tab or line.
_HELD = re.compile(r'"(?<![^\t\r\n ]")(?:[^"\t\r\n]|"")*+[\t\r\n]')
_LINE = re.compile(r"[^\r\n]+")
_LINE_END = re.compile(r"\r\n?|(?<!\r)\n")
_CHUNK = 2**20  # characters that are split at once
_COMMENT = re.compile("[#%]+(?: |$)")
_SAMPLE = 50  # rows that decide the separator

_log = logging.getLogger(__name__)

csv.field_size_limit(2**30)


def sample(text: str) -> list[str]:
    """The first lines that are neither blank nor comments."""
    lines = (match[0] for match in _LINE.finditer(text))
    return list(islice((s for s in lines if s.strip() and not _COMMENT.match(s)), _SAMPLE))


def read_delimited(
    source: str, text: str, separator: str | None, width: int, is_trusted: bool
) -> Table:
    """Every row, with its cells as they stand.

    Args:
        separator: Unless a `sep=` line names one. By default the one that divides rows evenly.
        width: The number of columns that is expected. Spaces never divide a table of any width, 1.
        is_trusted: Whether a quoted cell may hold what looks like rows.
    """
    if declared := _SEP_LINE.match(text):
        separator, text = declared[1], text[declared.end() :]
    separator = separator or _find_separator(source, sample(text), width)
    kind = _WORDS.get(separator, repr(separator))
    is_plain = '"' not in text or (separator == "\t" and not is_trusted and not _HELD.search(text))
    if is_plain and separator != " " and (columns := _plain_columns(text, separator)):
        return Table(source, kind, columns, range(1, len(columns[0]) + 1), separator=separator)
    check_room(source, len(text), AS_ROWS)
    lines = io.StringIO(text, newline="").readlines()
    with suppress(csv.Error):
        if len(rows := list(_reader(iter(lines), separator))) == len(lines):
            table = from_rows(source, kind, rows, range(1, len(rows) + 1))
            return replace(table, separator=separator)
    numbered = dict(_rows(source, lines, separator, is_trusted))
    table = from_rows(source, kind, list(numbered.values()), list(numbered))
    return replace(table, separator=separator)


def _find_separator(source: str, lines: list[str], width: int) -> str:
    def lengths(separator: str) -> list[int]:
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        filled = ([at + 1 for at, cell in enumerate(row) if cell.strip()] for row in rows)
        return [places[-1] for places in filled if places]

    found = {separator: lengths(separator) for separator in _WORDS}
    if 2 * sum(length > 1 for length in found["\t"]) > len(found["\t"]):
        return "\t"
    for separators, least in [("\t,;|", max(width, 2)), (",;|", 2), (" ", 2)][: 2 + (width > 1)]:
        even = {
            each: max(Counter(n for n in found[each] if n >= least).values(), default=0)
            for each in separators
        }
        best = max(even, key=even.__getitem__)
        if 2 * even[best] <= len(found[best]) or (width == 1 and found[best][0] == 1):
            continue
        if best == "," and even[","] == even[";"]:
            raise InputError(
                f"{source}:1: commas and semicolons both divide it evenly; give --file_format=csv"
                " or --file_format=semicolons"
            )
        return best
    if width == 1:  # Marks that the first row lacks are part of the names below it.
        return max(",;|\t", key=lambda each: found[each][:1])
    return max(",;|\t", key=lambda each: sum(length >= width for length in found[each]))


def _plain_columns(text: str, separator: str) -> list[list[str]] | None:
    """Several times as quick as `csv`, and equal cells are one object.

    None unless all lines have as many cells.
    """
    columns, once, start, stop = list[list[str]](), dict[str, str](), 0, len(text)
    while stop and text[stop - 1] in "\r\n":
        stop -= 1
    while start <= stop:
        end = _LINE_END.search(text, start + _CHUNK, stop)
        part = text[start : end.start() if end else stop].replace("\r\n", "\n").replace("\r", "\n")
        marks, *others = set(map(str.count, part.split("\n"), repeat(separator)))
        if others or len(columns := columns or [[] for _ in range(marks + 1)]) != marks + 1:
            return None
        cells = part.replace("\n", separator).split(separator)
        if '"' in part:
            cells = [_unquoted(cell) if '"' in cell else cell for cell in cells]
        for place, column in enumerate(columns):
            column += map(once.setdefault, own := cells[place :: marks + 1], own)
        start = end.end() if end else stop + 1
    return columns


def _reader(lines: Iterator[str], separator: str) -> Iterator[tuple[str, ...]]:
    # Unlike lists, tuples of text are soon left alone by the garbage collector.
    return map(tuple, csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))


def _rows(
    source: str, lines: list[str], separator: str, is_trusted: bool
) -> Iterator[tuple[int, tuple[str, ...]]]:
    """Each after its line, where cells span lines or quotes are part of names."""
    start = end = 0

    def rest() -> Iterator[str]:
        nonlocal end
        while end < len(lines):
            end += 1
            yield lines[end - 1]

    reader = _reader(rest(), separator)
    while (start := end) < len(lines):
        place = f"{source}:{start + 1}"
        try:
            cells = next(reader)
        except csv.Error:
            cells, reader = None, _reader(rest(), separator)
        if cells and end > start + 1 and not is_trusted:
            marks = [line.count(separator) for line in lines[start:end]]
            cells = cells if _is_one_row(place, marks, len(cells), separator) else None
        if cells is None:
            if separator != "\t" and (end > start + 1 or lines[start].count('"') % 2):
                raise InputError(f"{place}: a cell does not end; is a quote left open?")
            cells, end = _with_stray_quotes(lines[start], separator), start + 1
        yield start + 1, cells


def _is_one_row(place: str, marks: list[int], cells: int, separator: str) -> bool:
    """Of lines that a quoted cell joins. `marks` counts each one's separators."""
    if separator == "\t":  # Most such files know no quoting.
        return min(marks) < max(cells - 1, 1)
    taken = f"{place}: a quoted cell takes in the next {len(marks) - 1} rows"
    if set(marks) == {cells - 1} != {0}:
        name = next((name for name, mark in SEPARATORS.items() if mark == separator), "table")
        raise InputError(f"{taken}; is a quote left open? If not, give --file_format={name}")
    if min(marks) >= 2:
        _log.warning("warning: %s", taken)
    return True


def _with_stray_quotes(line: str, separator: str) -> tuple[str, ...]:
    """Quotes count only around a whole cell, so `"Weird_Al"_Yankovic` stays as it is."""
    mark = re.escape(separator)
    cells = re.findall(
        rf"( *+{_QUOTED.pattern} *?|[^{mark}]*+){mark}", line.rstrip("\r\n") + separator
    )
    return tuple(map(_unquoted, cells))


def _unquoted(cell: str) -> str:
    quoted = _QUOTED.fullmatch(cell.strip(" "))
    return quoted[0][1:-1].replace('""', '"') if quoted else cell
