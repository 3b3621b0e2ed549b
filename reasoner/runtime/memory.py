"""The memory that a job may use, and each process's part of it."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from reasoner.errors import LimitError

_CGROUPS = Path("/sys/fs/cgroup")
_CACHES = 8  # times the size of one, which a process may take in all

_WORKER = 2**29  # bytes with small caches; on a large graph they take half of its size more

_processes = 1  # that work at once


@cache
def granted() -> int:
    """Bytes: those of the machine, unless a container, Slurm or `GRIDHORN_MEMORY` gives fewer."""
    limits = [psutil.virtual_memory().total, *_of_cgroups()]
    cores = int(os.environ.get("SLURM_CPUS_ON_NODE", 1))
    units = {"GRIDHORN_MEMORY": 1e9, "SLURM_MEM_PER_NODE": 2**20, "SLURM_MEM_PER_CPU": cores << 20}
    for name, unit in units.items():
        try:
            limits.append(int(float(os.environ.get(name) or 0) * unit))
        except (ValueError, OverflowError):
            raise LimitError(f"{name} must be a number, not {os.environ[name]!r}") from None
    return min(limit for limit in limits if limit > 0)  # To Slurm, 0 is all.


def divide_among(members: int) -> None:
    """Leaves this process, with the workers that it starts, its part of a host's memory."""
    os.environ["GRIDHORN_MEMORY"] = str(granted() / members / 1e9)
    granted.cache_clear()


def share_among(processes: int) -> None:
    global _processes
    _processes = processes


def for_a_cache() -> int:
    return granted() // (_CACHES * _processes)


def workers_beside(shared: int) -> int:
    """How many fit beside this process and the bytes that they share; at least one."""
    left = granted() - psutil.Process().memory_info().rss - shared
    return max(1, left // (_WORKER + shared // 2))


def check_fits(what: str, fixed: float, each: float, number: int, unit: str) -> None:
    """Refuses `number` things of `each` bytes that do not fit beside the `fixed` bytes."""
    if (needed := fixed + each * number) > granted():
        fitting = int(float(f"{max(granted() - fixed, 0) / each:.2g}"))
        raise LimitError(
            f"{what} needs about {needed / 1e9:.1f} GB of memory, and the job has"
            f" {granted() / 1e9:.1f} GB, in which about {fitting:,} {unit} would fit"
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
