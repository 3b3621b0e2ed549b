"""Facts by name, as columns of numbers: millions of tuples would fill the memory."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from operator import itemgetter
from typing import Any

import numpy as np

from reasoner.kg.data.space import Space, distinct, is_first
from reasoner.kg.data.vocabulary import Triple

_CHUNK = 2**16


@dataclass(frozen=True, eq=False)
class Triples(Sequence[Triple]):
    """In any order, and with repeats. An array of rows selects some of them."""

    names: list[str]  # of entities and relations, each once
    codes: np.ndarray  # [3, N] int32 places among those

    @staticmethod
    def of(facts: Iterable[Triple]) -> "Triples":
        if isinstance(facts, Triples):
            return facts
        rows = list(facts)
        return Triples.of_columns([list(map(itemgetter(at), rows)) for at in range(3)])

    @staticmethod
    def of_columns(columns: Sequence[Sequence[str]]) -> "Triples":
        places = defaultdict[str, int](count().__next__)
        codes = [np.fromiter(map(places.__getitem__, c), np.int32, len(c)) for c in columns]
        return Triples(list(places), np.stack(codes))

    @staticmethod
    def with_one_table(several: Sequence["Triples"]) -> list["Triples"]:
        """The same, with the same `names`."""
        if all(each.names is several[0].names for each in several):
            return list(several)
        places = defaultdict[str, int](count().__next__)
        tables = [np.fromiter(map(places.__getitem__, each.names), np.int32) for each in several]
        names = list(places)
        return [Triples(names, t.take(e.codes)) for t, e in zip(tables, several, strict=True)]

    def __len__(self) -> int:
        return self.codes.shape[1]

    def __getitem__(self, rows: Any) -> Any:
        if isinstance(rows, slice | np.ndarray):
            return Triples(self.names, self.codes[:, rows])
        return tuple(self.names[code] for code in self.codes[:, rows].tolist())

    def __iter__(self) -> Iterator[Triple]:
        for start in range(0, len(self), _CHUNK):
            columns = self.codes[:, start : start + _CHUNK].tolist()
            yield from zip(*(map(self.names.__getitem__, own) for own in columns), strict=True)

    def __add__(self, other: "Triples") -> "Triples":
        if not other:
            return self
        first, second = Triples.with_one_table([self, other])
        return Triples(first.names, np.hstack([first.codes, second.codes]))

    def reversed(self) -> "Triples":
        """Each with its tail as its head."""
        return Triples(self.names, self.codes[::-1])

    def distinct(self, places: int | slice) -> np.ndarray:
        """The codes in some of the three columns, sorted."""
        return distinct(self.codes[places], len(self.names))

    def named(self, codes: np.ndarray) -> list[str]:
        return [self.names[code] for code in codes.tolist()]

    def has(self, names: Collection[str], places: int | slice) -> np.ndarray:
        """Whether each cell of some columns is one of those."""
        return np.fromiter(map(names.__contains__, self.names), bool).take(self.codes[places])

    def repeats(self) -> int:
        """How many rows are the same as an earlier one."""
        (heads, relations, tails), size = self.codes, len(self.names)
        own = Space.of(relations, size)
        if own.size * size**2 >= 2**63:
            return len(self) - len(set(self))
        keys = (own.places(relations).astype(np.int64) * size + heads) * size + tails
        keys.sort()
        return len(self) - int(is_first(keys).sum())

    def by_relation(self) -> dict[str, "Triples"]:
        own = Space.of(self.codes[1], len(self.names))
        places = own.places(self.codes[1]).astype(np.min_scalar_type(own.size))  # sorted by radix
        parts = np.split(places.argsort(kind="stable"), np.bincount(places).cumsum())[:-1]
        return {name: self[rows] for name, rows in zip(self.named(own.ids), parts, strict=True)}
