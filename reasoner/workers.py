"""Host work on every core that the job was granted.

Workers are processes: most sparse products here are so small that threads would queue for the
interpreter lock. They are started afresh, never forked, because a fork of JAX can hang.
"""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import as_completed
from typing import Any, Generic, Self, TypeVar

import loky
from loky.process_executor import TerminatedWorkerError

from reasoner.errors import LimitError
from reasoner.hooks import Hooks
from reasoner.storage import Arrays

Context = TypeVar("Context")
Task = TypeVar("Task")
Result = TypeVar("Result")

_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
# glibc would hand each large block back to the kernel, and fault it in again for the next rule.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**28), "MALLOC_TRIM_THRESHOLD_": str(2**28)}
# loky would take a worker's bounded caches for a leak, and replace it.
_KEEP_WORKERS = {"LOKY_MAX_MEMORY_LEAK_SIZE": str(2**40)}

_context: Any = None


class Workers(Generic[Context]):
    """Runs `function(context, task)` for many tasks. Each worker is sent the context once."""

    def __init__(self, context: Context, count: int | None = None) -> None:
        self.context = context
        self.count = count or loky.cpu_count()
        self._pool = None
        if self.count > 1:
            self._pool = loky.ProcessPoolExecutor(
                self.count,
                initializer=_start,
                initargs=(context, os.getpid()),
                env=_ONE_THREAD | _KEEP_MEMORY | _KEEP_WORKERS,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if self._pool is not None:
            self._pool.shutdown(kill_workers=failure is not None)
        if failure is TerminatedWorkerError:
            raise LimitError("a worker was killed, most likely for memory; try fewer workers")

    def map(
        self, function: Callable[[Context, Task], Result], tasks: Sequence[Task]
    ) -> list[Result]:
        """The results in the order of the tasks."""
        results = dict(self._as_finished(function, dict(enumerate(tasks))))
        return [results[index] for index in range(len(tasks))]

    def run_stage(
        self,
        hooks: Hooks,
        stage: str,
        function: Callable[[Context, Task], Arrays],
        tasks: Sequence[Task],
        loads: Sequence[float],
    ) -> list[Arrays]:
        """Like `map`, heaviest task first, with progress; stored results are not made again."""
        return self.start_stage(hooks, stage, function, tasks, loads)()

    def start_stage(
        self,
        hooks: Hooks,
        stage: str,
        function: Callable[[Context, Task], Arrays],
        tasks: Sequence[Task],
        loads: Sequence[float],
    ) -> Callable[[], list[Arrays]]:
        """Sets the workers going, and returns a function that finishes `run_stage`."""
        stored = ((index, hooks.load_part(stage, index)) for index in range(len(tasks)))
        results = {index: arrays for index, arrays in stored if arrays is not None}
        order = sorted(range(len(tasks)), key=lambda index: -loads[index])
        running = self._as_finished(function, {i: tasks[i] for i in order if i not in results})

        def finish() -> list[Arrays]:
            with hooks.stage(stage, len(tasks), len(results)) as advance:
                for index, arrays in running:
                    hooks.save_part(stage, index, arrays)
                    results[index] = arrays
                    advance(1)
            return [results[index] for index in range(len(tasks))]

        return finish

    def _as_finished(
        self, function: Callable[[Context, Task], Result], tasks: dict[int, Task]
    ) -> Iterator[tuple[int, Result]]:
        if self._pool is None:
            return ((index, function(self.context, task)) for index, task in tasks.items())
        futures = {self._pool.submit(_run, function, task): index for index, task in tasks.items()}
        return ((futures[future], future.result()) for future in as_completed(futures))


def _start(context: Any, parent: int) -> None:
    global _context
    _context = context
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    threading.Thread(target=_exit_when_orphaned, args=(parent,), daemon=True).start()


def _exit_when_orphaned(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def _run(function: Callable[[Any, Task], Result], task: Task) -> Result:
    return function(_context, task)
