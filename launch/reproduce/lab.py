"""The runs behind the tables. Each has a folder named for its flags, so tables share them."""

import logging
import signal
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from horn_jax.synthetic import synthetic_program
from launch.bench.timing import watching_memory
from launch.cli import command
from reasoner.errors import InputError, LimitError
from reasoner.kg import Dataset, load_dataset
from reasoner.kg.files.sources import source_path
from reasoner.runtime import storage

_SEEDS = 5
_SMALL_GRAPH = 50_000  # facts

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Subject:
    """A graph, with the seeds of its runs."""

    source: str  # as --dataset takes it
    name: str
    dataset: Dataset
    seeds: Sequence[int]


@dataclass(frozen=True)
class Lab:
    workdir: Path
    effort: str
    data_dir: str | None = None
    datasets: Sequence[str] | None = None
    seeds: Sequence[int] | None = None
    seeds_used: dict[str, list[int]] = field(default_factory=dict)  # by graph or size

    def graphs(self, defaults: Sequence[str]) -> list[Subject]:
        """All are loaded before any is run, so that a wrong name costs no time."""
        graphs = []
        for source in dict.fromkeys(self.datasets or defaults):
            dataset, name = load_dataset(source, self.data_dir), source_path(source).name.lower()
            if not len(dataset.test):
                raise InputError(f"{source}: has no test facts")
            seeds = self.seeds or range(_SEEDS if len(dataset.facts) < _SMALL_GRAPH else 1)
            graphs.append(Subject(source, name, dataset, seeds))
            self.seeds_used[name] = list(seeds)
        return graphs

    def sizes(self, defaults: Sequence[int]) -> list[int]:
        """Of synthetic programs. All are tried before any is run."""
        if not all(size.isdecimal() for size in self.datasets or ()):
            raise InputError("for a horn table, --datasets takes sizes, such as 250,375")
        sizes = list(dict.fromkeys(map(int, self.datasets or defaults)))
        for size in sizes:
            synthetic_program(size, self.program_seeds[0])
            self.seeds_used[f"size {size}"] = list(self.program_seeds)
        return sizes

    @property
    def program_seeds(self) -> Sequence[int]:
        return self.seeds or range(_SEEDS)

    def grid(self, graph: Subject, **settings: Any) -> list[Path]:
        """The finished run of `launch.grid` for each seed."""
        data = [
            f"--dataset={graph.source}",
            *([f"--data_dir={self.data_dir}"] * bool(self.data_dir)),
        ]
        name = f"{graph.name}-{graph.dataset.checksum[:6]}"
        return [self._run("grid", name, data, {**settings, "seed": seed}) for seed in graph.seeds]

    def horn(self, size: int, **settings: Any) -> list[Path]:
        """The finished run of `launch.horn` for each seed."""
        settings["size"] = size
        return [self._run("horn", "horn", [], {**settings, "seed": s}) for s in self.program_seeds]

    def remember(self, path: Path, measure: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        """A measurement that is made once, and kept at `path`."""
        if not path.exists():
            _log.info("measuring %s", path)
            storage.write_json(path, measure())
        return storage.read_json(path)

    def _run(self, launcher: str, name: str, data: list[str], settings: dict[str, Any]) -> Path:
        given = [f"{flag}={value}" for flag, value in sorted(settings.items())]
        folder = self.workdir / "runs" / "-".join([name, self.effort, *given])
        if (folder / "metrics.json").exists():
            return folder
        _log.info("running %s", folder)
        arguments = [*data, f"--effort={self.effort}", *(f"--{flag}" for flag in given)]
        _launch(launcher, folder, arguments)
        return folder


def _launch(launcher: str, folder: Path, arguments: list[str]) -> None:
    program = [sys.executable, "-m", f"launch.{launcher}", f"--workdir={folder}", *arguments]
    with watching_memory() as sizes, subprocess.Popen(program, stdout=subprocess.DEVNULL) as job:
        try:
            status = job.wait()
        finally:
            job.terminate()  # On a signal to us, the job saves and exits too.
            job.wait()
            if (folder / "config.json").exists():
                _keep_peak(folder / "memory.json", max(sizes))
    if status < 0:
        name = signal.strsignal(-status)
        raise LimitError(f"{folder}: the run was ended from outside ({name}); is memory short?")
    if status:
        error = {command.BAD_INPUT: InputError, command.FAULT: RuntimeError}.get(status, LimitError)
        raise error(f"{folder}: the run ended with status {status}; the lines above say why")


def _keep_peak(path: Path, size: int) -> None:
    """Over all attempts, since a resumed run skips stages."""
    earlier = storage.read_json(path)["peak_bytes"] if path.exists() else 0
    storage.write_json(path, {"peak_bytes": max(size, earlier)})
