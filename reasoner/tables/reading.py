"""Opens a table, in the format that a flag or its extension names."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from reasoner.errors import InputError
from reasoner.runtime.text import read_bytes, read_text
from reasoner.tables import records
from reasoner.tables.delimited import SEPARATORS, read_delimited, sample
from reasoner.tables.frames import is_frame, read_frame, read_parquet, read_rows
from reasoner.tables.graphml import read_graphml
from reasoner.tables.header import with_header, without_repeated_header
from reasoner.tables.layouts import known_titles
from reasoner.tables.sheets import read_sheet
from reasoner.tables.table import Table, counted, listed
from reasoner.tables.writing import from_text, heads_answers, heads_facts

_RECORDS = {
    "json": records.read_json,
    "jsonl": records.read_json_lines,
    "tuples": records.read_tuples,
    "edgelist": records.read_edge_list,
}
_BINARY = {"parquet": read_parquet, "graphml": read_graphml}
FORMATS = ("table", *SEPARATORS, *_RECORDS, "xlsx", *_BINARY)
# A `.csv` may have any separator, so it is not here.
_EXTENSIONS = {name: name for name in ("json", "jsonl", "xlsx", *_BINARY)}
_EXTENSIONS |= {"ndjson": "jsonl", "xlsm": "xlsx", "pq": "parquet"}

_DISGUISES = {  # what most lines of a text look like if it is no table
    "jsonl": ("JSON lines", r'\{\s*"?\w.*:.*\}'),
    "edgelist": ("NetworkX's edge list", r"\S+ \S+ \{(?:'.*)?\}"),
    "tuples": (
        "Python's tuples",
        r"(?:\d+\. |[-*] )?\[?(?:\([^()]*,.*\)|<[^<>]*,[^<>]*>)\]?[,.]?|\[+[^\[\]]*,.*\],?",
    ),
    "prolog": ("Prolog", r"[^\s(),]+\((?:[^()]*,.*\)\.|[^(),]*,[^(),]*\))"),
}
_OPENINGS = {  # and how such a text starts
    r"(?i:<!doctype html|<html)": "is a web page, not a table; download the raw file",
    r"(?:<\?xml[^>]*>\s*)?<graphml": "is GraphML; give --file_format=graphml",
    r"<\?xml|<rdf:RDF": "is XML, not a table; for RDF, give --file_format=rdf",
    r"(?:@prefix|@base|PREFIX) [^\n]*<": "is Turtle, not a table; give --file_format=ttl",
    r'\[\s*\{\s*"|\{\s*\n\s*"|\[\s*\n\s*\[': "is JSON; give --file_format=json",
    r"(?:strict )?(?:di)?graph\b[^\n,\t]*[{\[]\s*\n": "is DOT or GML; save it as GraphML",
}
_STOP = re.compile(r"(?:^|[ >])\.$")


def extension(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix[1:]


def read_table(
    source: Any,
    *,
    file_format: str | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    called: str | None = None,
    width: int | None = None,
    titles: Collection[str] = (),
    is_lookup: bool = False,
) -> Table:
    """Reads a path, a frame or rows. What is ambiguous raises InputError, which names a flag.

    Args:
        file_format: One of `FORMATS`, in place of what the extension says.
        header: Whether the first row is one, in a format that does not name its columns.
        sheet: Of a workbook that has several.
        called: What messages call a frame or rows.
        width: How many columns the caller needs, if it knows what they mean, as of facts or labels.
            A header is then known by its titles alone, spaces may separate cells, a row may end
            early, and a cell may be a list. Otherwise the table may be anything, and by default a
            `.csv` or a workbook has a header.
        titles: Those that the header is said to have.
        is_lookup: Whether rows are only looked up by a key. Then a header that is taken for a row
            does no harm, nor do more cells between tabs, and neither is refused.
    """
    if not isinstance(source, str | os.PathLike):
        if is_frame(source):
            return _checked(read_frame(source, called or "DataFrame"), width)
        table, default = read_rows(source, called or "rows"), False
        header = header if width or header else False
    else:
        path = Path(source).expanduser()
        table = _read_file(path, file_format, header, sheet, width)
        table = replace(table, name=Path(re.sub(r"(?i)\.gz$", "", path.name)).stem)
        is_sheet = table.typed or (table.separator is not None and extension(path) == "csv")
        table, default = _cleaned(table, header), is_sheet and not width
        if width and table.separator and not file_format:
            table = _without_full_stops(table)
    if table.header is None:
        named = [title.lower() for title in titles]
        is_too_wide = width and len(table.columns) > width  # The caller asks about that first.
        table = with_header(table, header, None if is_lookup or is_too_wide else default, named)
        table = _narrowed(
            table, len(table.columns) if is_lookup and table.separator == "\t" else width
        )
        table = without_repeated_header(table)
    return _checked(table, width)


def _read_file(
    path: Path, file_format: str | None, header: bool | None, sheet: str | None, width: int | None
) -> Table:
    if file_format not in (None, *FORMATS):
        raise InputError(f"file_format must be one of {', '.join(FORMATS)}, not {file_format!r}")
    source, kind = str(path), file_format or _EXTENSIONS.get(extension(path), "table")
    if kind == "xlsx":
        return read_sheet(source, read_bytes(path, "a ZIP archive", "an Excel workbook"), sheet)
    if kind in _BINARY:
        return _BINARY[kind](source, read_bytes(path, "a Parquet file"))
    if kind in _RECORDS:
        try:
            return _RECORDS[kind](source, read_text(path))
        except RecursionError:
            raise InputError(f"{source}: is nested too deeply") from None
    text = read_text(path, newline="").replace("\n\ufeff", "\n")  # Joined files have several marks.
    if (zero := text.find("\0")) >= 0:
        line = text.count("\n", 0, zero) + 1
        raise InputError(f"{path}:{line}: the file is not UTF-8 text; save it as UTF-8")
    lines, separator = sample(text), SEPARATORS.get(kind)
    if not file_format:
        _refuse_a_disguise(source, text, lines, width)
    is_ours = _is_ours("".join(lines[:1]).split("\t"), header)
    if not separator and not width and extension(path) in ("tsv", "facts"):
        separator = "\t"
    if not separator and is_ours and "\t" in lines[0]:
        separator = "\t"
    is_trusted = is_ours or (kind != "tsv" and file_format is not None)
    return read_delimited(source, text, separator, width or 1, is_trusted)


def _refuse_a_disguise(source: str, text: str, lines: list[str], width: int | None) -> None:
    for pattern, cause in _OPENINGS.items():
        if re.match(pattern, text[:1000].lstrip()):
            raise InputError(f"{source}: {cause}")
    for kind, (words, pattern) in _DISGUISES.items():
        alike = sum(bool(re.fullmatch(pattern, line.strip()[:1000])) for line in lines)
        if 2 * alike > len(lines) and (width or kind in ("jsonl", "edgelist")):
            raise InputError(
                f"{source}: looks like {words}; give --file_format={kind} to read it so, or"
                " --file_format=table if the brackets are part of the names"
            )


def _is_ours(titles: list[str], header: bool | None) -> bool:
    """Whether a command wrote the table, so that its cells are exact and some are escaped."""
    if header is False:
        return False
    return heads_facts(titles) or bool(
        header and heads_answers(titles) and not known_titles(titles)
    )


def _cleaned(table: Table, header: bool | None) -> Table:
    """Without spaces around cells, or else without our own escapes; and without blank rows."""
    first = table.row(0) if len(table) and table.header is None else []
    is_ours = _is_ours(first, header) and (heads_facts(first) or table.separator == "\t")
    clean = from_text if is_ours else str.strip

    def cleaned(column: list[Any]) -> list[Any]:
        if table.separator and all(cells := list(map(clean, column))):
            return cells
        return [(clean(cell) or None) if type(cell) is str else cell for cell in column]

    table = replace(table, columns=list(map(cleaned, table.columns)))
    if is_ours:
        table = table.noting("names are read as gridhorn wrote them")
    if any(map(all, table.columns)):
        return table
    blank: Iterable[int] = range(len(table))
    for column in table.columns:
        blank = [row for row in blank if column[row] is None]
    return table.without(list(blank))


def _without_full_stops(table: Table) -> Table:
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


def _narrowed(table: Table, width: int | None) -> Table:
    """To the width of its header or of most rows, without empty columns at the end."""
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
            raise InputError(
                f"{table.place(row)}: has {counted(length, 'cell')}, and {other} {usual}:"
                f" {listed(cells)}{hint}"
            )
    return replace(table, lengths=lengths if min(lengths) < usual else None)


def _is_empty(column: list[Any]) -> bool:
    return all(cell is None for cell in column)


def _checked(table: Table, width: int | None) -> Table:
    for place, column in enumerate(() if width or table.separator else table.columns):
        if not {tuple, dict}.isdisjoint(map(type, column)):
            row = next(row for row, cell in enumerate(column) if type(cell) in (tuple, dict))
            title = table.header[place] if table.header else f"column {place + 1}"
            raise InputError(f"{table.place(row)}: {title} holds a list or an object, not one cell")
    return table
