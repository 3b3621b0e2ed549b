"""Host work on every core that the job was granted.

Workers are processes: most sparse products here are so small that threads would queue for the
interpreter lock. They are started afresh, never forked, because a fork of JAX can hang.
"""

import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from typing import Any, Generic, Self, TypeVar

import loky
from loky.process_executor import TerminatedWorkerError
from threadpoolctl import threadpool_limits

from reasoner.errors import Interrupted, LimitError
from reasoner.hooks import Hooks
from reasoner.runtime.parts import load_results, save_result, share_results
from reasoner.runtime.team import divide

Context = TypeVar("Context")
Task = TypeVar("Task")
Result = TypeVar("Result")

_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
# glibc would hand each large block back to the kernel, and fault it in again for the next rule.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**28), "MALLOC_TRIM_THRESHOLD_": str(2**28)}
# loky would take a worker's bounded caches for a leak, and replace it.
_KEEP_WORKERS = {"LOKY_MAX_MEMORY_LEAK_SIZE": str(2**40)}
_SECONDS_BETWEEN_COLLECTIONS = 1.0

_context: Any = None


class Workers(Generic[Context]):
    """Runs `function(context, task)` for many tasks, which the team of `hooks` divides by load.

    Each worker is sent the context once.
    """

    def __init__(
        self, context: Context, count: int | None = None, hooks: Hooks | None = None
    ) -> None:
        self.context, self._hooks = context, hooks or Hooks()
        count = count or loky.cpu_count()
        self._cores: list[int] = self._hooks.team.gather(count)
        self.count = sum(self._cores)  # in the whole team
        self._unfinished: list[Callable[[float], int]] = []
        self._pool = None
        if self.count > 1:
            self._pool = loky.ProcessPoolExecutor(
                count,
                initializer=_prepare,
                initargs=(context, os.getpid()),
                env=_ONE_THREAD | _KEEP_MEMORY | _KEEP_WORKERS,
            )

    def on(self, context: Context) -> "Workers[Context]":
        """As many, with another context."""
        return Workers(context, self._cores[self._hooks.team.index], self._hooks)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            for store in self._unfinished if failure is Interrupted else ():
                store(0)
        finally:
            if self._pool is not None:
                self._pool.shutdown(kill_workers=failure is not None)
        if failure is TerminatedWorkerError:
            raise LimitError("a worker was killed, most likely for memory; try fewer workers")

    def run_stage(
        self,
        stage: str,
        function: Callable[[Context, Task], Result],
        tasks: Sequence[Task],
        loads: Sequence[float],
    ) -> list[Result]:
        """The results in the order of the tasks. The heaviest task is started first.

        A stage with a name is shown and stored, and a stored result is not made again. A task
        without load is done on the spot, by every member, and is not stored.
        """
        return self.start_stage(stage, function, tasks, loads)()

    def start_stage(
        self,
        stage: str,
        function: Callable[[Context, Task], Result],
        tasks: Sequence[Task],
        loads: Sequence[float],
    ) -> Callable[[], list[Result]]:
        """Sets the workers going, and returns a function that finishes `run_stage`."""
        return self._start(stage, function, tasks, loads)[0]

    def start(
        self,
        function: Callable[[Context, Task], Result],
        tasks: Sequence[Task],
        loads: Sequence[float],
    ) -> Callable[[], list[Result] | None]:
        """Of a stage without a name. Its function gives None if a second did not bring the rest."""
        finish, is_done = self._start("", function, tasks, loads)
        return lambda: finish() if is_done() else None

    def _start(
        self,
        stage: str,
        function: Callable[[Context, Task], Result],
        tasks: Sequence[Task],
        loads: Sequence[float],
    ) -> tuple[Callable[[], list[Result]], Callable[[], bool]]:
        team, hooks = self._hooks.team, self._hooks if stage else Hooks()
        # Members that divided the tasks differently would wait for ever for one that none took.
        team.check_agreement({f"the tasks of {stage or 'a step'}": hash(tuple(loads))})
        results = load_results(hooks, stage, len(tasks))
        results |= {i: function(self.context, tasks[i]) for i, load in enumerate(loads) if not load}
        open_loads = {index: load for index, load in enumerate(loads) if index not in results}
        own = divide(open_loads, self._cores)[team.index]
        started, ends = time.monotonic(), list[float]()
        collect = self._submit(function, {index: tasks[index] for index in own}, ends)

        def store(seconds: float) -> int:
            new = share_results(team, collect(seconds))
            for index, result in new.items() if stage else ():
                save_result(hooks, stage, index, result)
            results.update(new)
            return len(new)

        def finish() -> list[Result]:
            if self._pool is not None and own:
                until = max(ends) if len(ends) == len(own) else time.monotonic()
                hooks.add_seconds(stage, until - started)
            with hooks.stage(stage, len(tasks), len(results)) as advance:
                while len(results) < len(tasks):
                    advance(store(_SECONDS_BETWEEN_COLLECTIONS))
            self._unfinished.remove(store)
            return [results.pop(index) for index in range(len(tasks))]

        def is_done() -> bool:
            if len(results) < len(tasks):
                store(_SECONDS_BETWEEN_COLLECTIONS)
            return len(results) == len(tasks)

        self._unfinished.append(store)
        return finish, is_done

    def _submit(
        self, function: Callable[[Context, Task], Result], tasks: dict[int, Task], ends: list[float]
    ) -> Callable[[float], dict[int, Result]]:
        """Returns a function that waits some seconds at most, and hands over the new results.

        `ends` fills with the times at which workers finish a task.
        """
        if self._pool is None:

            def alone(task: Task) -> Result:
                with threadpool_limits(1):  # as in a worker
                    return function(self.context, task)

            inline = ({index: alone(task)} for index, task in tasks.items())
            return lambda seconds: next(inline) if seconds else {}
        futures = {self._pool.submit(_run, function, task): index for index, task in tasks.items()}
        for future in futures:
            future.add_done_callback(lambda _: ends.append(time.monotonic()))
        return lambda seconds: {futures.pop(f): f.result() for f in wait(futures, seconds).done}


def _prepare(context: Any, parent: int) -> None:
    global _context
    _context = context
    for number in (signal.SIGINT, signal.SIGTERM):  # They are the parent's to handle.
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_exit_when_orphaned, args=(parent,), daemon=True).start()


def _exit_when_orphaned(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def _run(function: Callable[[Any, Task], Result], task: Task) -> Result:
    return function(_context, task)
