"""Records and lists: in JSON, as Python prints them, and as a caller has them."""

import ast
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from reasoner.errors import InputError, LimitError
from reasoner.tables.table import Table, cell_text, from_rows

_LISTS = ("triples", "facts", "edges", "links", "relationships", "rels", "data", "rows", "records")
_MAX_KEYS = 1000
# Numbers stay as they are spelled. Python writes a missing one as NaN.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda word: None if word == "NaN" else word
)


def read_json_lines(source: str, text: str) -> Table:
    lines = _lines(text)
    if next(iter(lines.values()), "") == "[" or (len(lines) == 1 and text.lstrip()[:2] == "[{"):
        raise InputError(f"{source}: is one JSON list, not JSON lines; give --file_format=json")
    records = [_parsed(_DECODER.decode, line, source, number) for number, line in lines.items()]
    return _spelled(from_records(source, "JSON lines", records, list(lines)))


def read_json(source: str, text: str) -> Table:
    """A list, alone or under a usual key. APOC writes JSON lines under the name `.json`."""
    try:
        found = _DECODER.decode(text)
    except (json.JSONDecodeError, RecursionError) as error:
        if getattr(error, "msg", "") == "Extra data":
            return read_json_lines(source, text)
        raise _error(error, source, 1) from None
    records = _records(source, found) if isinstance(found, dict) else found
    if not isinstance(records, list):
        raise InputError(f"{source}: expected a list of rows, found {records!r:.60}")
    return _spelled(from_records(source, "JSON", records, range(1, len(records) + 1)))


def read_tuples(source: str, text: str) -> Table:
    """One on each line, or a list of all."""
    start = text.lstrip()
    if start.startswith("[") and start[1:].lstrip().startswith(("(", "[")):
        records = list(_parsed(ast.literal_eval, text.strip(" \t"), source, 1))
        lines = list(range(1, len(records) + 1))
    else:
        lines = list(found := _lines(text))
        records = [_parsed(ast.literal_eval, found[n].rstrip(","), source, n) for n in lines]
    return _spelled(from_records(source, "Python's tuples", records, lines))


def read_edge_list(source: str, text: str) -> Table:
    """NetworkX's: two nodes, and a dictionary of the edge's attributes."""

    def record(number: int, line: str) -> dict[str, Any]:
        ends, brace, rest = line.partition("{")
        data = _parsed(ast.literal_eval, brace + rest or "{}", source, number)
        if len(nodes := ends.split()) != 2 or not isinstance(data, dict):
            raise InputError(f"{source}:{number}: expected two nodes and a dictionary: {line:.60}")
        return (edge := {"source": nodes[0], "target": nodes[1]}) | data | edge

    lines = {n: line for n, line in _lines(text).items() if not line.startswith("#")}
    records = list(map(record, lines, lines.values()))
    return _spelled(from_records(source, "NetworkX's edge list", records, list(lines)))


def from_records(source: str, kind: str, records: Sequence[Any], lines: Sequence[int]) -> Table:
    """The keys of all objects make the header. An object within one gives `key.inner`."""
    is_keyed = bool(records) and isinstance(records[0], Mapping)
    for number, record in zip(lines, records, strict=True):
        if not isinstance(record, (dict, Mapping) if is_keyed else (list, tuple)):
            expected = "an object, like the first" if is_keyed else "an object or a list"
            raise InputError(f"{source}:{number}: expected {expected}, found {record!r:.60}")
    if not is_keyed:
        return from_rows(source, kind, records, lines)
    columns = dict(_columns(source, records))
    return Table(source, kind, list(columns.values()), lines, tuple(columns))


def _columns(source: str, records: Sequence[Any], prefix: str = "") -> Iterator[tuple[str, list]]:
    keys = dict.fromkeys(key for record in records for key in record)
    if len(keys) > _MAX_KEYS:
        raise LimitError(f"{source}: has {len(keys):,} keys, and the limit is {_MAX_KEYS:,}")
    for key in keys:
        cells = [record.get(key) for record in records]
        if set(map(type, cells)) - {type(None)} == {dict}:
            yield from _columns(source, [cell or {} for cell in cells], f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", cells


def _records(source: str, found: dict[str, Any]) -> Any:
    match found:
        case {"head": {"vars": list(names)}, "results": {"bindings": list(rows)}}:  # SPARQL
            return [{name: row.get(name, {}).get("value") for name in names} for row in rows]
        case {"columns": list(names), "data": [list(), *_] as rows}:  # pandas, `orient="split"`
            if all(isinstance(row, list) and len(row) == len(names) for row in rows):
                return [dict(zip(map(str, names), row, strict=True)) for row in rows]
        case {"elements": {"edges": list(edges)}}:  # Cytoscape
            found = found | {"edges": [e.get("data") if isinstance(e, dict) else e for e in edges]}
    lists = [found[key] for key in _LISTS if isinstance(found.get(key), list)]
    records = next(filter(None, lists), lists[0]) if lists else None
    if records is None and found and all(isinstance(column, dict) for column in found.values()):
        raise InputError(
            f"{source}: holds an object for each key, not a list of rows; if pandas wrote it, pass"
            ' orient="records"'
        )
    if records is None:
        raise InputError(
            f"{source}: expected a list of rows, alone or under one of {', '.join(_LISTS)}; for"
            " JSON-LD, give --file_format=jsonld, and for one row, --file_format=jsonl"
        )
    if found.get("directed") is False and all(isinstance(each, dict) for each in records):
        return [record | {"directed": False} for record in records]  # NetworkX's node-link data
    return records


def _spelled(table: Table) -> Table:
    def text(cell: object) -> object:
        if isinstance(cell, list | tuple):
            return tuple(map(text, cell))
        return cell if isinstance(cell, dict) else cell_text(cell)

    columns = [c if set(map(type, c)) == {str} else list(map(text, c)) for c in table.columns]
    return replace(table, columns=columns)


def _lines(text: str) -> dict[int, str]:
    """Those that are not blank, by their numbers."""
    return {n: line for n, line in enumerate(map(str.strip, text.split("\n")), 1) if line}


def _parsed(parse: Callable[[str], Any], text: str, source: str, line: int) -> Any:
    try:
        return parse(text)
    except (SyntaxError, ValueError, TypeError, RecursionError) as error:
        raise _error(error, source, line) from None


def _error(error: Exception, source: str, line: int) -> InputError:
    if isinstance(error, json.JSONDecodeError | SyntaxError):
        language = "Python" if isinstance(error, SyntaxError) else "JSON"
        place = f"{source}:{line + (error.lineno or 1) - 1}"
        return InputError(f"{place}: is not valid {language}: {error.msg}")
    if isinstance(error, RecursionError):
        return InputError(f"{source}:{line}: is nested too deeply")
    return InputError(f"{source}:{line}: expected names in quotes, such as ('a', 'r', 'b')")
