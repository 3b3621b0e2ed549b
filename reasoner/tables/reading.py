"""Opens a table, in the format that a flag or its extension names."""

import os
import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from reasoner.errors import InputError
from reasoner.runtime.text import AS_COLUMNS, read_bytes, read_text
from reasoner.tables import records
from reasoner.tables.delimited import SEPARATORS, read_delimited, sample
from reasoner.tables.frames import is_frame, read_frame, read_parquet, read_rows
from reasoner.tables.graphml import GRAPHML, read_graphml
from reasoner.tables.header import with_header, without_repeated_header
from reasoner.tables.layouts import known_titles
from reasoner.tables.rows import cleaned, narrowed, refuse_lists, without_full_stops
from reasoner.tables.sheets import read_sheet
from reasoner.tables.table import Table
from reasoner.tables.writing import from_text, heads_facts, is_written_answers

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
    GRAPHML: "is GraphML; give --file_format=graphml",
    r"(?:<\?xml[^>]*>\s*)?<gexf": "is GEXF; save it as GraphML",
    r"(?i:\*vertices \d|\*network )": "is in Pajek's format; save it as GraphML",
    r"%%MatrixMarket": "is a Matrix Market file; save it as a list of edges",
    r"<\?xml|<rdf:RDF": "is XML, not a table; for RDF, give --file_format=rdf",
    r"(?:@prefix|@base|PREFIX) [^\n]*<": "is Turtle, not a table; give --file_format=ttl",
    r'\[\s*\{\s*"|\{\s*\n\s*"|\[\s*\n\s*\[': "is JSON; give --file_format=json",
    r"(?:strict )?(?:di)?graph\b[^\n,\t]*[{\[]\s*\n": "is DOT or GML; save it as GraphML",
}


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
    allows_lists: bool = False,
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
        is_lookup: Whether rows are only looked up by a key. Then stray rows do no harm, nor do
            more cells between tabs, and neither is refused.
        allows_lists: Whether a cell may be a list or an object, whatever the `width`.
    """
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        table = _read_file(path, file_format, header, sheet, width, is_lookup)
        table = replace(table, name=Path(re.sub(r"(?i)\.gz$", "", path.name)).stem)
        is_facts = (
            header is not False and len(table) and not table.header and heads_facts(table.row(0))
        )
        if table.is_ours or is_facts:  # A spreadsheet may have saved facts in another format.
            return _as_written(table, width)
        table = cleaned(table, str.strip)
        if width and table.separator and not file_format:
            table = without_full_stops(table)
        default = not width and (table.typed or extension(path) == "csv")
    elif is_frame(source):
        table, default = read_frame(source, called or "DataFrame"), False
    else:
        table, default = read_rows(source, called or "rows"), False
        header = header if width else bool(header)
    if table.header is None:
        # The caller asks what so many columns mean, before anything else.
        is_too_wide = width and sum(map(any, table.columns)) > width
        named = [title.lower() for title in titles]
        table = with_header(table, header, None if is_lookup or is_too_wide else default, named)
        is_any_width = is_lookup and table.separator == "\t"
        table = without_repeated_header(
            narrowed(table, len(table.columns) if is_any_width else width)
        )
    if not (width or table.separator or allows_lists):
        refuse_lists(table)
    return table


def _read_file(
    path: Path,
    file_format: str | None,
    header: bool | None,
    sheet: str | None,
    width: int | None,
    is_lookup: bool,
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
    text = read_text(path, newline="", weight=AS_COLUMNS)
    if (zero := text.find("\0")) >= 0:
        line = text.count("\n", 0, zero) + 1
        raise InputError(f"{path}:{line}: the file is not UTF-8 text; save it as UTF-8")
    lines, separator = sample(text), SEPARATORS.get(kind)
    first = "".join(lines[:1]).split("\t")
    is_answers = header and not known_titles(first) and is_written_answers(first, text)
    if separator in (None, "\t") and (is_answers or (header is not False and heads_facts(first))):
        return replace(read_delimited(source, text, "\t", 1, is_trusted=True), is_ours=True)
    if not (file_format or is_lookup):
        _refuse_a_disguise(source, text, lines, width)
    if not separator and not width and extension(path) in ("tsv", "facts"):
        separator = "\t"
    text = text.replace("\n\ufeff", "\n")  # Joined files have several marks.
    return read_delimited(source, text, separator, width or 1, file_format not in (None, "tsv"))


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


def _as_written(table: Table, width: int | None) -> Table:
    """Its cells are exact, but for the apostrophes of `as_text`."""
    table = cleaned(table, from_text)
    table = narrowed(replace(table.below(1), header=(titles := tuple(table.row(0)))), width)
    table = table.noting("names as gridhorn wrote them")
    return without_repeated_header(table) if heads_facts(titles) else table
