"""The results of a stage's tasks as arrays: to be stored, or sent to the team, without a pickle."""

import json
import logging
from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any, TypeVar

import numpy as np

from reasoner.hooks import Hooks
from reasoner.runtime.storage import Arrays, pack_json
from reasoner.runtime.team import Team

Class = TypeVar("Class", bound=type)
Result = TypeVar("Result")

_REVISION = 6  # Raise it when any task's result changes its form or its meaning.
_BUILDERS: dict[str, Callable[[list[Any]], Any]] = {"tuple": tuple, "dict": dict}

_log = logging.getLogger(__name__)


def storable(cls: Class) -> Class:
    """Lets a result hold this named tuple or dataclass. No other class is ever made from a file."""
    _BUILDERS[cls.__name__] = lambda values: cls(*values)
    return cls


def save_result(hooks: Hooks, stage: str, index: int, result: Any) -> None:
    hooks.save_part(stage, index, to_arrays(result))


def load_results(hooks: Hooks, stage: str, number: int) -> dict[int, Any]:
    """What any member of the team has stored of a stage's `number` tasks."""
    parts = hooks.team.merge(hooks.load_parts(stage, number))
    usable = {i: from_arrays(p) for i, p in parts.items() if p.get("revision") == _REVISION}
    if stale := len(parts) - len(usable):
        _log.info("%s: another release stored %d of its tasks, which are done again", stage, stale)
    return usable


def run_once(hooks: Hooks, stage: str, task: Callable[[], Result], key: int = 0) -> Result:
    """A stage of one task, which every member runs, unless it is stored under the same `key`."""
    stored_key, result = load_results(hooks, stage, 1).get(0, (None, None))
    with hooks.stage(stage, 1):
        if stored_key != key:
            save_result(hooks, stage, 0, (key, result := task()))
    return result


def from_leader(team: Team, make: Callable[[], Result]) -> Result:
    """What only the leader can make, in every member."""
    return share_results(team, {0: make()} if team.leads else {})[0]


def share_results(team: Team, results: dict[int, Any]) -> dict[int, Any]:
    """Those of all members."""
    if team.size == 1:
        return results
    parts = team.merge({index: to_arrays(result) for index, result in results.items()})
    return {index: from_arrays(part) for index, part in parts.items()}


def to_arrays(result: Any) -> Arrays:
    arrays: Arrays = {}

    def tagged(value: Any) -> Any:
        if type(value) is int or type(value) is float:
            return value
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

    return {"result": pack_json(tagged(result)), "revision": np.array(_REVISION), **arrays}


def from_arrays(arrays: Arrays) -> Any:
    def build(node: dict[str, Any]) -> Any:
        ((tag, content),) = node.items()
        return arrays[content] if tag == "array" else _BUILDERS[tag](content)

    return json.loads(arrays["result"].tobytes(), object_hook=build)
