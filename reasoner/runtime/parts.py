"""The results of a stage's tasks as arrays: to be stored, or sent to the team, without a pickle."""

import json
from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any, TypeVar

import numpy as np

from reasoner.hooks import Hooks
from reasoner.runtime.storage import Arrays, pack_json
from reasoner.runtime.team import Team

Class = TypeVar("Class", bound=type)

_BUILDERS: dict[str, Callable[[list[Any]], Any]] = {"tuple": tuple, "dict": dict}


def storable(cls: Class) -> Class:
    """Lets a result hold this named tuple or dataclass. No other class is ever made from a file."""
    _BUILDERS[cls.__name__] = lambda values: cls(*values)
    return cls


def save_result(hooks: Hooks, stage: str, index: int, result: Any) -> None:
    hooks.save_part(stage, index, to_arrays(result))


def load_results(hooks: Hooks, stage: str, number: int) -> dict[int, Any]:
    """What any member of the team has stored of a stage's `number` tasks."""
    parts = hooks.team.merge(hooks.load_parts(stage, number))
    return {index: from_arrays(part) for index, part in parts.items() if "result" in part}


def share_results(team: Team, results: dict[int, Any]) -> dict[int, Any]:
    """Those of all members."""
    if team.size == 1:
        return results
    parts = team.merge({index: to_arrays(result) for index, result in results.items()})
    return {index: from_arrays(part) for index, part in parts.items()}


def to_arrays(result: Any) -> Arrays:
    arrays: Arrays = {}

    def tagged(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, int | float | str | None):
            return value
        if isinstance(value, np.ndarray):
            arrays[name := str(len(arrays))] = value
            return {"array": name}
        if isinstance(value, list):
            return list(map(tagged, value))
        if type(value).__name__ not in _BUILDERS:
            raise TypeError(f"{type(value)} is not storable")
        items = value.items() if isinstance(value, dict) else value
        items = vars(value).values() if is_dataclass(value) else items
        return {type(value).__name__: list(map(tagged, items))}

    return {"result": pack_json(tagged(result)), **arrays}


def from_arrays(arrays: Arrays) -> Any:
    def build(node: dict[str, Any]) -> Any:
        ((tag, content),) = node.items()
        return arrays[content] if tag == "array" else _BUILDERS[tag](content)

    return json.loads(arrays["result"].tobytes(), object_hook=build)
