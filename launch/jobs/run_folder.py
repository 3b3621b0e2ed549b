"""A run's folder: its flags, its `config.json`, and who may write to it."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, TypeVar

import filelock

from launch.cli.flags import Flags
from launch.jobs import monitor
from reasoner.errors import InputError
from reasoner.runtime import storage
from reasoner.runtime.run_record import read_config
from reasoner.runtime.settings import EFFORTS
from reasoner.runtime.team import Team

T = TypeVar("T")

_LOCK = ".lock"


def define_flags(values: Flags) -> None:
    """The flags of a command that trains."""
    values.add("workdir", str, None, "The run's folder. Default: in runs/.")
    values.add("effort", tuple(EFFORTS), "standard", "Scales every budget.")
    values.add("mode", ("train", "eval"), "train", "eval needs only --workdir.")
    values.add("format", ("text", "jsonl"), "text", "Of the results.")
    values.add("checkpoint_seconds", float, 60, "Time between checkpoints in training.", 0)
    values.add("keep_checkpoints", int, 2, "The latest of each stage that are kept.", 1)
    values.add("profile", bool, False, "Trace the start of each stage on the device.")
    values.add("stage", str, None, "With --mode=eval: the stage whose checkpoint to use.")
    values.add("step", int, None, "With --mode=eval: its step. Default: the latest.", 1)


def check_training_flags(values: Flags) -> None:
    for name in ("stage", "step", "regenerate"):
        if name in values and values[name].value:
            raise InputError(f"--{name} needs --mode=eval")


def saved_steps(folder: Path) -> list[int]:
    """A stage's committed checkpoints. Orbax gives a folder its bare number last of all."""
    return sorted(int(path.name) for path in folder.glob("*") if path.name.isdecimal())


def choose_stage(values: Flags, workdir: Path, stages: Sequence[str]) -> str:
    """The last of `stages` that has a checkpoint to suit `--stage` and `--step`."""
    saved = {name: saved_steps(workdir / "checkpoints" / name) for name in stages}
    for name in reversed(stages):
        if saved[name] and values.stage in (None, name) and values.step in (None, *saved[name]):
            return name
    listed = [f"{name} {', '.join(map(str, steps))}" for name, steps in saved.items() if steps]
    if not listed:
        raise InputError(f"{workdir}: has no checkpoint of a model")
    raise InputError(f"{workdir}: has no such checkpoint; it has {'; '.join(listed)}")


def open_for_eval(values: Flags, command: str) -> tuple[Path, dict[str, Any]]:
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
def claim(workdir: Path, config: Mapping[str, Any], product: str, team: Team) -> Iterator[bool]:
    """Holds the folder for one job, and yields whether `product` or the metrics are missing.

    The folder must be new, or have the same `data` and `settings`.
    """
    team.check_agreement({**config["data"], **config["settings"]})
    with _claim(workdir, config, product) if team.leads else nullcontext() as unfinished:
        yield team.gather(unfinished)[0]


@contextmanager
def _claim(workdir: Path, config: Mapping[str, Any], product: str) -> Iterator[bool]:
    path = workdir / "config.json"

    def check() -> None:
        stored = read_config(workdir, config["command"])
        for section in ("data", "settings"):  # Other data changes the default budgets too.
            check_same(workdir, stored[section], config[section])

    if workdir.is_dir() and not path.exists() and any(workdir.glob("[!.]*")):
        raise InputError(f"{workdir}: holds files that are not a run's. Choose another --workdir")
    if (workdir / "metrics.json").exists() and (workdir / product).exists():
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
            storage.write_json(path, {**config, "versions": monitor.versions()})
        check()
        for leftover in [*workdir.glob(".*.partial"), *workdir.glob("checkpoints/**/.*.partial")]:
            leftover.unlink()
        yield True
