"""Opens a file of facts, in the format that a flag or its extension names."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from reasoner.errors import InputError
from reasoner.kg.data.columns import TITLE_ROWS, Layout, Row
from reasoner.kg.data.fact_table import FactTable
from reasoner.kg.data.vocabulary import Triple
from reasoner.kg.files import records
from reasoner.kg.files.formats import EXTENSIONS, FORMATS, RDF, extension
from reasoner.kg.files.prolog import read_prolog_facts
from reasoner.kg.files.rdf import read_rdf
from reasoner.runtime.tables import Table

_RECORDS = {"jsonl": records.json_lines, "json": records.json_list, "tuples": records.tuples}
_SEPARATORS = {"csv": ",", "tsv": "\t"}
_DISGUISES = {  # what a row of a table looks like if the file is no table
    "jsonl": re.compile(r'\{\s*"?\w.*:.*\}'),
    "tuples": re.compile(
        r"(?:\d+\. |[-*] )?\[?(?:\([^()]*,.*\)|<[^<>]*,[^<>]*>)\]?[,.]?|\[+[^\[\]]*,.*\],?"
    ),
    "prolog": re.compile(r"[^\s(),]+\((?:[^()]*,.*\)\.|[^(),]*,[^(),]*\))"),
}

_log = logging.getLogger(__name__)


def open_facts(
    path: Path,
    columns: Sequence[str] | None = None,
    file_format: str | None = None,
    *,
    relation: str | None = None,
    is_main: bool = False,
) -> FactTable:
    """Head, relation and tail, from a file of any of the `FORMATS`.

    Args:
        columns: As `find_layout` takes them.
        relation: For a list of edges. By default it is named after the file.
        is_main: Whether blank nodes keep their plain names, as those of one file of a graph may.
    """
    if file_format not in (None, *FORMATS):
        raise InputError(f"file_format must be one of {', '.join(FORMATS)}, not {file_format!r}")
    kind = file_format or EXTENSIONS.get(extension(path), "table")
    if kind in (*RDF, "prolog"):
        if columns:
            _log.warning("warning: %s: --columns has no effect on %s", path, FORMATS[kind])
        facts = read_prolog_facts(path) if kind == "prolog" else read_rdf(path, kind, is_main)
        return FactTable(str(path), enumerate(map(list, facts), 1), layout=Layout(0, 1, 2, 3))
    if kind in _RECORDS:
        rows, titled = records.as_rows(path, _RECORDS[kind](path))
    else:
        table = Table(path, 3, _SEPARATORS.get(kind))
        if not file_format:
            _refuse_a_disguise(path, table)
        rows, titled = table if file_format else _without_full_stops(table), False
    name = relation or path.name.removesuffix(".gz").rsplit(".", 1)[0] or path.name
    return FactTable(str(path), rows, columns, relation=name, titled=titled)


def read_triples(path: Path, columns: Sequence[str] | None = None) -> list[Triple]:
    return [fact for _, fact in open_facts(path, columns)]


def _refuse_a_disguise(path: Path, table: Table) -> None:
    lines = [",".join(cells) for _, cells in islice(table, TITLE_ROWS)]
    for kind, pattern in _DISGUISES.items():
        if 2 * sum(bool(pattern.fullmatch(line[:1000])) for line in lines) > len(lines):
            raise InputError(
                f"{path}: looks like {FORMATS[kind]}; give --file_format={kind} to read it so, or"
                " --file_format=table if the brackets are part of the names"
            )


def _without_full_stops(table: Table) -> Iterable[Row]:
    """If every row below the first ends with one, as statements do."""

    def is_statement(cells: list[str]) -> bool:
        return next(filter(None, reversed(cells))).endswith(".")

    def shortened() -> Iterator[Row]:
        for number, cells in table:
            last = max(place for place, cell in enumerate(cells) if cell)
            yield number, [*cells[:last], cells[last].removesuffix(".").rstrip()]

    rows = (cells for _, cells in table if not cells[0].startswith(("#", "@")))
    top = list(islice(rows, 3))
    is_dotted = (
        sum(map(is_statement, top)) > 1
        and all(map(is_statement, top[1:]))
        and all(map(is_statement, rows))
    )
    return shortened() if is_dotted else table
