"""What a job stores in its run folder as it goes, and reads back in order to resume.

Only the leader of a team touches the folder, so the other hosts need not see it.
"""

import logging
import math
import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from launch.cli.progress import Progress
from launch.jobs import monitor, signals
from reasoner.errors import InputError, Interrupted
from reasoner.hooks import Snapshot, State, TaskTimes
from reasoner.run.folder import CURVES
from reasoner.runtime import storage
from reasoner.runtime.team import Team

_SECONDS_BETWEEN_POLLS = 0.5  # at least, in training: a team's poll makes the devices wait

_log = logging.getLogger(__name__)


class Reader(Progress):
    """Hooks that restore a run's checkpoints and write nothing.

    `steps`, if given, has the only stages to restore, each with its step or None for the latest.
    Unless it `uses_devices`, it opens none, and leaves their memory to other jobs.
    """

    def __init__(
        self,
        workdir: Path,
        team: Team,
        steps: Mapping[str, int | None] | None = None,
        *,
        uses_devices: bool = True,
    ) -> None:
        super().__init__(shown=team.leads)
        self._devices = monitor.devices(team, uses_devices)
        self.workdir, self.team, self._steps = workdir, team, steps
        self.resumed_from: dict[str, Any] | None = None
        self._started = time.monotonic()
        self._too_costly: Mapping[str, Any] = {}

    @contextmanager
    def stage(self, name: str, total: int, done: int = 0) -> Iterator[Callable[[int], object]]:
        def advance(count: int) -> None:
            show(count)
            if number := self._stop_signal():
                raise Interrupted(number)

        with super().stage(name, total, done) as show:
            yield advance

    def restore(self, stage: str, like: State) -> Snapshot[State] | None:
        from launch.jobs import checkpoints  # Orbax takes seconds to import.

        snapshot = None
        if self.team.leads and (self._steps is None or stage in self._steps):
            folder = self.workdir / "checkpoints" / stage
            snapshot = checkpoints.restore(folder, like, (self._steps or {}).get(stage))
        if snapshot := checkpoints.distribute(snapshot, like, self.team):
            _log.info("%s: restored step %d", stage, snapshot.step)
            self.resumed_from = {"stage": stage, "step": snapshot.step}
        return snapshot

    def record(self, stage: str, step: int, values: Mapping[str, float]) -> None:
        super().record(stage, step, values)
        if stage == "too_costly":
            self._too_costly = values

    def too_costly(self) -> dict[str, int | None]:
        """What learning left out for its cost: in this job, or else in the one that learned."""
        logged = storage.read_log(self.workdir / CURVES)
        *_, last = {}, *(record for record in logged if record.get("stage") == "too_costly")
        return {name: (self._too_costly or last).get(name) for name in ("candidates", "dropped")}

    def report(self) -> dict[str, Any]:
        """The part of `metrics.json` that is about the job."""
        times = {"seconds": self.seconds, "wall_seconds": self._wall_seconds()}
        return {**times, **self._devices, "resumed_from": self.resumed_from}

    def _wall_seconds(self) -> float:
        return round(time.monotonic() - self._started, 2)

    def _stop_signal(self) -> int:
        return max(self.team.gather(signals.received()))


