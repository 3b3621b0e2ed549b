"""A growing set of rows of symbols, which can be probed by any of its columns."""

from collections.abc import Iterator, Sequence

import numpy as np

Columns = Sequence[np.ndarray]  # each [N] int32

_CHUNK = 2**20  # matches at once


def pack(columns: Columns, size: int) -> np.ndarray:
    """[N] keys that are equal where the rows are."""
    if len(columns) > 2:
        return np.stack(columns, axis=1).view(f"V{4 * len(columns)}")[:, 0]
    keys = columns[0].astype(np.int64) if columns else np.zeros(size, np.int64)
    return keys << 32 | columns[1] if len(columns) == 2 else keys


def unpack(keys: np.ndarray, width: int) -> list[np.ndarray]:
    if width > 2:
        return list(np.ascontiguousarray(keys).view(np.int32).reshape(-1, width).T)
    return [(keys >> shift).astype(np.int32) for shift in (32, 0)[2 - width :]]


def distinct(keys: np.ndarray) -> np.ndarray:
    """Sorted. `np.unique` hashes, which on a million keys takes ten times as long."""
    keys = np.sort(keys)
    is_first = np.ones(len(keys), bool)
    is_first[1:] = keys[1:] != keys[:-1]
    return keys[is_first]


class _Run:
    """Rows in the order of their keys, each with the round that added it."""

    def __init__(self, keys: np.ndarray, rounds: np.ndarray, width: int) -> None:
        self.keys, self.rounds, self.columns = keys, rounds, unpack(keys, width)
        self._indexes: dict[tuple[int, ...], tuple[np.ndarray | None, np.ndarray]] = {
            tuple(range(width)): (None, keys)
        }

    def index(self, places: tuple[int, ...]) -> tuple[np.ndarray | None, np.ndarray]:
        """An order of the rows, and in that order the keys of some columns."""
        if places not in self._indexes:
            keys = pack([self.columns[place] for place in places], len(self.keys))
            order = np.argsort(keys, kind="stable")
            self._indexes[places] = order, keys[order]
        return self._indexes[places]


class Relation:
    """Each run is less than half as long as the one before, so adding costs log N a row."""

    def __init__(self, width: int) -> None:
        self.width, self.size, self._runs = width, 0, list[_Run]()

    def add(self, keys: np.ndarray, added_in: int) -> "Relation":
        """Returns the rows that were new."""
        keys, new = distinct(keys), Relation(self.width)
        for run in self._runs:
            keys = keys[run.keys.take(run.keys.searchsorted(keys), mode="clip") != keys]
        rounds = np.full(len(keys), added_in, np.int32)
        self._append(keys, rounds)
        new._append(keys, rounds)
        return new

    def rounds(self, columns: Columns, size: int) -> np.ndarray:
        """[N] the round that added each of some rows that it has."""
        keys, found = pack(columns, size), np.zeros(size, np.int32)
        for run in self._runs:
            places = run.keys.searchsorted(keys).clip(max=len(run.keys) - 1)
            found = np.where(run.keys[places] == keys, run.rounds[places], found)
        return found

    def matches(
        self, places: tuple[int, ...], keys: np.ndarray, before: int | None
    ) -> Iterator[tuple[np.ndarray, Columns, np.ndarray]]:
        """In chunks: for each match the index of its key, and its row in some columns."""
        for run in self._runs:
            order, own = run.index(places)
            starts = own.searchsorted(keys)
            sizes = own.searchsorted(keys, "right") - starts
            ends = sizes.cumsum()
            first = done = 0
            while done < ends[-1]:
                last = max(int(ends.searchsorted(done + _CHUNK, "right")), first + 1)
                part = slice(first, last)
                probes = np.arange(first, last).repeat(sizes[part])
                rows = (starts[part] - ends[part] + sizes[part]).repeat(sizes[part])
                rows += np.arange(done, done := int(ends[last - 1]))
                rows, first = rows if order is None else order[rows], last
                if before is not None:
                    probes, rows = probes[is_old := run.rounds[rows] < before], rows[is_old]
                yield probes, run.columns, rows

    def _append(self, keys: np.ndarray, rounds: np.ndarray) -> None:
        self.size += (added := len(keys))
        while self._runs and len(self._runs[-1].keys) <= 2 * len(keys):
            run = self._runs.pop()
            keys, rounds = np.concatenate([run.keys, keys]), np.concatenate([run.rounds, rounds])
        if len(keys) > added:
            order = np.argsort(keys, kind="stable")
            keys, rounds = keys[order], rounds[order]
        if added:
            self._runs.append(_Run(keys, rounds, self.width))
