"""What a job stores in its run folder as it goes, and reads back in order to resume."""

import json
import logging
import math
import shutil
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from launch.progress import Progress
from reasoner import storage
from reasoner.errors import InputError
from reasoner.hooks import Snapshot, State

_log = logging.getLogger(__name__)


class Reader(Progress):
    """Hooks that restore a run's checkpoints and write nothing."""

    def __init__(self, workdir: Path) -> None:
        super().__init__()
        self.workdir = workdir
        self.resumed_from: dict[str, Any] | None = None

    def restore(self, stage: str, like: State) -> Snapshot[State] | None:
        from launch import checkpoints  # Orbax takes seconds to import.

        snapshot = checkpoints.restore(self.workdir / "checkpoints" / stage, like)
        if snapshot is not None:
            _log.info("%s: restored step %d", stage, snapshot.step)
            self.resumed_from = {"stage": stage, "step": snapshot.step}
        return snapshot

    def report(self) -> dict[str, Any]:
        """The part of `metrics.json` that is about the job."""
        import jax

        devices = jax.device_count()
        return {"seconds": self.seconds, "devices": devices, "resumed_from": self.resumed_from}


class Job(Reader):
    """Hooks that keep enough in a claimed folder to resume from any stage."""

    def __init__(self, workdir: Path, checkpoint_seconds: float) -> None:
        super().__init__(workdir)
        self._interval = checkpoint_seconds
        self._saved = time.monotonic()
        self._parts = workdir / "checkpoints" / "parts"
        self._times = workdir / "checkpoints" / "seconds.json"
        with suppress(InputError):
            self.seconds = storage.read_json(self._times)

    def record(self, stage: str, step: int, values: Mapping[str, float]) -> None:
        if not all(map(math.isfinite, values.values())):
            raise InputError(f"{stage} diverged by step {step}; try a lower learning rate")
        super().record(stage, step, values)
        line = {"stage": stage, "step": step, **values, "format_version": storage.FORMAT_VERSION}
        with (self.workdir / "training.jsonl").open("a", encoding="utf-8") as file:
            print(json.dumps(line), file=file)

    def checkpoint_due(self) -> bool:
        return time.monotonic() - self._saved >= self._interval

    def save(self, stage: str, snapshot: Snapshot[Any]) -> None:
        from launch import checkpoints

        checkpoints.save(self.workdir / "checkpoints" / stage, snapshot)
        storage.write_json(self._times, self.seconds)
        self._saved = time.monotonic()

    def save_part(self, stage: str, index: int, arrays: storage.Arrays) -> None:
        storage.write_arrays(self._parts / f"{stage}-{index}.npz", arrays)
        storage.write_json(self._times, self.seconds)

    def load_part(self, stage: str, index: int) -> storage.Arrays | None:
        path = self._parts / f"{stage}-{index}.npz"
        try:
            arrays = storage.read_arrays(path)
        except InputError:  # Missing or damaged: the task is done again.
            return None
        previous = self.resumed_from or {}
        step = previous["step"] + 1 if previous.get("stage") == stage else 1
        self.resumed_from = {"stage": stage, "step": step}
        return arrays

    def discard_parts(self) -> None:
        """Once the results are written, nothing will be resumed."""
        shutil.rmtree(self._parts, ignore_errors=True)
