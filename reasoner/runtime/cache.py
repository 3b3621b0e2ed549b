"""Derived values, kept within a fixed memory."""

from collections.abc import Callable, Hashable
from operator import itemgetter
from typing import Any, TypeVar

from cachetools import LRUCache

T = TypeVar("T")


class Cache:
    def __init__(self, capacity: int) -> None:
        self._entries: LRUCache[Hashable, tuple[Any, int]] = LRUCache(capacity, itemgetter(1))

    def get(self, key: Hashable, build: Callable[[], T], size: int) -> T:
        """The value of about `size` bytes, which is built unless it was used of late."""
        try:
            return self._entries[key][0]
        except KeyError:
            value = build()
            self._entries[key] = (value, min(size + 1000, int(self._entries.maxsize)))
            return value
