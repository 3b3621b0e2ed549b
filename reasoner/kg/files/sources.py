"""Finds the data set that a name stands for."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import platformdirs

from reasoner.errors import InputError
from reasoner.kg.data.dataset import Dataset
from reasoner.kg.data.fact_table import FactTable, Rows, read_fact_table, with_types
from reasoner.kg.data.vocabulary import Triple
from reasoner.kg.files import demo
from reasoner.kg.files.benchmarks import BENCHMARKS, download
from reasoner.kg.files.misreadings import check_the_reading, warn_of_look_alikes, warn_of_values
from reasoner.kg.files.openke import is_openke, read_openke
from reasoner.kg.files.triples import open_facts
from reasoner.logic.terms import Atom
from reasoner.runtime.paths import check_not_an_address
from reasoner.runtime.suggestions import did_you_mean
from reasoner.tables import is_frame

_SPLITS = ("train", "facts", "valid", "test")
_SPLIT_NAMES = {"train", "valid", "validation", "val", "dev", "test"}

_log = logging.getLogger(__name__)


def load_dataset(
    name: str | Path | Rows,
    data_dir: str | Path | None = None,
    *,
    columns: Sequence[str] | None = None,
    seed: int = 0,
    file_format: str | None = None,
    header: bool | None = None,
    sheet: str | None = None,
) -> Dataset:
    """Loads `demo`, a set by its name, a folder of splits, one file of facts, or a frame.

    Args:
        name: A benchmark's name is looked up in `data_dir`, and downloaded if it is not there.
            Anything else is a file or a folder, here or in `data_dir`.
        data_dir: By default `$GRIDHORN_DATA`, else the user's cache.
        columns: The header's names for head, relation and tail, or those words in their order.
        seed: Splits one file.
        file_format: In place of what the extension says, such as `csv`, `jsonl` or `ttl`.
        header: Whether the first row is one, where that is not clear.
        sheet: Of a workbook that has several.
    """
    reading: dict[str, Any] = {"file_format": file_format, "header": header, "sheet": sheet}
    if not isinstance(name, str | os.PathLike):
        if is_frame(name) or columns or header:
            return _read_file(read_fact_table(name, columns, header=header), seed, reading)
        return Dataset.from_facts(name, seed)
    if name == "demo":
        return demo.generate()
    root = data_folder(data_dir)
    if isinstance(name, str) and (benchmark := BENCHMARKS.get(name.lower())):
        if Path(name, "train.txt").exists() and Path(name).resolve().parent != root.resolve():
            raise InputError(
                f"{name}: is both a benchmark and a folder; write ./{name} for the folder"
            )
        folder = root / (name if (root / name).is_dir() else name.lower())
        if not (folder / "train.txt").exists():
            download(benchmark, folder)
        return _read_folder(folder, columns, reading)
    for path in (Path(name).expanduser(), root / name):
        if name and path.is_dir():
            return _read_folder(path, columns, reading)
        if name and path.exists():
            return _read_file(open_facts(path, columns, is_main=True, **reading), seed, reading)
    raise InputError(
        f"{name}: not a folder or file, here or in {root}, nor one of demo, {', '.join(BENCHMARKS)}"
        + did_you_mean(str(name), ["demo", *BENCHMARKS])
    )


def data_folder(given: str | Path | None) -> Path:
    folder = given or os.environ.get("GRIDHORN_DATA") or platformdirs.user_cache_path("gridhorn")
    check_not_an_address(folder, f"the folder for data sets, {folder},")
    return Path(folder).expanduser()


def _read_file(table: FactTable, seed: int, reading: dict[str, Any]) -> Dataset:
    return _reported(table.source, Dataset.from_facts(_training_facts(table, reading), seed))


def _read_folder(folder: Path, columns: Sequence[str] | None, reading: dict[str, Any]) -> Dataset:
    """All splits have the extension of the training facts."""
    trains = [folder / "train.txt", *sorted(folder.glob("train.*"))]
    train = next((path for path in trains if path.exists()), trains[0])
    if not train.exists() and is_openke(folder):
        return _reported(str(folder), Dataset.from_triples(*read_openke(folder)))
    paths = [folder / train.name.replace("train", name, 1) for name in _SPLITS]
    tables = {
        path: open_facts(
            path, columns, relation=folder.resolve().name, is_main=path == train, **reading
        )
        for path in paths
        if path == train or path.exists()
    }
    typed = with_types({pair for table in tables.values() for pair in table.typed_ids()})
    for table in tables.values():
        table.keep_apart(typed)
    facts = _training_facts(tables[train], reading)
    more, valid, test = ([fact for _, fact in tables.get(path, ())] for path in paths[1:])
    for path in sorted(folder.iterdir()):
        if path.name.partition(".")[0].lower() in _SPLIT_NAMES and path not in paths:
            names = ", ".join(each.name for each in paths if each != paths[1])
            _log.warning("warning: %s is not read; splits are %s", path, names)
    return _reported(str(folder), Dataset.from_triples(facts + more, valid, test))


def _training_facts(table: FactTable, reading: dict[str, Any]) -> list[Triple]:
    if not (facts := [fact for _, fact in table]):
        raise InputError(f"{table.source}: holds no facts")
    check_the_reading(table, facts, reading["header"], reading["file_format"])
    return facts


def _reported(source: str, dataset: Dataset) -> Dataset:
    names, sizes = dataset.vocabulary, (len(dataset.train), len(dataset.valid), len(dataset.test))
    ((head, relation, tail),) = names.decode(dataset.train[:1])
    _log.info("%s: %d training, %d validation and %d test facts", source, *sizes)
    _log.info(
        "%s: %d entities and %d relations, as in %s",
        *(source, len(names.entities), len(names.relations), Atom(relation, (head, tail))),
    )
    warn_of_values(source, names.decode(dataset.train))
    for kind in (names.entities, names.relations):
        warn_of_look_alikes(source, kind)
    if (dataset.graph.sizes[dataset.test[:, 1]] == 0).sum() > len(dataset.test) / 2:
        _log.warning(
            "warning: most test facts have a relation that training lacks; check the columns"
        )
    return dataset
