"""Typed tables: pandas, polars and Arrow frames, Parquet files, and a caller's rows."""

import datetime
from collections.abc import Iterable, Mapping
from dataclasses import replace
from decimal import Decimal
from numbers import Integral, Real
from typing import Any
from uuid import UUID

from reasoner.errors import InputError
from reasoner.tables.records import from_records
from reasoner.tables.table import Table

_NO_INDEX = "__index_level_"  # starts the name under which pandas stores an index that has none


def is_frame(value: object) -> bool:
    """None of their libraries is imported to find out."""
    return any(hasattr(type(value), a) for a in ("itertuples", "__arrow_c_stream__", "collect"))


def read_frame(frame: Any, source: str) -> Table:
    """A pandas index is data only if it has a name."""
    if not hasattr(type(frame), "itertuples"):
        import pyarrow

        try:
            arrow = pyarrow.table(frame.collect() if hasattr(frame, "collect") else frame)
        except (pyarrow.ArrowException, TypeError, ValueError) as error:
            raise InputError(f"{source}: is not a table: {error}") from None
        return _from_arrow(arrow, source, "a frame")
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    named = [*((name, frame.index.get_level_values(name)) for name in levels), *frame.items()]
    columns = [_typed(_from_pandas(column)) for _, column in named]
    header, lines = tuple(str(name) for name, _ in named), range(1, len(frame) + 1)
    return Table(source, "a frame", columns, lines, header, typed=True, index=len(levels))


def read_parquet(source: str, data: bytes) -> Table:
    import pyarrow.parquet

    try:
        arrow = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data)).read()
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{source}: cannot be read as Parquet: {error}") from None
    return _from_arrow(arrow, source, "Parquet")


def read_rows(rows: Iterable[Any], source: str) -> Table:
    """Each is a record, a sequence of cells, or one cell."""

    def row(found: object) -> object:
        if isinstance(found, tuple | Mapping):
            return found
        is_one = isinstance(found, str) or not isinstance(found, Iterable)
        return (found,) if is_one else tuple(found)  # type: ignore[arg-type]

    if isinstance(rows, Mapping) or not isinstance(rows, Iterable):
        raise InputError(f"{source}: expected rows or a DataFrame, not {rows!r:.40}")
    records = list(map(row, rows))
    table = from_records(source, "rows", records, range(1, len(records) + 1))
    return replace(table, columns=list(map(_typed, table.columns)), typed=True)


def typed_cell(value: Any) -> Any:
    """An object of any other class stays as it is."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str | UUID):
        return str(value) or None
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Decimal) and value.is_finite() and value == int(value):
        return int(value)
    if isinstance(value, Real | Decimal):
        return None if value != value else float(value)
    if isinstance(value, datetime.date | datetime.time):
        return None if value != value else value.isoformat().removesuffix("T00:00:00")
    if hasattr(value, "tolist"):  # NumPy's scalars and arrays
        return typed_cell(value.tolist())
    return tuple(map(typed_cell, value)) if type(value) in (list, tuple) else value


def _typed(cells: list[Any]) -> list[Any]:
    if set(map(type, cells)) <= {str, int, bool, type(None)} and "" not in cells:
        return cells
    return list(map(typed_cell, cells))


def _from_pandas(column: Any) -> list[Any]:
    if str(column.dtype).lower() == "float32":  # 0.1, and not 0.10000000149
        return column.to_numpy("float32", na_value=float("nan")).astype(str).astype(float).tolist()
    return column.to_numpy(object, na_value=None, copy=True).tolist()


def _from_arrow(arrow: Any, source: str, kind: str) -> Table:
    import pyarrow

    def cells(column: Any) -> list[Any]:
        if column.type == pyarrow.float32():  # 0.1, and not 0.10000000149
            column = column.cast(pyarrow.string()).cast(pyarrow.float64())
        elif pyarrow.types.is_binary(column.type) or pyarrow.types.is_large_binary(column.type):
            return [cell and cell.decode(errors="backslashreplace") for cell in column.to_pylist()]
        return column.to_pylist()

    while any(pyarrow.types.is_struct(field.type) for field in arrow.schema):
        arrow = arrow.flatten()
    index = (arrow.schema.pandas_metadata or {}).get("index_columns", ())
    for level in index:  # pandas stores evenly spaced numbers as a range.
        if isinstance(level, dict) and level.get("name") not in (None, *arrow.column_names):
            numbers = range(level["start"], level["stop"], level["step"])
            if len(numbers) == arrow.num_rows:
                arrow = arrow.append_column(str(level["name"]), pyarrow.array(numbers))
    index = [str(level.get("name")) if isinstance(level, dict) else level for level in index]
    named = zip(arrow.column_names, arrow.columns, strict=True)
    kept = [pair for pair in named if not pair[0].startswith(_NO_INDEX)]
    kept.sort(key=lambda pair: pair[0] not in index)
    header, columns = tuple(name for name, _ in kept), [_typed(cells(c)) for _, c in kept]
    levels, lines = sum(name in index for name in header), range(1, arrow.num_rows + 1)
    return Table(source, kind, columns, lines, header, typed=True, index=levels)
