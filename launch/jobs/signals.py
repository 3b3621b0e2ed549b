"""SIGTERM and Ctrl-C stop a job at once, or at its next safe point if it has something to save."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from reasoner.errors import Interrupted

_SIGNALS = (signal.SIGINT, signal.SIGTERM)

_received = 0
_deferrals = 0


def catch() -> None:
    for number in _SIGNALS:
        signal.signal(number, _handle)


def received() -> int:
    """The signal that asked this process to stop, or 0."""
    return _received


def check() -> None:
    if _received:
        raise Interrupted(_received)


@contextmanager
def deferred() -> Iterator[None]:
    """Until the end of the block, a signal is only noted."""
    global _deferrals
    _deferrals += 1
    try:
        yield
    finally:
        _deferrals -= 1
    if not _deferrals:
        check()


def _handle(number: int, _: FrameType | None) -> None:
    global _received
    if number == signal.SIGINT:  # A second Ctrl-C does not wait. Schedulers repeat SIGTERM.
        signal.signal(number, signal.SIG_DFL)
    first, _received = not _received, number
    if first and not _deferrals:
        check()
