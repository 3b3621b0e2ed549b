"""The memory that a job may use, and each process's part of it."""

import os
import re
from contextlib import suppress
from decimal import ROUND_DOWN, ROUND_UP, Context
from functools import cache
from pathlib import Path

import psutil

from reasoner.errors import InputError, LimitError

_CGROUPS = Path("/sys/fs/cgroup")
_CACHES = 8  # times the size of one, which a process may take in all

_WORKER = 2**29  # bytes with small caches; on a large graph they take half of its size more

_processes = 1  # that work at once


@cache
def _least() -> tuple[int, str]:
    """Bytes, and who grants them."""
    limits = [(psutil.virtual_memory().total, "the machine")]
    limits += ((limit, "the container") for limit in _of_cgroups())
    cores = int(os.environ.get("SLURM_CPUS_ON_NODE", 1))
    for name, unit in (("SLURM_MEM_PER_NODE", 2**20), ("SLURM_MEM_PER_CPU", cores << 20)):
        if megabytes := int(os.environ.get(name) or 0):  # To Slurm, 0 is all.
            limits.append((megabytes * unit, "Slurm"))
    if text := os.environ.get("GRIDHORN_MEMORY"):
        if not re.fullmatch(r"\d*\.?\d+", text) or not float(text):
            raise InputError(f"GRIDHORN_MEMORY must be gigabytes, such as 8 or 0.5, not {text!r}")
        limits.append((int(float(text) * 1e9), "GRIDHORN_MEMORY"))
    return min(limits)


def granted() -> int:
    """Bytes: those of the machine, unless a container, Slurm or `GRIDHORN_MEMORY` gives fewer."""
    return _least()[0]


def divide_among(members: int) -> None:
    """Leaves this process, with the workers that it starts, its part of a host's memory."""
    os.environ["GRIDHORN_MEMORY"] = f"{granted() / members / 1e9:.9f}"
    _least.cache_clear()


def share_among(processes: int) -> None:
    global _processes
    _processes = processes


def for_a_cache() -> int:
    return granted() // (_CACHES * _processes)


def workers_beside(shared: int) -> int:
    """How many fit beside this process and the bytes that they share; at least one."""
    left = granted() - psutil.Process().memory_info().rss - shared
    return max(1, left // (_WORKER + shared // 2))


def check_fits(what: str, fixed: int, each: int, number: int, unit: str) -> None:
    """Refuses `number` things of `each` bytes that do not fit beside the `fixed` bytes."""
    (limit, source), needed = _least(), fixed + each * number
    if needed > limit:
        fitting = int(Context(2, ROUND_DOWN).create_decimal(max(limit - fixed, 0) // each))
        raise LimitError(
            f"{what} needs about {Context(2, ROUND_UP).divide(needed, 10**9):f} GB of memory, and"
            f" {source} gives {limit / 1e9:.3g} GB, in which about {fitting:,} {unit} would fit"
        )


def _of_cgroups() -> list[int]:
    """The limits of this process's control groups and of those above them, in both versions."""
    limits = []
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            own = Path(line.split(":", 2)[2].lstrip("/"))
            for group in (own, *own.parents):
                for path in (group / "memory.max", "memory" / group / "memory.limit_in_bytes"):
                    with suppress(OSError, ValueError):  # Without a limit it holds `max`.
                        limits.append(int((_CGROUPS / path).read_text()))
    return limits
