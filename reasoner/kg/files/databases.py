"""Tells a source of related tables from other sources, and makes a graph of it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from reasoner.errors import InputError
from reasoner.kg.data.dataset import Dataset
from reasoner.kg.files.schema import Schema
from reasoner.tables.addresses import is_url
from reasoner.tables.database import Database, read_folder, read_frames
from reasoner.tables.layouts import find_layout, places

_SQLITE = b"SQLite format 3\0"


def is_sqlite(path: Path) -> bool:
    if not path.is_file():  # A look into a pipe would take its first bytes away.
        return False
    try:
        with path.open("rb") as file:
            return file.read(len(_SQLITE)) == _SQLITE
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def load_tables(
    source: str | Path | Mapping[Any, Any], schema: Schema, seed: int, **reading: Any
) -> tuple[str, Dataset]:
    """Of a URL, a SQLite file, a folder or some frames. Also what messages call it."""
    from reasoner.kg.files.relational.account import report  # Predicting must not wait for these.
    from reasoner.kg.files.relational.mapping import DirectMapping, skipped_tables

    if isinstance(source, Mapping):
        database = read_frames(source)
        _refuse_facts(database, schema, "give its frame alone")
    elif is_url(source) or not Path(source).is_dir():
        from reasoner.tables.sql import read_database

        database = read_database(source, skipped_tables(schema))
    else:
        database = read_folder(Path(source), skipped_tables(schema), **reading)
        _refuse_facts(database, schema, "give its file, or name it train")
    if not any(database.tables.values()):
        raise InputError(f"{database.source}: has no table with a row")
    report(mapping := DirectMapping(database, schema))
    return database.source, mapping.dataset(seed)


def _refuse_facts(database: Database, schema: Schema, advice: str) -> None:
    for name, table in database.tables.items():
        if name not in schema.tables and _lists_facts(list(table.columns), len(database.tables)):
            raise InputError(
                f"{database.source}: {name} is a list of facts; {advice}; or if it is a table like"
                " any other, say so in --schema"
            )


def _lists_facts(titles: list[str], tables: int) -> bool:
    """Whether its header is of a known layout. In a database, `start` and `end` prove none."""
    if not (found := find_layout(titles)):
        return False
    layout = found[0]
    is_plain = len(titles) <= 3 and tables == 1
    has_relation = places(titles, layout.relations) and (len(titles) == 3 or not layout.is_edges)
    return bool(is_plain or has_relation or any(title.startswith(":") for title in titles))
