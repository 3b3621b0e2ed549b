"""Progress on standard error: one bar on a terminal, plain lines in a log."""

import logging
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, redirect_stdout
from typing import Any, TextIO, cast

from tqdm import tqdm

from reasoner.hooks import Hooks

_SECONDS_BETWEEN_LINES, _SECONDS_BETWEEN_DRAWINGS = 8.0, 0.25
_ENOUGH, _MINUTE = 0.15, 60  # After such a part of the work, or so long, the rest is estimated.

_log = logging.getLogger(__name__)


class _Course:
    """Where a command is. With a `plan`, the bar spans all of its stages, and else the open one."""

    def __init__(self) -> None:
        self.follow({})

    def follow(self, plan: Mapping[str, float]) -> None:
        self.stage, self.count, self.latest = "preparing", "", ""
        self.plan, self.share, self._since = plan, 0.0, (time.monotonic(), 0.0)

    def enter(self, stage: str, done: int, total: int) -> None:
        is_new = not self.plan or not self.share
        self.share *= not is_new
        self.stage, self.latest = stage, ""
        self.reach(done, total)
        if is_new:  # What an earlier job did says nothing of this one's pace.
            self._since = time.monotonic(), self.share

    def reach(self, done: int, total: int) -> None:
        self.count, share = f"{done}/{total}", done / max(total, 1)
        if not self.plan:
            self.share = share
        elif (name := self._planned()) is not None:
            before = list(self.plan.values())[: list(self.plan).index(name)]
            own = (sum(before) + share * self.plan[name]) / sum(self.plan.values())
            self.share = max(self.share, own)

    def leave(self) -> None:
        self.stage, self.count, self.latest = f"after {self.stage}", "", ""

    def line(self) -> str:
        return f"{self.stage}: {self.count} {self.latest}".rstrip(": ")

    def time_left(self) -> str:
        started, first = self._since
        seconds, done = time.monotonic() - started, self.share - first
        if done < (_ENOUGH if seconds < _MINUTE else _ENOUGH / 10) or self.share >= 1:
            return ""
        return f"about {tqdm.format_interval(seconds * (1 - self.share) / done)} left"

    def _planned(self) -> str | None:
        names = self.stage, re.sub(r"-\d+$", "", self.stage)
        return next((name for name in names if name in self.plan), None)


_course = _Course()


def follow(plan: Mapping[str, float]) -> None:
    """Takes the stages to come, in their order, each with its usual part of the time."""
    _course.follow(plan)


@contextmanager
def heartbeat(shown: bool = True, doing: str = "preparing") -> Iterator[None]:
    """Shows the open stage, however long a task takes: on the bar, or in a line now and then."""
    _course.follow({})
    _course.stage = doing
    done = threading.Event()
    show = _draw if sys.stderr.isatty() else _write
    thread = threading.Thread(target=show if shown else None, args=(done,), daemon=True)
    thread.start()

    def stop() -> None:
        done.set()
        thread.join()

    try:
        with (
            redirect_stdout(cast(TextIO, _Ending(sys.stdout, stop)))
            if show is _draw
            else nullcontext()
        ):
            yield
    finally:
        stop()


class _Ending:
    """A stream that ends the bar before anything is written, which would run into it."""

    def __init__(self, stream: TextIO, stop: Callable[[], None]) -> None:
        self._stream, self._stop = stream, stop

    def write(self, text: str) -> int:
        self._stop()
        return self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def _write(done: threading.Event) -> None:
    while not done.wait(_SECONDS_BETWEEN_LINES):
        _log.info("%s", ", ".join(filter(None, (_course.line(), _course.time_left()))))


def _draw(done: threading.Event) -> None:
    if done.wait(1):  # A quick command needs none.
        return
    layout = "{percentage:3.0f}% |{bar:20}| {elapsed} {desc}"
    with tqdm(total=1, bar_format=layout, leave=False, dynamic_ncols=True) as bar:

        def make_way(_: logging.LogRecord) -> bool:
            bar.clear()
            return True

        for handler in (handlers := logging.getLogger().handlers[:]):
            handler.addFilter(make_way)
        while not done.wait(_SECONDS_BETWEEN_DRAWINGS):
            bar.n = _course.share
            bar.set_description_str(", ".join(filter(None, (_course.time_left(), _course.line()))))
        for handler in handlers:
            handler.removeFilter(make_way)


class Progress(Hooks):
    """Shows and times the stages, and stores nothing."""

    def __init__(self, shown: bool = True) -> None:
        self._shown = shown
        self.seconds: dict[str, float] = {}

    @contextmanager
    def stage(self, name: str, total: int, done: int = 0) -> Iterator[Callable[[int], object]]:
        started, earlier = time.monotonic(), self.seconds.get(name, 0)

        def advance(count: int) -> None:
            nonlocal done
            done += count
            self.seconds[name] = round(earlier + time.monotonic() - started, 2)
            _course.reach(done, total)

        _course.enter(name, done, total)
        yield advance
        advance(0)
        if self._shown and not sys.stderr.isatty():
            _log.info("%s", f"{name}: done in {self.seconds[name]:.1f} s {_course.latest}".rstrip())
        _course.leave()

    def add_seconds(self, stage: str, seconds: float) -> None:
        self.seconds[stage] = self.seconds.get(stage, 0) + seconds

    def record(self, stage: str, step: int, values: Mapping[str, float]) -> None:
        shown = (name for name in ("loss", "reward", "distinct", "mrr") if name in values)
        _course.latest = " ".join(f"{name}={values[name]:.3f}" for name in shown)
