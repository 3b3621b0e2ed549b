"""What a learner tells the job that runs it, and asks of it: progress and checkpoints."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from reasoner.runtime.storage import Arrays
from reasoner.runtime.team import Team

State = TypeVar("State")


@dataclass(frozen=True)
class Snapshot(Generic[State]):
    """All that a training stage needs in order to go on after `step` steps."""

    step: int
    state: State  # a pytree of device arrays
    host: Arrays = field(default_factory=dict)


class TaskTimes(NamedTuple):
    """Of some tasks that are all awaited together, in seconds."""

    stage: str
    tasks: list[float]  # that each took, in the order in which they were started
    given: float  # when the workers got them, since the epoch
    awaited: float  # when the caller began to wait
    done: float


class Hooks:
    """Shows nothing and stores nothing. A job overrides what it needs."""

    team = Team()

    @contextmanager
    def stage(self, name: str, total: int, done: int = 0) -> Iterator[Callable[[int], object]]:
        """Spans a stage of `total` units; yields a function to call with each count finished."""
        yield lambda count: None

    def add_seconds(self, stage: str, seconds: float) -> None:
        """Takes the time for which a stage ran in the background, before it is spanned."""

    def add_tasks(self, times: TaskTimes) -> None:
        """Takes those of a host stage, or of a step of one."""

    def record(self, stage: str, step: int, values: Mapping[str, float]) -> None:
        """Takes a point of the training curves."""

    def checkpoint_due(self) -> bool:
        """Whether to `save` now. A stage saves its last step without asking."""
        return False

    def save(self, stage: str, snapshot: Snapshot[Any]) -> None:
        """Stores the progress of a training stage."""

    def restore(self, stage: str, like: State) -> Snapshot[State] | None:
        """The last snapshot of a stage, if any. `like` gives the state's shapes."""
        return None

    def save_part(self, stage: str, index: int, arrays: Arrays) -> None:
        """Stores the result of one task of a host stage."""

    def load_parts(self, stage: str, number: int) -> dict[int, Arrays]:
        """What `save_part` stored of a stage's `number` tasks. A team merges what it finds."""
        return {}


class Prefixed(Hooks):
    """For host stages that a job runs a second time, on something else."""

    def __init__(self, hooks: Hooks, prefix: str) -> None:
        self._hooks, self._prefix, self.team = hooks, prefix, hooks.team

    def stage(self, name: str, total: int, done: int = 0) -> Any:
        return self._hooks.stage(self._prefix + name, total, done)

    def add_tasks(self, times: TaskTimes) -> None:
        self._hooks.add_tasks(times._replace(stage=self._prefix + times.stage))
