"""Fields of frozen configs that know their own description and range."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from reasoner.errors import InputError

T = TypeVar("T")

EFFORTS = {"quick": 0.25, "standard": 1.0, "thorough": 4.0}


class _Placeholder:
    """The value of a scaled setting that was not given. It is known by its identity."""

    def __deepcopy__(self, _: object) -> Any:
        return _plain(self)  # So `dataclasses.asdict` gives plain values.


class _PlaceholderInt(_Placeholder, int):
    pass


class _PlaceholderFloat(_Placeholder, float):
    pass


class _PlaceholderStr(_Placeholder, str):
    pass


_PLACEHOLDERS: dict[type, type] = {
    int: _PlaceholderInt,
    float: _PlaceholderFloat,
    str: _PlaceholderStr,
}


def _placeholder(value: Any) -> Any:
    plain = _plain(value)
    return _PLACEHOLDERS[type(plain)](plain)


def _plain(value: Any) -> Any:
    return next(kind for kind in _PLACEHOLDERS if isinstance(value, kind))(value)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Checks its fields, and knows which scaled ones were not given, also after `replace`."""

    # Not a field, but `dataclasses.replace` hands it on.
    _placeholders: dataclasses.InitVar[dict[str, Any] | None] = None

    def __post_init__(self, _placeholders: dict[str, Any] | None) -> None:
        _check_settings(self)
        earlier, own, defaults = _placeholders or {}, {}, self._defaults()
        for field in dataclasses.fields(self):
            name, value = field.name, getattr(self, field.name)
            if isinstance(value, _Placeholder):
                if value is field.default or value is earlier.get(name):
                    own[name] = _placeholder(defaults.get(name, field.default))
                object.__setattr__(self, name, own.get(name, _plain(value)))
        object.__setattr__(self, "_placeholders", own)

    def __deepcopy__(self, _: object) -> Self:
        return self

    def _defaults(self) -> Mapping[str, Any]:
        """Of the scaled settings that depend on other settings."""
        return {}


def given_settings(config: Settings) -> dict[str, Any]:
    """All but the scaled ones that were not given."""
    values = {field.name: getattr(config, field.name) for field in dataclasses.fields(config)}
    return {name: value for name, value in values.items() if not isinstance(value, _Placeholder)}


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
    default = _placeholder(default) if scaled else default
    return dataclasses.field(default=default, metadata={"description": description, **about})


def _check_settings(config: Any) -> None:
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
