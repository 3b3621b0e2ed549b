"""Some of a graph's entities, and numbers for them, in memory that follows how many they are."""

from functools import cached_property

import numpy as np

BITS = 24  # of an entity in a key. Two of them and an arc fit into 63.

_FEW = 2**16  # entities, over all of which any table may go
_SPARE = 16  # entries of a table that a member pays for
_SEARCH = 64  # entries of a table that are filled in the time of one binary search


class Space:
    """Sorted entities, numbered from 0. Any other entity, and -1, has the place after the last."""

    def __init__(self, ids: np.ndarray, num_entities: int, is_busy: bool = False) -> None:
        """One that `is_busy` keeps a table over all entities, however few it has."""
        self.ids, self.size = ids.astype(np.int32, copy=False), len(ids)
        self.num_entities, self.is_of_few = num_entities, num_entities <= _FEW
        self._keeps_table = is_busy or self.is_of_few or num_entities <= _SPARE * len(ids)

    @staticmethod
    def of(entities: np.ndarray, num_entities: int, is_busy: bool = False) -> "Space":
        """They may repeat."""
        return Space(distinct(entities, num_entities), num_entities, is_busy)

    @staticmethod
    def everything(num_entities: int) -> "Space":
        return Space(np.arange(num_entities, dtype=np.int32), num_entities)

    @property
    def nbytes(self) -> int:
        return 4 * (self.size + self._keeps_table * self.num_entities)

    def places(self, entities: np.ndarray | int) -> np.ndarray:
        if self._keeps_table:
            return self._table.take(entities)
        if (entities := np.asarray(entities, np.int32)).size * _SEARCH > self.num_entities:
            return self._new_table().take(entities)
        if not self.size:
            return np.zeros_like(entities)
        found = self.ids.searchsorted(entities).astype(np.int32)
        return np.where(self.ids.take(found, mode="clip") == entities, found, np.int32(self.size))

    def has(self, entities: np.ndarray) -> np.ndarray:
        return self.places(entities) < self.size

    @cached_property
    def _table(self) -> np.ndarray:
        return self._new_table()

    def _new_table(self) -> np.ndarray:
        table = np.full(self.num_entities + 1, self.size, np.int32)
        table[self.ids] = np.arange(self.size, dtype=np.int32)
        return table


class Column:
    """A number for each entity, which is 0 outside a space. It is indexed as an array [E] is."""

    def __init__(self, space: Space, values: np.ndarray) -> None:
        self.space, self.by_place = space, np.append(values, np.zeros(1, values.dtype))
        self.values = self.by_place[:-1]

    def take(self, entities: np.ndarray | int) -> np.ndarray:
        if self.space.is_of_few:
            return self._table.take(entities)
        return self.by_place.take(self.space.places(entities))

    __getitem__ = take

    @cached_property
    def _table(self) -> np.ndarray:
        return np.append(self.dense(), self.by_place[-1:])

    def dense(self) -> np.ndarray:
        found = np.zeros(self.space.num_entities, self.values.dtype)
        found[self.space.ids] = self.values
        return found


def distinct(entities: np.ndarray, num_entities: int) -> np.ndarray:
    """Sorted, and many times sooner than by `np.unique`."""
    if 8 * entities.size > num_entities:
        is_there = np.zeros(num_entities, bool)
        is_there[entities] = True
        return np.flatnonzero(is_there)
    ordered = np.sort(entities, axis=None)
    return ordered[is_first(ordered)]


def is_first(ordered: np.ndarray) -> np.ndarray:
    """Whether each item differs from the one before it."""
    found = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=found[1:])
    return found


def spans(lows: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The members of some ranges, one range after another."""
    offsets = (lows - sizes.cumsum() + sizes).repeat(sizes)
    return offsets + np.arange(len(offsets))


def members(lows: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each of the `spans`: which range it is in, and itself."""
    return np.arange(len(lows)).repeat(sizes), spans(lows, sizes)


def among(lows: np.ndarray, sizes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A random member of each of some ranges."""
    return lows + (rng.random(len(lows)) * sizes).astype(int)


def starts_of(sizes: np.ndarray) -> np.ndarray:
    """[N + 1] where each of some ranges begins if they follow each other, and where they end."""
    starts = np.zeros(len(sizes) + 1, np.int32)
    np.cumsum(sizes, out=starts[1:])
    return starts


def packed(high: np.ndarray | int, entities: np.ndarray | int) -> np.ndarray:
    """Keys that sort by a number, and then by an entity."""
    return np.asarray(high, np.int64) << BITS | entities


def entity_of(keys: np.ndarray) -> np.ndarray:
    return (keys & (1 << BITS) - 1).astype(np.int32)


def found_in(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The place of each among sorted `keys`, or the place after the last."""
    if not len(keys):
        return np.zeros(np.shape(wanted), int)
    places = keys.searchsorted(wanted)
    return np.where(keys.take(places, mode="clip") == wanted, places, len(keys))
