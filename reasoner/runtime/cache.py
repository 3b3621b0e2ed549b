"""Derived values, kept within a part of the granted memory."""

from collections.abc import Callable, Hashable
from operator import itemgetter
from typing import Any, TypeVar

from cachetools import LRUCache

from reasoner.runtime import memory

T = TypeVar("T")


class Cache:
    """It takes the `wanted` bytes, if the process can spare them. Another process gets it empty."""

    def __init__(self, wanted: int) -> None:
        self._wanted, capacity = wanted, min(wanted, memory.for_a_cache())
        self._entries: LRUCache[Hashable, tuple[Any, int]] = LRUCache(capacity, itemgetter(1))

    def __reduce__(self) -> tuple[Any, ...]:
        return Cache, (self._wanted,)

    def get(self, key: Hashable, build: Callable[[], T], size: int | Callable[[T], int]) -> T:
        """The value of about `size` bytes, which is built unless it was used of late."""
        try:
            return self._entries[key][0]
        except KeyError:
            value = build()
            size = size(value) if callable(size) else size
            self._entries[key] = (value, min(size + 1000, int(self._entries.maxsize)))
            return value
