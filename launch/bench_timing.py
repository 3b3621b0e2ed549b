"""Times systems side by side on the same work."""

import time
from collections.abc import Callable, Mapping
from typing import NamedTuple


class Measurement(NamedTuple):
    system: str
    seconds: float
    amount: int
    unit: str


def race(systems: Mapping[str, Callable[[], int]], unit: str, repeats: int) -> list[Measurement]:
    """Each system's fastest run. They take turns, and must report the same amount of work."""
    runs = []
    for _ in range(repeats):
        for system, work in systems.items():
            started = time.perf_counter()
            amount = work()
            runs.append(Measurement(system, time.perf_counter() - started, amount, unit))
    if len({run.amount for run in runs}) > 1:
        raise RuntimeError(f"the systems disagree: {runs}")
    return [min(run for run in runs if run.system == system) for system in systems]
