"""Fields of frozen configs that know their own description and range."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from reasoner.errors import InputError

T = TypeVar("T")

EFFORTS = {"quick": 0.25, "standard": 1.0, "thorough": 4.0}


class _Open:
    """Marks a default that gives way to the input. The mark survives `dataclasses.replace`."""


class _OpenInt(_Open, int):
    pass


class _OpenStr(_Open, str):
    pass


def left_open(value: Any) -> Any:
    """The same number or string, as a default that the caller did not choose."""
    return _OpenStr(value) if isinstance(value, str) else _OpenInt(value)


def chosen(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Those that are not `left_open`."""
    return {name: value for name, value in settings.items() if not isinstance(value, _Open)}


def closed(config: Any) -> Any:
    """The config with every open default made final."""
    opened = ((name, v) for name, v in vars(config).items() if isinstance(v, _OpenInt | _OpenStr))
    plain = {name: str(v) if isinstance(v, str) else int(v) for name, v in opened}
    return dataclasses.replace(config, **plain)


def effort_factor(effort: str) -> float:
    """By how much an effort multiplies the budgets."""
    if effort not in EFFORTS:
        raise InputError(f"effort must be one of {', '.join(EFFORTS)}, not {effort!r}")
    return EFFORTS[effort]


def setting(
    default: T,
    description: str,
    low: float = 0,
    high: float = math.inf,
    choices: Sequence[str] = (),
    scaled: bool = False,
) -> T:
    """A dataclass field. A number lies in [low, high]; a string is one of `choices`.

    A `scaled` one that the caller does not give follows from the effort and the input.
    """
    about = {"low": low, "high": high, "choices": tuple(choices), "scaled": scaled}
    default = left_open(default) if scaled else default
    return dataclasses.field(default=default, metadata={"description": description, **about})


def check_settings(config: Any) -> None:
    """Raises InputError for the first field that is outside its range."""
    for field in dataclasses.fields(config):
        value, about = getattr(config, field.name), field.metadata
        if about["choices"]:
            if value not in about["choices"]:
                options = ", ".join(about["choices"])
                raise InputError(f"{field.name} must be one of {options}, not {value!r}")
        elif isinstance(value, float) and not math.isfinite(value):
            raise InputError(f"{field.name} must be finite, not {value}")
        elif not about["low"] <= value <= about["high"]:
            upper = f" and at most {about['high']}" if math.isfinite(about["high"]) else ""
            raise InputError(f"{field.name} must be at least {about['low']}{upper}, not {value}")
