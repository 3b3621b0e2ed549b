"""The way back from a fact to the cells that hold it."""

from typing import Any

from reasoner.kg.data.dataset import Dataset
from reasoner.kg.data.values import as_number, shown
from reasoner.kg.data.vocabulary import Triple
from reasoner.kg.files.relational.plan import End, Origin


def origins_of(dataset: Dataset) -> dict[str, Origin]:
    """By relation. There are none unless the source is tables."""
    if not (dataset.schema and dataset.schema.get("tables")):
        return {}
    return {name: Origin.of(each) for name, each in dataset.schema["source"]["relations"].items()}


def cells_of(end: End, name: Any, separator: str) -> dict[str, Any] | None:
    """By column, those that give an entity or a value; under `""`, a row's number.

    None if no cells would, as for an entity of another table.
    """
    if end.type in ("number", "date"):
        return {end.columns[0]: name}
    prefix, _, rest = name.partition(f"{end.prefix}:")
    parts = rest.split(separator) if len(end.columns) > 1 else [rest]
    if prefix or not rest or end.to or len(parts) != (len(end.columns) or 1):
        return None
    return dict(zip(end.columns or [""], parts, strict=True))


def cell_of(dataset: Dataset, fact: Triple) -> dict[str, Any] | None:
    """Its `table`, its row's `key`, and the `column` and `value` of its tail, if it has a place."""
    if not dataset.schema or not (origin := origins_of(dataset).get(fact[1])):
        return None
    schema, (table, head, tail, _) = dataset.schema, origin
    own = cells_of(head, fact[0], schema["separator"])
    if own is None or (other := cells_of(tail, fact[2], schema["separator"])) is None:
        return None

    def typed(column: str, cell: Any) -> Any:
        is_number = not column or schema["source"]["columns"][table][column]["declared"] == "number"
        number = as_number(cell) if is_number and isinstance(cell, str) else None
        return cell if number is None else shown(number, False)

    cells = other | own
    key = [column for column in schema["tables"][table]["key"] if column in cells] or list(own)
    column = next((column for column in other if column not in own), tail.columns[0])
    found = {"table": table, "key": [typed(each, cells[each]) for each in key], "column": column}
    return found | {"value": typed(column, other[column])}
