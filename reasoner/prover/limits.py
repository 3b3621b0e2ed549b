"""Why a search may be incomplete, and the watch on its memory and time."""

import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from reasoner.errors import LimitError

NODE_LIMIT = "the node limit was reached"
DEPTH_LIMIT = "the depth limit was reached"
FLOUNDERED = "a variable of a test was never bound"
MEMORY_LIMIT = "the memory limit was reached"
TIME_LIMIT = "the time limit was reached"
SPENT = (MEMORY_LIMIT, TIME_LIMIT)  # No other search of the same query can go on.

MAX_MEMORY = 2000  # MB, by default
RUN_SECONDS = 20  # that a command gives a query over learned rules, by default


class Limits:
    """Of one query. The search for what a negation or an aggregate holds has `nodes` again."""

    def __init__(
        self, nodes: float = math.inf, megabytes: float = MAX_MEMORY, seconds: float = math.inf
    ) -> None:
        self.nodes, self._bytes, self._seconds = nodes, megabytes * 1e6, seconds
        self.start()

    def start(self) -> None:
        self._ceiling = _resident_bytes() + self._bytes
        self._deadline = time.monotonic() + self._seconds

    @contextmanager
    def share_of_time(self, share: float) -> Iterator[None]:
        """For a side search. Its time does not count against the query's."""
        deadline, started = self._deadline, time.monotonic()
        self._deadline = started + share * self._seconds
        try:
            yield
        finally:
            self._deadline = deadline + time.monotonic() - started

    def check(self) -> None:
        if _resident_bytes() > self._ceiling:
            raise LimitError(MEMORY_LIMIT)
        if time.monotonic() > self._deadline:
            raise LimitError(TIME_LIMIT)


def _resident_bytes() -> int:
    """psutil would add a third to the time of a small query."""
    return int(Path("/proc/self/statm").read_bytes().split()[1]) * os.sysconf("SC_PAGE_SIZE")
