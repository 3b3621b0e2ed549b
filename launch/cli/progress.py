"""Progress on standard error: bars on a terminal, plain lines in a log."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from tqdm import tqdm

from reasoner.hooks import Hooks

_SECONDS_BETWEEN_LINES = 8.0

_log = logging.getLogger(__name__)
_open_stages: list[Callable[[], object]] = []  # Each shows how far it is.


@contextmanager
def heartbeat(shown: bool = True) -> Iterator[None]:
    """Every few seconds, however long a task takes, shows the open stage or that work goes on."""
    done, started = threading.Event(), time.monotonic()

    def between_stages() -> None:
        _log.info("working: %.0f s so far", time.monotonic() - started)

    def beat() -> None:
        while shown and not done.wait(_SECONDS_BETWEEN_LINES):
            [between_stages, *_open_stages][-1]()

    thread = threading.Thread(target=beat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


class Progress(Hooks):
    """Shows and times the stages, and stores nothing."""

    def __init__(self, shown: bool = True) -> None:
        self._shown = shown
        self.seconds: dict[str, float] = {}
        self._latest = ""

    @contextmanager
    def stage(self, name: str, total: int, done: int = 0) -> Iterator[Callable[[int], object]]:
        started = time.monotonic()
        earlier, on_terminal = self.seconds.get(name, 0), self._shown and sys.stderr.isatty()
        self._latest = ""

        def advance(count: int) -> None:
            nonlocal done
            done += count
            self.seconds[name] = round(earlier + time.monotonic() - started, 2)
            bar.set_postfix_str(self._latest, refresh=False)
            bar.update(count)

        def write_line() -> None:
            _log.info("%s", f"{name}: {done}/{total} {self._latest}".rstrip())

        with tqdm(
            desc=name, total=total, initial=done, leave=False, disable=not on_terminal
        ) as bar:
            _open_stages.append(bar.refresh if on_terminal else write_line)
            try:
                yield advance
            finally:
                _open_stages.pop()
            advance(0)
        if self._shown:
            _log.info("%s", f"{name}: done in {self.seconds[name]:.1f} s {self._latest}".rstrip())

    def add_seconds(self, stage: str, seconds: float) -> None:
        self.seconds[stage] = self.seconds.get(stage, 0) + seconds

    def record(self, stage: str, step: int, values: Mapping[str, float]) -> None:
        shown = (name for name in ("loss", "reward", "distinct", "mrr") if name in values)
        self._latest = " ".join(f"{name}={values[name]:.3f}" for name in shown)
