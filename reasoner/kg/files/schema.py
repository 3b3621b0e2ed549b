"""A schema: the choices by which a source becomes a graph, as TOML that a person can edit.

`Dataset.schema` has the same keys, and under `source` what follows from them and from the data.
"""

import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from reasoner.errors import InputError
from reasoner.runtime.suggestions import did_you_mean
from reasoner.runtime.text import read_text

ROWS = ("entities", "facts", "skip")
TYPES = ("number", "date", "category", "skip")
RELATIONS = ("links", "values")

_ANY = "*"  # key of a table whose keys are the user's names
_SHAPE = {
    "relations": {_ANY: RELATIONS},
    "empty": [str],
    "separator": str,
    "tables": {
        _ANY: {
            "rows": ROWS,
            "both_ways": bool,
            "prefix": str,
            "key": [str],
            "label": [str],
            "foreign_keys": [{"columns": [str], "table": str, "to": [str], "name": str}],
            "columns": {_ANY: {"type": TYPES, "name": str, "prefix": str}},
        }
    },
}
_WORDS = {str: "text in quotes", bool: "true or false"}
_NEEDED = {"foreign_keys": ("columns", "table")}
_PREFACE = (
    "How the source became a graph. Edit a copy, and give it as --schema.",
    "Whatever you remove is decided again.",
)


class Schema:
    """What a user has chosen, or a run before. The rest is open."""

    def __init__(
        self, content: Mapping[str, Any], place: str = "schema", is_of_a_run: bool = False
    ) -> None:
        """A run's schema suits other data too, which may lack some of what it names."""
        self.place, self.is_of_a_run = place, is_of_a_run
        own = {key: value for key, value in content.items() if key != "source"}
        self.content: dict[str, Any] = self._checked(own, _SHAPE, ())

    @classmethod
    def of(cls, given: "str | Path | Mapping[str, Any] | Schema | None") -> "Schema":
        if isinstance(given, Schema):
            return given
        if not isinstance(given, str | Path):
            return cls(given or {})
        try:
            return cls(tomllib.loads(read_text(path := Path(given).expanduser())), str(path))
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{given}: is not TOML, as a run's schema.toml is: {error}") from None

    @property
    def tables(self) -> dict[str, dict[str, Any]]:
        return self.content.get("tables", {})

    @property
    def relations(self) -> dict[str, str]:
        return self.content.get("relations", {})

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.place}: {cause}")

    def check_names(self, names: Collection[str], known: Collection[str], lack: str) -> None:
        for name in names:
            if name not in known:
                raise self.error(f"{lack} {name!r}{did_you_mean(name, known)}")

    def _checked(self, value: Any, shape: Any, path: tuple[str, ...]) -> Any:
        """With its short forms written out: a name for a list of one, and a column's type alone."""
        place = ".".join(path)
        if isinstance(shape, list):
            items = value if isinstance(value, list | tuple) else [value]
            return [self._checked(item, shape[0], path) for item in items]
        if isinstance(shape, dict):
            value = {"type": value} if "type" in shape and isinstance(value, str) else value
            if not isinstance(value, Mapping):
                raise self.error(f"{place} must be a table of keys and values, not {value!r:.40}")
            if _ANY not in shape:
                self.check_names(value, shape, f"{place or 'a schema'} has no setting")
                for key in _NEEDED.get("".join(path[-1:]), ()) if "table" in shape else ():
                    if not value.get(key):
                        raise self.error(f"each of {place} needs its {key}")
            return {
                key: self._checked(each, shape.get(_ANY) or shape[key], (*path, key))
                for key, each in value.items()
            }
        if not (isinstance(value, shape) if shape in _WORDS else value in shape):
            wanted = _WORDS.get(shape) or f"one of {', '.join(shape)}"
            raise self.error(f"{place} must be {wanted}, not {value!r:.40}")
        return value


def schema_text(schema: Mapping[str, Any]) -> str:
    """Of a `Dataset.schema`, with a line for each column and each foreign key."""
    import tomlkit

    def line(content: Mapping[str, Any]) -> Any:
        if list(content) == ["type"]:
            return content["type"]
        (inline := tomlkit.inline_table()).update(content)
        return inline

    def section(table: Mapping[str, Any]) -> dict[str, Any]:
        if table["rows"] == "skip":
            return dict(table)
        (keys := tomlkit.array()).extend(map(line, table["foreign_keys"]))
        columns = {name: line(each) for name, each in table["columns"].items()}
        return {**table, "foreign_keys": keys.multiline(bool(keys)), "columns": columns}

    content = {key: value for key, value in schema.items() if key != "source"}
    if "tables" in content:
        content["tables"] = {name: section(each) for name, each in content["tables"].items()}
    return "".join(f"# {text}\n" for text in _PREFACE) + "\n" + tomlkit.dumps(content)