class Job(Reader):
    """Hooks that keep enough in a claimed folder to resume from any stage."""

    def __init__(
        self,
        workdir: Path,
        team: Team,
        checkpoint_seconds: float = 60,
        keep_checkpoints: int = 2,
        profile: bool = False,
        *,
        uses_devices: bool = True,
        load_seconds: float | None = None,
    ) -> None:
        super().__init__(workdir, team, uses_devices=uses_devices)
        self._interval, self._keep = checkpoint_seconds, keep_checkpoints
        self._saved, self._timed = time.monotonic(), -math.inf
        self._parts = workdir / "checkpoints" / "parts"
        self._times = workdir / "checkpoints" / "seconds.json"
        self._monitor = monitor.Monitor(workdir, profile, self._devices) if team.leads else None
        self._stage = ExitStack()
        self._poll: _Poll | None = None  # while a stage trains
        with suppress(InputError):
            self.seconds = storage.read_json(self._times)
            self._started -= self.seconds.pop("wall", sum(self.seconds.values()))
        if load_seconds is not None:
            self.seconds["load"] = round(load_seconds, 2)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._monitor:
            self._monitor.close()

    @contextmanager
    def stage(self, name: str, total: int, done: int = 0) -> Iterator[Callable[[int], object]]:
        with self._stage as stack:
            counters = [stack.enter_context(super().stage(name, total, done))]
            if self._monitor and done < total:
                counters.append(stack.enter_context(self._monitor.profiling(name)))
            yield lambda count: [advance(count) for advance in counters]
            self._poll = None

    def record(self, stage: str, step: int, values: Mapping[str, float]) -> None:
        if not all(map(math.isfinite, values.values())):
            raise InputError(f"{stage} diverged by step {step}; try a lower learning rate")
        super().record(stage, step, values)
        if self._monitor:
            self._monitor.record(stage, step, values)

    def add_tasks(self, times: TaskTimes) -> None:
        if self._monitor and times.tasks:
            self._monitor.add_tasks(times)

    def checkpoint_due(self) -> bool:
        if self._poll is None:  # From here on, the stage has progress to save before it stops.
            self._stage.enter_context(signals.deferred())
            self._poll = _Poll(self.team, min(_SECONDS_BETWEEN_POLLS, self._interval))
        return self._poll.ask(time.monotonic() - self._saved >= self._interval)

    def save(self, stage: str, snapshot: Snapshot[Any]) -> None:
        from launch.jobs import checkpoints

        if self.team.leads:
            with signals.deferred():
                checkpoints.save(self.workdir / "checkpoints" / stage, snapshot, self._keep)
                self._save_times()
        self._saved = time.monotonic()

    def save_part(self, stage: str, index: int, arrays: storage.Arrays) -> None:
        if self.team.leads:
            storage.write_arrays(self._parts / f"{stage}-{index}.npz", arrays)
            if time.monotonic() - self._timed > _SECONDS_BETWEEN_POLLS:
                self._save_times()

    def load_parts(self, stage: str, number: int) -> dict[int, storage.Arrays]:
        parts = {}
        for index in range(number if self.team.leads else 0):
            with suppress(InputError):  # Missing or damaged: the task is done again.
                parts[index] = storage.read_arrays(self._parts / f"{stage}-{index}.npz")
        if parts:
            self.resumed_from = {"stage": stage, "step": len(parts)}
        return parts

    def discard_parts(self) -> None:
        """Once the results are written, nothing will be resumed."""
        shutil.rmtree(self._parts, ignore_errors=True)

    def _save_times(self) -> None:
        storage.write_json(self._times, {**self.seconds, "wall": self._wall_seconds()})
        self._timed = time.monotonic()

    def _stop_signal(self) -> int:
        return self._poll.stop_signal if self._poll else super()._stop_signal()


class _Poll:
    """Lets a team agree on when to save and to stop, at steps that are ever further apart."""

    def __init__(self, team: Team, seconds: float) -> None:
        self._team, self._seconds = team, seconds
        self._asked = time.monotonic()
        self._gap = self._left = 1  # steps
        self.stop_signal = 0

    def ask(self, due: bool) -> bool:
        """Whether to save now: the leader finds it `due`, or any member was told to stop."""
        self._left -= 1
        if self._left:
            return False
        early = time.monotonic() - self._asked < self._seconds
        dues, earlies, numbers = zip(
            *self._team.gather([due, early, signals.received()]), strict=True
        )
        self._gap = self._left = self._gap * (2 if earlies[0] else 1)
        self._asked, self.stop_signal = time.monotonic(), max(numbers)
        return dues[0] or bool(self.stop_signal)
