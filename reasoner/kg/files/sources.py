"""Finds the data set that a name stands for."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

import platformdirs

from reasoner.errors import InputError
from reasoner.kg.data.dataset import Dataset
from reasoner.kg.data.vocabulary import Triple
from reasoner.kg.files import demo
from reasoner.kg.files.benchmarks import BENCHMARKS, SPLIT_FILES, download
from reasoner.kg.files.triples import read_triples, warn_of_a_header
from reasoner.runtime.suggestions import did_you_mean

_SPLIT_NAMES = {"train", "valid", "validation", "val", "dev", "test"}

_log = logging.getLogger(__name__)


def load_dataset(
    name: str | Path,
    data_dir: str | Path | None = None,
    *,
    columns: Sequence[str] | None = None,
    seed: int = 0,
) -> Dataset:
    """Loads `demo`, a set by its name, a folder of splits, or one file of facts.

    Args:
        name: A benchmark's name is looked up in `data_dir`, and downloaded if it is not there.
            Anything else is a file or a folder, here or in `data_dir`.
        data_dir: By default `$GRIDHORN_DATA`, else the user's cache.
        columns: The header's names for head, relation and tail, or those words in their order.
        seed: Splits one file.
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
        return _read_folder(folder, columns)
    for path in (Path(name).expanduser(), root / name):
        if name and path.exists():
            return _read_folder(path, columns) if path.is_dir() else _read_file(path, columns, seed)
    raise InputError(
        f"{name}: not a folder or file, here or in {root}, nor one of demo, {', '.join(BENCHMARKS)}"
        + did_you_mean(str(name), ["demo", *BENCHMARKS])
    )


def _read_file(path: Path, columns: Sequence[str] | None, seed: int) -> Dataset:
    if not (facts := read_triples(path, columns)):
        raise InputError(f"{path}: holds no facts")
    warn_of_a_header(path, facts)
    return _reported(path, Dataset.from_facts(facts, seed))


def _read_folder(folder: Path, columns: Sequence[str] | None) -> Dataset:
    def optional(name: str) -> list[Triple]:
        return read_triples(folder / name, columns) if (folder / name).exists() else []

    train = read_triples(folder / "train.txt", columns) + optional("facts.txt")
    if not train:
        raise InputError(f"{folder / 'train.txt'}: holds no facts")
    warn_of_a_header(folder / "train.txt", train)
    dataset = Dataset.from_triples(train, optional("valid.txt"), optional("test.txt"))
    for path in sorted(folder.iterdir()):
        if path.stem.lower() in _SPLIT_NAMES and path.name not in (*SPLIT_FILES, "facts.txt"):
            _log.warning("warning: %s is not read; splits are %s", path, ", ".join(SPLIT_FILES))
    return _reported(folder, dataset)


def _reported(path: Path, dataset: Dataset) -> Dataset:
    sizes = len(dataset.train), len(dataset.valid), len(dataset.test)
    _log.info("%s: %d training, %d validation and %d test facts", path, *sizes)
    if (dataset.graph.sizes[dataset.test[:, 1]] == 0).sum() > len(dataset.test) / 2:
        _log.warning(
            "warning: most test facts have a relation that training lacks; check the columns"
        )
    return dataset
