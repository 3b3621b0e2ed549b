"""The ways in which a job can end early without a fault in the program."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class InputError(ValueError):
    """A file, a name or a setting is wrong. The message names the place and the cause."""


class LimitError(RuntimeError):
    """The job is larger than a stated limit."""


class Interrupted(KeyboardInterrupt):
    """A signal asked the job to stop. In a team, all processes raise it at the same point."""

    def __init__(self, signal: int) -> None:
        self.signal = signal


@contextmanager
def writing_to(name: object) -> Iterator[None]:
    """A failed write does not say what was being written. This makes its OSError name it."""
    try:
        yield
    except OSError as error:
        if error.errno:
            error.filename = str(name)
        raise
