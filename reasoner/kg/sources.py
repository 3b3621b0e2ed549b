"""Finds the data set that a name stands for."""

import os
from pathlib import Path

import platformdirs

from reasoner.errors import InputError
from reasoner.kg import demo
from reasoner.kg.benchmarks import BENCHMARKS, download
from reasoner.kg.dataset import Dataset, Triple
from reasoner.kg.triples import read_triples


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
        folder = root / (name if (root / name).is_dir() else name.lower())
        if not (folder / "train.txt").exists():
            download(benchmark, folder)
        return _read_folder(folder)
    for folder in (Path(name).expanduser(), root / name):
        if folder.is_dir():
            return _read_folder(folder)
    raise InputError(
        f"{name}: not a folder, here or in {root}, nor one of demo, {', '.join(BENCHMARKS)}"
    )


def _read_folder(folder: Path) -> Dataset:
    def optional(name: str) -> list[Triple]:
        return read_triples(folder / name) if (folder / name).exists() else []

    train = read_triples(folder / "train.txt") + optional("facts.txt")
    if not train:
        raise InputError(f"{folder / 'train.txt'}: holds no facts")
    return Dataset.from_triples(train, optional("valid.txt"), optional("test.txt"))
