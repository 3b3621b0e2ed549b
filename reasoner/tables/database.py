"""Several tables that belong together: those of a database, of a folder, or some frames."""

import logging
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from reasoner.errors import InputError
from reasoner.runtime import memory
from reasoner.tables.reading import extension, is_frame, read_table
from reasoner.tables.table import Table, cell_text

_EXTENSIONS = ("csv", "tsv", "parquet", "pq")
CELL_BYTES = 450  # of memory, until the cell has become a fact

_log = logging.getLogger(__name__)


class Reference(NamedTuple):
    """A foreign key."""

    columns: tuple[str, ...]
    table: str
    to: tuple[str, ...] = ()  # that table's columns; by default its key


@dataclass(frozen=True)
class Stored:
    """A table as text, with what its source declares. An empty cell is `""`."""

    columns: Mapping[str, Sequence[str]]
    key: tuple[str, ...] = ()
    references: tuple[Reference, ...] = ()
    types: Mapping[str, str] = field(default_factory=dict)  # `number`, `date` or `other`
    required: tuple[str, ...] = ()  # the columns that cannot be empty

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))


@dataclass(frozen=True)
class Database:
    source: str  # for messages, and so without a password
    tables: Mapping[str, Stored]
    dialect: str | None = None  # SQLAlchemy's name for it; None for files and frames


def check_cells(source: Path | str, tables: Mapping[str, Stored]) -> int:
    """The number of cells that were read, unless they are too many for the memory."""
    cells = sum(len(each) * len(each.columns) for each in tables.values())
    memory.check_fits(f"{source}: reading {cells:,} of its cells", 0, CELL_BYTES, cells, "cells")
    return cells


def table_files(folder: Path) -> list[Path]:
    paths = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$")))
    return [path for path in paths if extension(path) in _EXTENSIONS]


def read_folder(folder: Path, skipped: Container[str] = (), **reading: Any) -> Database:
    """A table is named after its file. `reading` has the arguments of `read_table`."""
    tables: dict[str, Stored] = {}
    paths = table_files(folder)
    for path in paths:
        if (name := Path(path.name.removesuffix(".gz")).stem) in tables:
            raise InputError(f"{folder}: has two files for the table {name}; remove one")
        if name in skipped:
            tables[name] = Stored({})
            continue
        is_tsv = extension(path) == "tsv" and reading.get("header") is None
        options: dict[str, Any] = reading | {"header": True} if is_tsv else reading
        table = read_table(path, allows_lists=True, **options)
        _log.info("%s: %s", path, table.describe())
        tables[name] = _stored(table)
        check_cells(folder, tables)
    if others := sorted(p.name for p in set(folder.glob("[!.]*")) - set(paths)):
        _log.info("%s: only CSV, TSV and Parquet are read, and not %s", folder, ", ".join(others))
    return Database(str(folder), tables)


def read_frames(frames: Mapping[Any, Any]) -> Database:
    tables = {}
    for name, frame in frames.items():
        if not is_frame(frame):
            raise InputError(f"{name}: expected a DataFrame, not {frame!r:.40}")
        tables[str(name)] = _stored(read_table(frame, called=str(name), allows_lists=True))
        check_cells("DataFrames", tables)
    return Database("DataFrames", tables)


def _stored(table: Table) -> Stored:
    titles = [*(table.header or ()), *[""] * len(table.columns)]
    columns, types = {}, {}
    for place, (title, cells) in enumerate(zip(titles, table.columns, strict=False)):
        if not title and (place < table.index or all(cell is None for cell in cells)):
            continue
        if (name := title or f"column_{place + 1}") in columns:
            raise InputError(f"{table.source}: has two columns named {name}; rename one")
        kinds = set(map(type, cells)) - {type(None)}
        if not kinds <= {str, int, float, bool}:
            columns[name], types[name] = [""] * len(cells), "other"
            continue
        columns[name] = [repr(c) if type(c) is float else cell_text(c) for c in cells]
        if kinds and kinds <= {int, float}:
            types[name] = "number"
    return Stored(columns, types=types)
