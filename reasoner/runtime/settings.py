"""Fields of frozen configs that know their own description and range."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from reasoner.errors import InputError

T = TypeVar("T")

EFFORTS = {"quick": 0.25, "standard": 1.0, "thorough": 4.0}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Raises InputError for the first field that is outside its range."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            _check(field, getattr(self, field.name))

    def filled(self, **values: Any) -> Self:
        """With `values` for those of their settings that are still None."""
        wanted = {name: value for name, value in values.items() if getattr(self, name) is None}
        return dataclasses.replace(self, **wanted)


def setting(
    default: T,
    description: str,
    low: float = 0,
    high: float = math.inf,
    choices: Sequence[str] = (),
) -> T:
    """A dataclass field. A number lies in [low, high]; a string is one of `choices`."""
    about = {"low": low, "high": high, "choices": tuple(choices), "scaled": default is None}
    return dataclasses.field(default=default, metadata={"description": description, **about})


def scaled(
    description: str, low: float = 0, high: float = math.inf, choices: Sequence[str] = ()
) -> Any:
    """A `setting` that follows the input and the effort, unless it is given.

    It is None until its config is `resolved`, which every public function does first. So its
    annotation is the type that it has from then on.
    """
    return setting(None, description, low, high, choices)


def effort_factor(effort: str) -> float:
    """By how much an effort multiplies the budgets."""
    if effort not in EFFORTS:
        raise InputError(f"effort must be one of {', '.join(EFFORTS)}, not {effort!r}")
    return EFFORTS[effort]


def _check(field: dataclasses.Field[Any], value: Any) -> None:
    about = field.metadata
    if value is None:
        if not about["scaled"]:
            raise InputError(f"{field.name} needs a value, not None")
    elif about["choices"]:
        if value not in about["choices"]:
            options = ", ".join(about["choices"])
            raise InputError(f"{field.name} must be one of {options}, not {value!r}")
    elif isinstance(value, float) and not math.isfinite(value):
        raise InputError(f"{field.name} must be finite, not {value}")
    elif not about["low"] <= value <= about["high"]:
        upper = f" and at most {about['high']}" if math.isfinite(about["high"]) else ""
        raise InputError(f"{field.name} must be at least {about['low']}{upper}, not {value}")
