"""Times systems side by side on the same work, and watches their memory."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import NamedTuple, TypeAlias

import loky
import numpy as np
import psutil

Work: TypeAlias = Callable[[], int | np.ndarray]  # returns an amount, or a row for each unit

_SECONDS_BETWEEN_SAMPLES = 0.1


class Measurement(NamedTuple):
    system: str
    seconds: float
    amount: int
    unit: str
    peak_bytes: int  # resident, in all of the system's processes together


def race(
    systems: Mapping[str, Work], unit: str, repeats: int, apart: bool = False, warm: bool = False
) -> list[Measurement]:
    """Each system's fastest run. They take turns, and must return the same.

    With `apart`, each run has a new process, whose start is not timed. Without it, the systems
    start their own. With `warm` too, the process has already done the work once.
    """
    runs, results = [], []
    for _ in range(repeats):
        for system, work in systems.items():
            with watching_memory() as sizes:
                seconds, result = _time_apart(work, warm) if apart else _time(work)
            amount = result if isinstance(result, int) else len(result)
            runs.append(Measurement(system, seconds, amount, unit, max(sizes)))
            results.append(result)
    if not all(np.array_equal(result, results[0]) for result in results):
        raise RuntimeError(f"the systems disagree: {runs}")
    return [min(run for run in runs if run.system == system) for system in systems]


def _time(work: Work, warm: bool = False) -> tuple[float, int | np.ndarray]:
    if warm:
        work()
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def _time_apart(work: Work, warm: bool) -> tuple[float, int | np.ndarray]:
    with loky.ProcessPoolExecutor(1) as pool:
        return pool.submit(_time, work, warm).result()


@contextmanager
def watching_memory() -> Iterator[list[int]]:
    """Yields a list that fills with the total size of this process's descendants."""
    sizes, done = [0], threading.Event()

    def watch() -> None:
        while not done.wait(_SECONDS_BETWEEN_SAMPLES):
            with suppress(psutil.Error):  # A process ended between the two calls.
                children = psutil.Process().children(recursive=True)
                sizes.append(sum(child.memory_info().rss for child in children))

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield sizes
    finally:
        done.set()
        thread.join()
