"""What a learner tells the job that runs it, and asks of it: progress and checkpoints."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from reasoner.runtime.storage import Arrays
from reasoner.runtime.team import Team

State = TypeVar("State")


@dataclass(frozen=True)
class Snapshot(Generic[State]):
    """All that a training stage needs in order to go on after `step` steps."""

    step: int
    state: State  # a pytree of device arrays
    host: Arrays = field(default_factory=dict)


class Hooks:
    """Shows nothing and stores nothing. A job overrides what it needs."""

    team = Team()

    @contextmanager
    def stage(self, name: str, total: int, done: int = 0) -> Iterator[Callable[[int], object]]:
        """Spans a stage of `total` units; yields a function to call with each count finished."""
        yield lambda count: None

    def add_seconds(self, stage: str, seconds: float) -> None:
        """Takes the time for which a stage ran in the background, before it is spanned."""

    def add_tasks(self, stage: str, seconds: Sequence[float]) -> None:
        """Takes the times of some tasks of a host stage."""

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
