"""The runs behind the tables. Each has a folder named for its flags, so tables share them."""

import logging
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from launch import command
from launch.bench.timing import watching_memory
from reasoner import storage
from reasoner.errors import InputError, LimitError
from reasoner.kg import Dataset, load_dataset

_SEEDS = 5
_SMALL_GRAPH = 50_000  # facts

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Graph:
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

    def graphs(self, defaults: Sequence[str]) -> list[Graph]:
        """All are loaded before any is run, so that a wrong name costs no time."""
        graphs = []
        for source in self.datasets or defaults:
            dataset, name = load_dataset(source, self.data_dir), Path(source).resolve().name.lower()
            if not len(dataset.test):
                raise InputError(f"{source}: has no test facts")
            seeds = self.seeds or range(_SEEDS if len(dataset.facts) < _SMALL_GRAPH else 1)
            graphs.append(Graph(source, name, dataset, seeds))
        return graphs

    def sizes(self, defaults: Sequence[int]) -> list[int]:
        """Of synthetic programs."""
        if not all(size.isdecimal() for size in self.datasets or ()):
            raise InputError("for a horn table, --datasets takes sizes, such as 250,375")
        return list(map(int, self.datasets or defaults))

    @property
    def program_seeds(self) -> Sequence[int]:
        return self.seeds or range(_SEEDS)

    def grid(self, graph: Graph, **settings: Any) -> list[Path]:
        """The finished run of `launch.grid` for each seed."""
        data = [
            f"--dataset={graph.source}",
            *([f"--data_dir={self.data_dir}"] * bool(self.data_dir)),
        ]
        name = f"{graph.name}-{graph.dataset.checksum[:6]}"
        return [self._run("grid", name, data, {**settings, "seed": seed}) for seed in graph.seeds]

    def horn(self, size: int) -> list[Path]:
        """The finished run of `launch.horn` for each seed."""
        return [
            self._run("horn", "horn", [], {"size": size, "seed": s}) for s in self.program_seeds
        ]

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
        program = [sys.executable, "-m", f"launch.{launcher}", f"--workdir={folder}", *arguments]
        with (
            watching_memory() as sizes,
            subprocess.Popen(program, stdout=subprocess.DEVNULL) as job,
        ):
            try:
                status = job.wait()
            finally:
                job.terminate()  # On a signal to us, the job saves and exits too.
                job.wait()
        if status:
            error = InputError if status == command.BAD_INPUT else LimitError
            raise error(f"{folder}: the run ended with status {status}; the lines above say why")
        storage.write_json(folder / "memory.json", {"peak_bytes": max(sizes)})
        return folder
