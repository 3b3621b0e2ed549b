"""Host work on the cores that the job was granted, as far as its memory goes."""

import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from functools import partial
from itertools import chain, islice
from typing import Generic, NamedTuple, Self, TypeVar

import loky
import numpy as np
from loky.process_executor import TerminatedWorkerError
from threadpoolctl import threadpool_limits

from reasoner.errors import Interrupted, LimitError
from reasoner.hooks import Hooks, TaskTimes
from reasoner.runtime import memory
from reasoner.runtime.parts import load_results, save_result, share_results
from reasoner.runtime.pool import POOL
from reasoner.runtime.sharing import Shared
from reasoner.runtime.team import divide

Context = TypeVar("Context")
Task = TypeVar("Task")
Result = TypeVar("Result")

_SECONDS_BETWEEN_COLLECTIONS = 1.0
_MOST_PIECES = 64  # Each repeats some work on the whole.
_EPOCH = time.time() - time.monotonic()


class Piece(NamedTuple):
    """One of the tasks into which a large one is split."""

    number: int
    of: int

    def taken(self, rows: np.ndarray) -> np.ndarray:
        return np.array_split(rows, self.of)[self.number]


def for_small_work(count: int | None) -> int | None:
    """The workers for a job that is done sooner than new ones start."""
    return count if POOL.is_running else 1


class Workers(Generic[Context]):
    """Runs `function(context, task)` for many tasks, which the team of `hooks` divides by load.

    The workers of a host share the context.
    """

    def __init__(
        self, context: Context, count: int | None = None, hooks: Hooks | None = None
    ) -> None:
        self.context, self._hooks = context, hooks or Hooks()
        self._wanted = count = count or loky.cpu_count()
        self._shared = None
        if sum(self._hooks.team.gather(count)) > 1:
            self._shared = Shared.of(context)
            count = min(count, memory.workers_beside(self._shared.nbytes))
        self._cores: list[int] = self._hooks.team.gather(count)
        self._unfinished: list[Callable[[float], int]] = []
        if self._shared and sum(self._cores) == 1:
            self._shared.remove()
            self._shared = None

    def on(self, context: Context) -> "Workers[Context]":
        """As many, with another context."""
        return Workers(context, self._wanted, self._hooks)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            for store in self._unfinished if failure is Interrupted else ():
                store(0)
        finally:
            if self._shared:
                if failure is not None or self._unfinished:
                    POOL.stop()
                self._shared.remove()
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

    def run_in_pieces(
        self,
        stage: str,
        function: Callable[[Context, Task, Piece], Result],
        tasks: Sequence[Task],
        sizes: Sequence[float],
        most: int,
    ) -> list[list[Result]]:
        """As `run_stage`, with a result for each piece of a task, of about the `most` units.

        The pieces follow the sizes and not the cores, so the results do too.
        """
        counts = [min(math.ceil(size / most), _MOST_PIECES) for size in sizes]
        pieces, loads = list[tuple[Task, Piece]](), list[float]()
        for task, size, count in zip(tasks, sizes, counts, strict=True):
            for number in range(count):
                pieces.append((task, Piece(number, count)))
                loads.append(size / count)
        results = iter(self.run_stage(stage, partial(_on_piece, function), pieces, loads))
        return [list(islice(results, count)) for count in counts]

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
        started, ends, taken = _now(), list[float](), dict[int, float]()
        collect = self._submit(function, {index: tasks[index] for index in own}, ends)

        def store(seconds: float) -> int:
            timed = collect(seconds)
            taken.update({index: own for index, (_, own) in timed.items()})
            new = share_results(team, {index: result for index, (result, _) in timed.items()})
            for index, result in new.items() if stage else ():
                save_result(hooks, stage, index, result)
            results.update(new)
            return len(new)

        def finish() -> list[Result]:
            awaited = _now()
            if self._shared and own:
                until = max(ends) if len(ends) == len(own) else awaited
                hooks.add_seconds(stage, until - started)
            with hooks.stage(stage, len(tasks), len(results)) as advance:
                while len(results) < len(tasks):
                    advance(store(_SECONDS_BETWEEN_COLLECTIONS))
            self._unfinished.remove(store)
            every = dict(chain(*team.gather(list(taken.items()))))
            seconds = [every[index] for index in divide(open_loads, [1])[0]]
            self._hooks.add_tasks(TaskTimes(stage, seconds, started, awaited, _now()))
            return [results.pop(index) for index in range(len(tasks))]

        def is_done() -> bool:
            if len(results) < len(tasks):
                store(_SECONDS_BETWEEN_COLLECTIONS)
            return len(results) == len(tasks)

        self._unfinished.append(store)
        return finish, is_done

    def _submit(
        self, function: Callable[[Context, Task], Result], tasks: dict[int, Task], ends: list[float]
    ) -> Callable[[float], dict[int, tuple[Result, float]]]:
        """Returns a function that waits some seconds at most, and hands over the new results.

        Each comes with the seconds that it took. `ends` fills with the times at which they end.
        """
        if self._shared is None:

            def alone(task: Task) -> tuple[Result, float]:
                started = time.monotonic()
                with threadpool_limits(1):  # as in a worker
                    return function(self.context, task), time.monotonic() - started

            inline = ({index: alone(task)} for index, task in tasks.items())
            return lambda seconds: next(inline) if seconds else {}
        most = self._cores[self._hooks.team.index]
        submitted = POOL.submit(self._shared, function, list(tasks.values()), most)
        futures = dict(zip(submitted, tasks, strict=True))
        for future in futures:
            future.add_done_callback(lambda _: ends.append(_now()))
        return lambda seconds: {futures.pop(f): f.result() for f in wait(futures, seconds).done}


def _on_piece(
    function: Callable[[Context, Task, Piece], Result], context: Context, own: tuple[Task, Piece]
) -> Result:
    return function(context, *own)


def _now() -> float:
    """Seconds since the epoch, so that a run's jobs follow each other. It never goes back."""
    return _EPOCH + time.monotonic()
