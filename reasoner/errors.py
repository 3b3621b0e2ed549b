"""The two ways in which a job can fail without a fault in the program."""


class InputError(ValueError):
    """A file, a name or a setting is wrong. The message names the place and the cause."""


class LimitError(RuntimeError):
    """The job is larger than a stated limit."""
