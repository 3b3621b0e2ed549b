"""Reads a SQLite file, or a database by its SQLAlchemy URL. Nothing is ever written to it."""

import logging
import sqlite3
import warnings
from collections.abc import Container, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from reasoner.errors import InputError, LimitError
from reasoner.runtime import memory
from reasoner.tables.addresses import without_password
from reasoner.tables.database import CELL_BYTES, Database, Reference, Stored, check_cells
from reasoner.tables.frames import typed_cell
from reasoner.tables.table import cell_text

MAX_CELLS = 50_000_000

_TYPES = {
    "number": (sa.Integer, sa.Numeric, sa.Float),
    "date": (sa.Date, sa.DateTime),
    "other": (sa.LargeBinary, sa.BINARY, sa.VARBINARY, sa.JSON, sa.ARRAY),
}
_ROW_ORDERS = {"sqlite": ["_rowid_"], "postgresql": ["tableoid", "ctid"]}
_PARTS = {  # tables that only store another table's rows, or its index
    "sqlite": "SELECT name FROM pragma_table_list WHERE type = 'shadow'",
    "postgresql": "SELECT relname FROM pg_class WHERE relispartition AND pg_table_is_visible(oid)",
}

_log = logging.getLogger(__name__)


def read_database(source: str | Path, skipped: Container[str] = ()) -> Database:
    """The tables of its default schema, without views. `skipped` ones come without rows."""
    shown, secrets = without_password(str(source)), list[str]()
    try:
        if not isinstance(source, Path):
            url = _parsed(source)
            secrets = [url.password or "", *url.normalized_query.get("password", ())]
        engine = _sqlite(source) if isinstance(source, Path) else _engine(url)
        with engine.connect() as connection, warnings.catch_warnings():
            warnings.simplefilter("ignore", sa.exc.SAWarning)  # of types that it does not know
            return Database(shown, _tables(connection, shown, skipped), engine.dialect.name)
    except ImportError as error:
        wanted = "'gridhorn[postgres]'" if error.name == "psycopg" else f"one that has {error.name}"
        cause = f"its driver is missing; pip install {wanted}"
    except sa.exc.NoSuchModuleError:
        cause = "is not the URL of a database that SQLAlchemy knows; download a file first"
    except (sa.exc.SQLAlchemyError, UnicodeError) as error:
        cause = str(getattr(error, "orig", None) or error).strip().partition("\n")[0]
        cause += "".join(getattr(error, "__notes__", ()))
    for secret in filter(None, secrets):
        cause = cause.replace(secret, "***")
    raise InputError(f"{shown}: {without_password(cause)}")  # Here it has no context to leak.


def column(name: str) -> sa.ColumnClause[Any]:
    return sa.column(sa.quoted_name(name, True))


def table(name: str, columns: Iterable[str]) -> sa.TableClause:
    return sa.table(sa.quoted_name(name, True), *map(column, dict.fromkeys(columns)))


def row_order(dialect: str, columns: Iterable[Any]) -> list[Any]:
    """By which the rows of a table without a key are numbered."""
    return list(map(sa.literal_column, _ROW_ORDERS.get(dialect, ()))) or list(columns)


def _parsed(text: str) -> sa.URL:
    try:
        url = sa.make_url(text.replace("postgres://", "postgresql://", 1))
    except (sa.exc.ArgumentError, ValueError):
        url = None
    # The rest of a password with an @ would be taken for the host, and be sent and shown.
    if url is None or (url.password and (text.count("@") > 1 or "password=" in url.password)):
        raise InputError(
            "the database's URL must look like postgresql://user:password@host:5432/name, with"
            " %40 for any other @"
        )
    return url


def _engine(url: sa.URL) -> sa.Engine:
    if url.get_backend_name() == "sqlite":
        return _sqlite(Path((url.database or "").removeprefix("file:")).expanduser())
    options = {}
    if url.get_backend_name() == "postgresql":  # All tables are of one moment.
        options = {"postgresql_readonly": True, "isolation_level": "REPEATABLE READ"}
    return sa.create_engine(url, poolclass=sa.NullPool, execution_options=options)


def _sqlite(path: Path) -> sa.Engine:
    if not path.is_file():
        raise InputError(f"{path}: is no SQLite file")
    address = f"{path.resolve().as_uri()}?mode=ro"
    return sa.create_engine(
        "sqlite://", creator=lambda: sqlite3.connect(address, uri=True), poolclass=sa.NullPool
    )


