"""The worker processes, which one stage after another uses.

Most sparse products here are so small that threads would queue for the interpreter lock. Workers
are started afresh, never forked, because a fork of JAX can hang.
"""

import gc
import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from multiprocessing import util
from pathlib import Path
from typing import Any

import loky

from reasoner.runtime import memory
from reasoner.runtime.sharing import Shared

_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
# glibc would hand each large block back to the kernel, and fault it in again for the next rule.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**28), "MALLOC_TRIM_THRESHOLD_": str(2**28)}
# loky would take a worker's bounded caches for a leak, and replace it.
_KEEP_WORKERS = {"LOKY_MAX_MEMORY_LEAK_SIZE": str(2**40)}
_FIRST = 100  # among what is done at exit
_IDLE_SECONDS = 300  # after which a worker ends


class _Pool:
    def __init__(self) -> None:
        self._executor: Any = None
        self._size, self._open = 0, set[Future[Any]]()

    @property
    def is_running(self) -> bool:
        return self._executor is not None

    def submit(
        self, context: Shared, function: Callable[..., Any], tasks: list[Any], most: int
    ) -> list[Future[tuple[Any, float]]]:
        """For each task, the result of `function(context, task)` and the seconds that it took."""
        if not tasks:
            return []
        if self._executor is None:
            # Unlike `atexit`, this also runs in a child process, which would wait for idle workers.
            util.Finalize(None, self.stop, exitpriority=_FIRST)
        self._open = {future for future in self._open if not future.done()}
        if not self._open:  # A change of size would wait for them.
            self._size = min(most, max(self._size, len(tasks)))
        self._executor = loky.get_reusable_executor(
            self._size,
            timeout=_IDLE_SECONDS,
            initializer=_prepare,
            initargs=(os.getpid(),),
            env=_ONE_THREAD | _KEEP_MEMORY | _KEEP_WORKERS,
        )
        futures = [self._executor.submit(_run, context, most, function, task) for task in tasks]
        self._open.update(futures)
        return futures

    def stop(self) -> None:
        """Ends the workers, and whatever they are doing."""
        if self._executor is not None:
            self._executor.shutdown(kill_workers=True)
        self._executor, self._size, self._open = None, 0, set()


POOL = _Pool()

_loaded: dict[str, Any] = {}  # in a worker: the one context that it holds, by its path


def _prepare(parent: int) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # They are the parent's to handle.
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_watch, args=(parent,), daemon=True).start()


def _watch(parent: int) -> None:
    """Frees a context that is no longer shared, and ends the worker with its parent."""
    while os.getppid() == parent:
        for path in [path for path in list(_loaded) if not Path(path).exists()]:
            _loaded.pop(path, None)
            gc.collect()
        time.sleep(0.5)
    os._exit(1)


def _run(
    context: Shared, workers: int, function: Callable[..., Any], task: Any
) -> tuple[Any, float]:
    if context.path not in _loaded:
        _loaded.clear()
        gc.collect()
        memory.share_among(workers + 1)
        _loaded[context.path] = context.load()
    started = time.monotonic()
    return function(_loaded[context.path], task), time.monotonic() - started
