"""The flags of a command that trains, and how they must suit the run in its folder."""

import errno
import logging
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from launch.cli.flags import Flags
from reasoner.errors import InputError, writing_to
from reasoner.runtime import storage
from reasoner.runtime.run_config import read_config
from reasoner.runtime.settings import EFFORTS
from reasoner.runtime.team import Team

_log = logging.getLogger(__name__)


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
    values.add(
        "output", str, None, "With --mode=eval: the folder for results. Default: WORKDIR/eval."
    )


def check_training_flags(values: Flags) -> None:
    for name in ("stage", "step", "regenerate", "output", "compare"):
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
    values.warn_if_given(["checkpoint_seconds", "keep_checkpoints", "profile"], "with --mode=eval")
    return workdir, stored


def results_folder(values: Flags, workdir: Path, team: Team) -> Path:
    """Where `--mode=eval` writes. It is tried now, so that it fails before the work, not after."""
    folder = Path(values.output).expanduser() if values.output else workdir / "eval"
    if (folder / "config.json").exists():
        raise InputError(f"{folder}: holds a run, whose results would be replaced")
    if values.output and (folder / "metrics.json").exists():
        storage.read_json(folder / "metrics.json")  # Another program's file is refused.
    try:
        if team.leads:
            folder.mkdir(parents=True, exist_ok=True)
            with writing_to(folder):
                tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        if values.output or error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS):
            raise
        folder = Path(tempfile.mkdtemp(prefix="gridhorn-eval-"))
        _log.info(
            "%s is read-only, so results go to %s; --output chooses a folder", workdir, folder
        )
    return folder


def check_same(workdir: Path, stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> None:
    """Refuses to go on if any of `wanted` differs from what the run was made with."""
    differences = [
        f"{name} is {stored[name]} there and {value} now"
        for name, value in wanted.items()
        if stored.get(name, value) != value
    ]
    if differences:
        raise InputError(
            f"{workdir}: holds another run: {'; '.join(differences)}. Choose another --workdir"
        )
