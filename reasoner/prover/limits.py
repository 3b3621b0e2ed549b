"""Why a search may be incomplete, and the watch on its memory."""

import math
import os
from pathlib import Path

from reasoner.errors import LimitError

NODE_LIMIT = "the node limit was reached"
DEPTH_LIMIT = "the depth limit was reached"
FLOUNDERED = "a variable of a test was never bound"
MEMORY_LIMIT = "the memory limit was reached"

MAX_MEMORY = 2000  # MB, by default


class Limits:
    """Of one query. The search for what a negation or an aggregate holds has `nodes` again."""

    def __init__(self, nodes: float = math.inf, megabytes: float = MAX_MEMORY) -> None:
        self.nodes, self._bytes = nodes, megabytes * 1e6
        self.start()

    def start(self) -> None:
        self._ceiling = _resident_bytes() + self._bytes

    def check_memory(self) -> None:
        if _resident_bytes() > self._ceiling:
            raise LimitError(MEMORY_LIMIT)


def _resident_bytes() -> int:
    """psutil would add a third to the time of a small query."""
    return int(Path("/proc/self/statm").read_bytes().split()[1]) * os.sysconf("SC_PAGE_SIZE")
