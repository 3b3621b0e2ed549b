"""The ways in which a job can end early without a fault in the program."""


class InputError(ValueError):
    """A file, a name or a setting is wrong. The message names the place and the cause."""


class LimitError(RuntimeError):
    """The job is larger than a stated limit."""


class Interrupted(KeyboardInterrupt):
    """A signal asked the job to stop. In a team, all processes raise it at the same point."""

    def __init__(self, signal: int) -> None:
        self.signal = signal
