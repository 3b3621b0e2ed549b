"""Facts as JSON records or lists, and as Python's tuples."""

import ast
import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from reasoner.errors import InputError
from reasoner.kg.data.columns import TITLE_ROWS, Row
from reasoner.kg.data.fact_table import cell_text
from reasoner.runtime.text import read_text

Records = list[tuple[int, Any]]  # each after its line, or its place in a list

_LISTS = ("triples", "facts", "edges", "links", "relationships")


def json_lines(path: Path) -> Records:
    lines = enumerate(read_text(path).split("\n"), 1)
    return [(n, _parsed(_json, line, path, n)) for n, line in lines if line.strip()]


def json_list(path: Path) -> Records:
    """The whole document, or the list of facts in an object."""
    found = _parsed(_json, read_text(path), path, 1)
    if isinstance(found, dict):
        found = next((found[key] for key in _LISTS if key in found), None)
    if not isinstance(found, list):
        raise InputError(
            f"{path}: expected a list of facts, alone or under one of {', '.join(_LISTS)};"
            " for JSON-LD, give --file_format=jsonld"
        )
    return list(enumerate(found, 1))


def tuples(path: Path) -> Records:
    """One on each line, or a list of all."""
    text = read_text(path).strip(" \t")
    if text.lstrip().removeprefix("[").lstrip().startswith(("(", "[")) and text.lstrip()[0] == "[":
        return list(enumerate(_parsed(ast.literal_eval, text, path, 1), 1))
    lines = ((n, line.strip().rstrip(",")) for n, line in enumerate(text.split("\n"), 1))
    return [(n, _parsed(ast.literal_eval, line, path, n)) for n, line in lines if line]


def as_rows(path: Path, records: Records) -> tuple[Iterable[Row], bool]:
    """Also whether the first row is a header, as the keys of records make."""
    objects = (record for _, record in records[:TITLE_ROWS] if isinstance(record, dict))
    keys = list(dict.fromkeys(key for record in objects for key in record))

    def rows() -> Iterator[Row]:
        if keys:
            yield 0, list(map(str, keys))
        for number, record in records:
            if not isinstance(record, dict if keys else list | tuple):
                kind = "an object, like the first" if keys else "a list of head, relation and tail"
                raise InputError(f"{path}:{number}: expected {kind}, found {record!r:.60}")
            cells = map(record.get, keys) if isinstance(record, dict) else record
            yield number, list(map(_text, cells))

    return rows(), bool(keys)


def _text(value: object) -> str:
    """A list or an object is no name."""
    return "" if isinstance(value, dict | list) else cell_text(value)


def _json(text: str) -> Any:
    try:
        return json.loads(text, parse_int=str, parse_float=str)  # Names stay as they are spelled.
    except json.JSONDecodeError as error:
        raise SyntaxError(error.msg, (None, error.lineno, None, None)) from None


def _parsed(parse: Callable[[str], Any], text: str, path: Path, line: int) -> Any:
    try:
        return parse(text)
    except SyntaxError as error:
        raise InputError(f"{path}:{line + (error.lineno or 1) - 1}: {error.msg}") from None
    except (ValueError, TypeError, RecursionError):
        raise InputError(
            f"{path}:{line}: expected names in quotes, such as ('a', 'r', 'b')"
        ) from None
