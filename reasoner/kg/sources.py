"""Finds the data set that a name stands for."""

import logging
import os
from pathlib import Path

import platformdirs

from reasoner.errors import InputError
from reasoner.kg import demo
from reasoner.kg.benchmarks import BENCHMARKS, SPLIT_FILES, download
from reasoner.kg.dataset import Dataset, Triple
from reasoner.kg.triples import read_triples
from reasoner.suggestions import did_you_mean

_SPLIT_NAMES = {"train", "valid", "validation", "val", "dev", "test"}

_log = logging.getLogger(__name__)


def load_dataset(name: str | Path, data_dir: str | Path | None = None) -> Dataset:
    """Loads `demo`, a set by its name, or a folder of splits.

    Args:
        name: A benchmark's name is looked up in `data_dir`, and downloaded if it is not there.
            Anything else is a folder, or the name of a folder in `data_dir`.
        data_dir: By default `$GRIDHORN_DATA`, else the user's cache.
    """
    if name == "demo":
        return demo.generate()
    default = os.environ.get("GRIDHORN_DATA") or platformdirs.user_cache_path("gridhorn")
    root = Path(data_dir or default).expanduser()
    if isinstance(name, str) and (benchmark := BENCHMARKS.get(name.lower())):
        if Path(name, "train.txt").exists() and Path(name).resolve().parent != root.resolve():
            raise InputError(
                f"{name}: is both a benchmark and a folder; write ./{name} for the folder"
            )
        folder = root / (name if (root / name).is_dir() else name.lower())
        if not (folder / "train.txt").exists():
            download(benchmark, folder)
        return _read_folder(folder)
    for folder in (Path(name).expanduser(), root / name):
        if name and folder.is_dir():
            return _read_folder(folder)
    raise InputError(
        f"{name}: not a folder, here or in {root}, nor one of demo, {', '.join(BENCHMARKS)}"
        + did_you_mean(str(name), ["demo", *BENCHMARKS])
    )


def _read_folder(folder: Path) -> Dataset:
    def optional(name: str) -> list[Triple]:
        return read_triples(folder / name) if (folder / name).exists() else []

    train = read_triples(folder / "train.txt") + optional("facts.txt")
    if not train:
        raise InputError(f"{folder / 'train.txt'}: holds no facts")
    dataset = Dataset.from_triples(train, optional("valid.txt"), optional("test.txt"))
    for path in sorted(folder.iterdir()):
        if path.stem.lower() in _SPLIT_NAMES and path.name not in (*SPLIT_FILES, "facts.txt"):
            _log.warning("warning: %s is not read; splits are %s", path, ", ".join(SPLIT_FILES))
    sizes = len(dataset.train), len(dataset.valid), len(dataset.test)
    _log.info("%s: %d training, %d validation and %d test facts", folder, *sizes)
    if (dataset.graph.sizes[dataset.test[:, 1]] == 0).sum() > len(dataset.test) / 2:
        _log.warning(
            "warning: most test facts have a relation that training lacks; check the columns"
        )
    return dataset