def _tables(connection: sa.Connection, source: str, skipped: Container[str]) -> dict[str, Stored]:
    if connection.dialect.name == "postgresql":  # They decide how a value is spelled.
        connection.exec_driver_sql("SET TIME ZONE 'UTC'")
        connection.exec_driver_sql("SET DateStyle = ISO")
    inspector, tables, cells = sa.inspect(connection), {}, 0
    most = min(MAX_CELLS, memory.granted() // CELL_BYTES)
    parts = _parts(connection)
    for name in sorted(set(inspector.get_table_names()) - parts):
        if name in skipped:
            tables[name] = Stored({})
            continue
        try:
            tables[name] = _table(connection, inspector, name, most - cells)
        except sa.exc.DBAPIError as error:
            error.add_note(f"; --schema can skip the table {name}")
            raise
        if (cells := check_cells(source, tables)) > MAX_CELLS:
            raise LimitError(
                f"{source}: with {name} it has more than the limit of {MAX_CELLS:,} cells; skip"
                " some tables with --schema"
            )
    resolved = {name: _resolved(each, tables) for name, each in tables.items()}
    unread = {name.lower() for name in tables if name in skipped} | set(map(str.lower, parts))
    for name, own in tables.items():
        followed = {c.lower() for each in resolved[name].references for c in each.columns}
        for columns, target, _ in own.references:
            if target.lower() not in unread and not followed.issuperset(map(str.lower, columns)):
                _log.warning(
                    "warning: %s: %s(%s) is not read as a foreign key, since %s is not among the"
                    " tables or has no such key; correct it with --schema",
                    *(source, name, ", ".join(columns), target),
                )
    return resolved


def _parts(connection: sa.Connection) -> set[str]:
    query = _PARTS.get(dialect := connection.dialect.name)
    if not query or (dialect == "sqlite" and sqlite3.sqlite_version_info < (3, 37)):
        return set()
    return set(connection.exec_driver_sql(query).scalars())


def _table(connection: sa.Connection, inspector: sa.Inspector, name: str, room: int) -> Stored:
    columns = inspector.get_columns(name)
    declared = {each["name"]: each["type"] for each in columns}
    required = tuple(each["name"] for each in columns if not each["nullable"])
    types = {c: k for c, own in declared.items() for k in _TYPES if isinstance(own, _TYPES[k])}
    key = tuple(inspector.get_pk_constraint(name)["constrained_columns"])
    references = tuple(_reference(each, inspector) for each in inspector.get_foreign_keys(name))
    keys = {*key, *(c for each in references for c in each.columns)}
    if not (read := [c for c in declared if types.get(c) != "other" or c in keys]):
        return Stored({})
    dialect, source = connection.dialect.name, table(name, read)
    # As its own text, a key is spelled just as an exported query will spell it.
    cells = [sa.cast(c, sa.Text) if dialect == "postgresql" else c for c in source.c]
    order = [source.c[c] for c in key] or row_order(dialect, source.c)
    query = sa.select(*(c.label(f"c{at}") for at, c in enumerate(cells))).order_by(*order)
    rows = connection.execute(query.limit(room // len(read) + 1)).all()
    found = {c: [_text(row[at]) for row in rows] for at, c in enumerate(read)}
    types = {c: kind for c, kind in types.items() if kind != "other" or c not in keys}
    types |= {c: "other" for at, c in enumerate(read) if any(type(r[at]) is bytes for r in rows)}
    texts = {c: found.get(c, [""] * len(rows)) for c in declared}
    return Stored(texts, key, references, types, required)


def _reference(key: Mapping[str, Any], inspector: sa.Inspector) -> Reference:
    target, schema = key["referred_table"], key["referred_schema"]
    if schema not in (None, inspector.default_schema_name):
        target = f"{schema}.{target}"
    return Reference(tuple(key["constrained_columns"]), target, tuple(key["referred_columns"]))


def _text(cell: object) -> str:
    if type(cell) is bytes:
        return cell.hex().upper()
    return str(cell) if type(cell) in (str, int, float) else cell_text(typed_cell(cell))


def _resolved(own: Stored, tables: dict[str, Stored]) -> Stored:
    """SQLite keeps a declaration as it was typed: in any letter case, and even if it is wrong."""

    def among(name: str, names: Iterable[str]) -> str:
        alike = [each for each in names if each.lower() == name.lower()]
        return name if name in alike else next(iter(alike), "")

    references = []
    for columns, name, to in own.references:
        if (target := tables.get(name := among(name, tables))) is not None:
            columns = tuple(among(each, own.columns) for each in columns)
            to = tuple(among(each, target.columns) for each in to) or target.key
            if all(columns + to) and len(columns) == len(to):
                references.append(Reference(columns, name, to))
    return replace(own, references=tuple(dict.fromkeys(references)))
