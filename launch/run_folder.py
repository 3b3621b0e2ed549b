"""A run's folder: who may write to it, and what a job stores there in order to resume."""

import inspect
import json
import logging
import math
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import filelock
from absl import flags

from launch.progress import Progress
from reasoner import storage
from reasoner.errors import InputError
from reasoner.hooks import Snapshot, State
from reasoner.settings import EFFORTS

T = TypeVar("T")

_LOCK = ".lock"

_log = logging.getLogger(__name__)


def define_flags(values: flags.FlagValues) -> None:
    """The flags of a command that trains."""
    flags.DEFINE_string("workdir", None, "The run's folder. Default: in runs/.", flag_values=values)
    flags.DEFINE_enum(
        "effort", "standard", list(EFFORTS), "Scales every budget.", flag_values=values
    )
    flags.DEFINE_enum(
        "mode", "train", ["train", "eval"], "eval needs only --workdir.", flag_values=values
    )
    flags.DEFINE_enum("format", "text", ["text", "jsonl"], "Of the results.", flag_values=values)
    flags.DEFINE_float(
        "checkpoint_seconds", 60, "Time between checkpoints in training.", 0, flag_values=values
    )


def open_for_eval(values: flags.FlagValues, command: str) -> tuple[Path, dict[str, Any]]:
    """The folder that `--workdir` names, and the `config.json` of its run."""
    if values.workdir is None:
        raise InputError("--mode=eval needs --workdir")
    workdir = Path(values.workdir).expanduser()
    stored = read_config(workdir, command)
    if values["effort"].present:
        check_same(workdir, stored["settings"], {"effort": values.effort})
    (workdir / "eval").mkdir(exist_ok=True)  # A read-only folder fails before the work, not after.
    return workdir, stored


def stored_settings(config: type[T], stored: Mapping[str, Any]) -> T:
    """A run's config. A setting newer than the run takes its default."""
    known = inspect.signature(config).parameters
    return config(**{name: value for name, value in stored.items() if name in known})


def read_config(workdir: Path, command: str) -> dict[str, Any]:
    """The `config.json` of a run of `python -m launch.<command>`."""
    if not (workdir / "config.json").is_file():
        raise InputError(f"{workdir}: not a run folder; it has no config.json")
    config = storage.read_json(workdir / "config.json")
    if config.get("command") != command:
        raise InputError(
            f"{workdir}: holds a run of launch.{config.get('command')}, not launch.{command}"
        )
    if not all(isinstance(config.get(section), dict) for section in ("data", "settings")):
        raise InputError(f"{workdir / 'config.json'}: has lost its data or settings")
    return config


def check_same(workdir: Path, stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> None:
    """Refuses to go on if any of `wanted` differs from what the run was made with."""
    differences = [
        f"{name} is {stored[name]} there and {value} now"
        for name, value in wanted.items()
        if stored.get(name, value) != value  # A setting can be newer than the run.
    ]
    if differences:
        raise InputError(
            f"{workdir}: holds another run: {'; '.join(differences)}. Choose another --workdir"
        )


@contextmanager
def claim(workdir: Path, config: Mapping[str, Any]) -> Iterator[bool]:
    """Holds the folder for one job, and yields whether there is work left.

    The folder must be new, or have the same `data` and `settings`.
    """
    path = workdir / "config.json"

    def check() -> None:
        stored = read_config(workdir, config["command"])
        for section in ("data", "settings"):  # Other data changes the default budgets too.
            check_same(workdir, stored[section], config[section])

    if workdir.is_dir() and not path.exists() and any(workdir.glob("[!.]*")):
        raise InputError(f"{workdir}: holds files that are not a run's. Choose another --workdir")
    if (workdir / "metrics.json").exists():
        check()
        yield False
        return
    workdir.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(workdir / _LOCK).acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"{workdir}: another job is writing to this folder") from None
    with lock:
        if not path.exists():
            storage.write_json(path, config)
        check()
        for leftover in [*workdir.glob(".*.partial"), *workdir.glob("checkpoints/**/.*.partial")]:
            leftover.unlink()
        yield True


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
