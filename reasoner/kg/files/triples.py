"""Opens a file of facts, in the format that a flag or its extension names."""

import logging
from collections.abc import Container, Sequence
from pathlib import Path

from reasoner import tables
from reasoner.errors import InputError
from reasoner.kg.data.fact_table import FactTable, read_fact_table
from reasoner.kg.data.vocabulary import Triple
from reasoner.kg.files.formats import EXTENSIONS, FORMATS, RDF
from reasoner.kg.files.openke import is_split
from reasoner.kg.files.prolog import read_prolog_facts
from reasoner.kg.files.rdf import Literals, read_rdf
from reasoner.tables.table import from_rows

_log = logging.getLogger(__name__)


def open_facts(
    path: Path,
    columns: Sequence[str] | None = None,
    file_format: str | None = None,
    *,
    header: bool | None = None,
    sheet: str | None = None,
    relation: str | None = None,
    is_main: bool = False,
    entities: Container[str] = (),
    literals: Literals | None = None,
) -> FactTable:
    """Head, relation and tail, from a table, from RDF or from Prolog.

    Args:
        columns: As `FactTable` takes them.
        header: With `sheet`, as `read_table` takes them.
        relation: For a list of edges. By default it is named after the file.
        is_main: Whether blank nodes keep their plain names, as those of one file of a graph may.
        entities: Of the graph that the facts are about. Ids get their types where it has them so.
        literals: Takes those of RDF, which are otherwise left out.
    """
    if file_format not in (None, *(known := [*tables.FORMATS, *FORMATS])):
        raise InputError(f"file_format must be one of {', '.join(known)}, not {file_format!r}")
    if not columns and is_split(path):
        raise InputError(
            f"{path}: is a split in OpenKE's layout; give its folder, which has the names, or"
            " --columns=head,tail,relation"
        )
    kind = file_format or EXTENSIONS.get(tables.extension(path), "")
    if kind not in FORMATS:
        table = read_fact_table(
            path, columns, relation, file_format=file_format, header=header, sheet=sheet
        )
        table.keep_apart(entities)
        return table
    if columns:
        _log.warning("warning: %s: --columns has no effect on %s", path, FORMATS[kind])
    facts = read_prolog_facts(path) if kind == "prolog" else read_rdf(path, kind, is_main, literals)
    found = from_rows(str(path), FORMATS[kind], facts, range(1, len(facts) + 1))
    return FactTable(found, is_fixed=True)


def is_rdf(path: Path, file_format: str | None) -> bool:
    return (file_format or EXTENSIONS.get(tables.extension(path))) in RDF


def read_triples(path: Path, columns: Sequence[str] | None = None) -> list[Triple]:
    return [fact for _, fact in open_facts(path, columns)]
