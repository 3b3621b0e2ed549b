"""Numbers and dates of entities. They are no entities: rules test them, and do not predict them."""

import hashlib
import json
import math
import operator
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from reasoner.errors import InputError

Value = int | float | str  # as results show it: a number, or an ISO date

OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "=<": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=:=": operator.eq,
    "=\\=": lambda a, b: (a < b) | (a > b),  # A missing value differs from nothing.
}

_NUMBER = re.compile(r"[-+]?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ][0-9]{2}:[0-9]{2}.*)?")
_EPOCH = datetime(1970, 1, 1)


class Attribute(NamedTuple):
    """A relation from entities to values."""

    name: str
    is_date: bool
    is_single: bool  # whether no entity has two


def as_number(text: str) -> float | None:
    """None for any other text. With a leading zero, as in `007`, it is a code."""
    return number if _NUMBER.fullmatch(text) and math.isfinite(number := float(text)) else None


def as_date(text: str) -> float | None:
    """The seconds since 1970 of an ISO date, in UTC if it has a zone. None for any other text."""
    if not _DATE.fullmatch(text):
        return None
    try:
        moment = datetime.fromisoformat(text)
        if moment.tzinfo:
            moment = moment.astimezone(UTC).replace(tzinfo=None)
    except (ValueError, OverflowError):
        return None
    return (moment - _EPOCH).total_seconds()


def shown(number: float, is_date: bool) -> Value:
    """The plainest form of what `as_number` or `as_date` gave."""
    if is_date:
        return (_EPOCH + timedelta(seconds=number)).isoformat().removesuffix("T00:00:00")
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def _no_ids() -> np.ndarray:
    return np.zeros(0, np.int32)


@dataclass(frozen=True, eq=False)
class Values:
    """V values, by attribute and entity. None is ever held out."""

    attributes: tuple[Attribute, ...] = ()
    owners: np.ndarray = field(default_factory=_no_ids)  # [V] the entity of each
    kinds: np.ndarray = field(default_factory=_no_ids)  # [V] its attribute
    spellings: tuple[str, ...] = ()  # [V] as the source has them

    @classmethod
    def of(cls, facts: Iterable[tuple[str, str, str]], entity_ids: Mapping[str, int]) -> Self:
        """Raises InputError unless each attribute has only numbers, or only dates."""
        by_name: dict[str, set[tuple[int, str]]] = {}
        for entity, name, text in facts:
            by_name.setdefault(name, set()).add((entity_ids[entity], text))
        attributes, rows = [], []
        for kind, (name, pairs) in enumerate(sorted(by_name.items())):
            is_single = len({owner for owner, _ in pairs}) == len(pairs)
            attributes.append(Attribute(name, _are_dates(name, {t for _, t in pairs}), is_single))
            rows += [(owner, kind, text) for owner, text in sorted(pairs)]
        owners, kinds = (np.array([row[at] for row in rows], np.int32) for at in (0, 1))
        return cls(tuple(attributes), owners, kinds, tuple(text for *_, text in rows))

    def __len__(self) -> int:
        return len(self.spellings)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Values) and self.checksum == other.checksum

    def __hash__(self) -> int:
        return hash(self.checksum)

    @cached_property
    def checksum(self) -> str:
        ids = np.r_[self.owners, self.kinds].astype("<i4").tobytes()
        return hashlib.sha256(
            json.dumps([self.attributes, self.spellings]).encode() + ids
        ).hexdigest()

    @cached_property
    def ids(self) -> dict[str, int]:
        """Of the attributes."""
        return {attribute.name: index for index, attribute in enumerate(self.attributes)}

    @cached_property
    def numbers(self) -> np.ndarray:
        """[V] float64. A date is its seconds."""
        read = [as_date if attribute.is_date else as_number for attribute in self.attributes]
        pairs = zip(self.kinds.tolist(), self.spellings, strict=True)
        return np.array([read[kind](text) for kind, text in pairs], float)

    def rows(self, attribute: int, entity: int | None = None) -> slice:
        """Of an attribute's values, or of those that one entity has."""
        start, stop = self.kinds.searchsorted([attribute, attribute + 1]).tolist()
        if entity is None:
            return slice(start, stop)
        return slice(*(start + self.owners[start:stop].searchsorted([entity, entity + 1])).tolist())

    def shown(self, row: int) -> Value:
        """A date keeps its spelling."""
        if self.attributes[self.kinds[row]].is_date:
            return self.spellings[row]
        text = self.spellings[row]
        return int(text) if text.lstrip("+-").isdecimal() else shown(float(text), False)

    def passing(self, attribute: int, test: str, bound: float, size: int) -> np.ndarray:
        """[size] whether each entity has a value that passes one of the `OPERATORS`."""
        rows, found = self.rows(attribute), np.zeros(size, bool)
        found[self.owners[rows][OPERATORS[test](self.numbers[rows], bound)]] = True
        return found

    def extremes(self, attribute: int, greatest: bool, size: int) -> np.ndarray:
        """[size] each entity's greatest value, or its least; NaN if it has none."""
        rows, found = self.rows(attribute), np.full(size, np.nan)
        (np.fmax if greatest else np.fmin).at(found, self.owners[rows], self.numbers[rows])
        return found

    def of_first(self, entities: int) -> "Values":
        kept = np.flatnonzero(self.owners < entities)
        if len(kept) == len(self):
            return self
        spellings = tuple(self.spellings[row] for row in kept.tolist())
        return replace(self, owners=self.owners[kept], kinds=self.kinds[kept], spellings=spellings)


def _are_dates(name: str, texts: set[str]) -> bool:
    numbers = {text for text in texts if as_number(text) is not None}
    dates = {text for text in texts - numbers if as_date(text) is not None}
    if others := texts - numbers - dates:
        raise InputError(f"{name} holds values, but {min(others)!r} is no number and no ISO date")
    if numbers and dates:
        raise InputError(f"{name} holds numbers and dates, such as {min(numbers)} and {min(dates)}")
    return bool(dates)
