"""Takes a run folder for one job, and finds what that job has to make."""

import logging
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import fields
from itertools import chain, count
from pathlib import Path
from typing import Any

from launch.jobs.locking import LOCK, lock
from launch.jobs.run_folder import check_same
from reasoner.errors import InputError, LimitError
from reasoner.run.folder import CURVES, JOBS, TASKS
from reasoner.runtime.manifest import MANIFEST, Files, find_fault, record, unrecorded
from reasoner.runtime.run_config import CONFIG, read_config, write_config
from reasoner.runtime.team import Team

_RECORDS = (CONFIG, MANIFEST, JOBS, TASKS, CURVES, LOCK)
_FOLDERS = ("checkpoints", "tensorboard", "profile")
_AFTER_LEARNING = ("rulebook", "calibrate", "evaluate", "missing")

_log = logging.getLogger(__name__)


@contextmanager
def claim(
    workdir: Path,
    config: Mapping[str, Any],
    kind: type,
    files: Files,
    team: Team,
    stale: Collection[str] = (),
) -> Iterator[tuple[dict[str, Any], set[str]]]:
    """Holds the folder, and yields the run's settings and the names of the files to make.

    The folder must be new, or hold the run that `config` asks for. `kind` is the settings' class.
    `stale` files are made again even if they are sound.
    """
    team.check_agreement({**config["data"], **config["settings"]})
    with _claim(workdir, config, kind, files, stale) if team.leads else nullcontext() as found:
        settings, names = team.gather(found)[0]
        yield settings, set(names)


@contextmanager
def _claim(
    workdir: Path, config: Mapping[str, Any], kind: type, files: Files, stale: Collection[str]
) -> Iterator[tuple[dict[str, Any], list[str]]]:
    path, names = workdir / CONFIG, list(chain(*files))
    if path.exists() or (workdir / MANIFEST).exists():
        settings = _settings(workdir, config, kind)
        if not _to_make(workdir, files, stale) and not unrecorded(workdir, names):
            yield settings, []  # A finished run needs no lock, so its folder may be read-only.
            return
    elif workdir.is_dir() and any(workdir.glob("[!.]*")):
        raise InputError(f"{workdir}: holds files that are not a run's. Choose another --workdir")
    made = [folder for folder in (workdir, *workdir.parents) if not folder.exists()]
    workdir.mkdir(parents=True, exist_ok=True)
    with lock(workdir):
        if is_new := not path.exists():
            write_config(workdir, config)
        settings, wanted = _settings(workdir, config, kind), _to_make(workdir, files, stale)
        _clear_for(workdir, files, wanted)
        try:
            yield settings, wanted
        except (InputError, LimitError) as error:
            # Past a limit, a job with a checkpoint may go on with more memory or disk.
            hopeless = isinstance(error, InputError) or not (workdir / "checkpoints").exists()
            if is_new and hopeless and not (workdir / files.learned[0]).exists():
                _give_up(workdir, files, made)
            raise


def _settings(workdir: Path, config: Mapping[str, Any], kind: type) -> dict[str, Any]:
    """The run's own, unless it is another run. Defaults may have changed since it began."""
    stored = read_config(workdir, config["command"])
    check_same(workdir, stored["data"], config["data"])  # Other data changes the budgets too.
    unscaled = {field.name: field.default for field in fields(kind) if not field.metadata["scaled"]}
    settings, wanted = unscaled | stored["settings"], config["settings"]
    given = {*config["given"], *stored["given"]}
    defaults = {field.name for field in fields(kind)} - given
    check_same(workdir, settings, {name: wanted[name] for name in wanted if name not in defaults})
    if kept := [f"{n}={settings[n]}" for n in wanted if settings.get(n, wanted[n]) != wanted[n]]:
        _log.warning(
            "warning: %s: keeps the settings that it began with: %s", workdir, ", ".join(kept)
        )
    return settings


def _to_make(workdir: Path, files: Files, stale: Collection[str]) -> list[str]:
    """A file that may have been edited on purpose is left as it is, with a warning."""
    lost = set(stale)
    for name in chain(*files):
        fault = find_fault(workdir / name)
        if fault:
            fate = "it is made again" if fault.lost else "it is kept"
            if name in (*files.learned, *files.selected) and not fault.lost:
                fate += ", and earlier results stay; --mode=eval evaluates it as it is now"
                fate += ", and deleting it has it made again"
            _log.warning("warning: %s; %s", fault.cause, fate)
        absent = not (workdir / name).exists() and name not in (
            *files.learned[1:],
            *files.selected[1:],
        )
        if absent or (fault and fault.lost):
            lost.add(name)
    if lost.intersection(files.learned):
        lost.update(files.learned, files.selected, files.results)
    if lost.intersection(files.selected):
        lost.update(files.selected)
    return [name for name in chain(*files) if name in lost]


def _clear_for(workdir: Path, files: Files, wanted: list[str]) -> None:
    """Makes way for the `wanted` files. Whatever is left of them is kept."""
    leftovers = [".*.partial", "checkpoints/**/.*.partial"]
    if any(find_fault(workdir / name) for name in files.learned):
        leftovers += [f"checkpoints/parts/{stage}-*" for stage in _AFTER_LEARNING]
    for path in list(chain(*map(workdir.glob, leftovers))):
        path.unlink()
    if left := [name for name in wanted if (workdir / name).exists()]:
        folder = next(f for n in count(1) if not (f := workdir / "replaced" / str(n)).exists())
        folder.mkdir(parents=True)
        # The metrics go first: they say that the run is finished.
        for name in sorted(left, key=lambda name: name != "metrics.json"):
            (workdir / name).rename(folder / name)
        _log.info("moved %s to %s", ", ".join(left), folder)
    if unlisted := unrecorded(workdir, chain(*files)):
        _log.warning(
            "warning: the manifest lacked %s, and takes them as they are", ", ".join(unlisted)
        )
    record(workdir, *wanted, *unlisted)


def _give_up(workdir: Path, files: Files, made: list[Path]) -> None:
    """Leaves the folder as this job found it."""
    for name in _FOLDERS:
        shutil.rmtree(workdir / name, ignore_errors=True)
    for name in (*files.inputs, *_RECORDS):
        (workdir / name).unlink(missing_ok=True)
    with suppress(OSError):
        for folder in made:
            folder.rmdir()
