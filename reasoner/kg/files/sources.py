"""Finds the data set that a name stands for."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from reasoner.errors import InputError
from reasoner.kg.data.dataset import Dataset
from reasoner.kg.data.fact_table import FactTable, Rows, as_triples, read_fact_table, with_types
from reasoner.kg.data.triples import Triples
from reasoner.kg.data.vocabulary import Triple
from reasoner.kg.files import demo
from reasoner.kg.files.benchmarks import BENCHMARKS, download
from reasoner.kg.files.databases import is_sqlite, load_tables
from reasoner.kg.files.misreadings import check_the_reading, warn_of_look_alikes
from reasoner.kg.files.openke import is_openke, read_openke
from reasoner.kg.files.rdf import Literals
from reasoner.kg.files.schema import Schema
from reasoner.kg.files.triples import is_rdf, open_facts
from reasoner.kg.files.valued import with_values
from reasoner.runtime.paths import check_not_an_address
from reasoner.runtime.suggestions import did_you_mean
from reasoner.tables import is_frame
from reasoner.tables.addresses import is_url, without_password
from reasoner.tables.database import table_files

Source = str | Path | Rows | Mapping[str, Any]  # The last has a frame for each table.

_SPLITS = ("train", "facts", "valid", "test")
_SPLIT_NAMES = {"train", "valid", "validation", "val", "dev", "test"}

_log = logging.getLogger(__name__)


def load_dataset(
    name: Source,
    data_dir: str | Path | None = None,
    *,
    columns: Sequence[str] | None = None,
    seed: int = 0,
    file_format: str | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    schema: str | Path | Mapping[str, Any] | Schema | None = None,
) -> Dataset:
    """Loads `demo`, a set by its name, a folder of splits, one file of facts, or a frame.

    Related tables come as a SQLite file, a SQLAlchemy URL, a folder, or a dict of frames.

    Args:
        name: A benchmark's name is looked up in `data_dir`, and downloaded if it is not there.
            Anything else is a file or a folder, here or in `data_dir`.
        data_dir: By default `$GRIDHORN_DATA`, else the user's cache.
        columns: The header's names for head, relation and tail, or those words in their order.
        seed: Splits one file.
        file_format: In place of what the extension says, such as `csv`, `jsonl` or `ttl`.
        header: Whether the first row is one, where that is not clear.
        sheet: Of a workbook that has several.
        schema: Corrects keys, types and values: a file as a run's `schema.toml`, or its content.
    """
    reading: dict[str, Any] = {"file_format": file_format, "header": header, "sheet": sheet}
    loader = _Loader(columns, reading, Schema.of(schema), seed)
    if isinstance(name, Mapping):
        return loader.tables(name)
    if not isinstance(name, str | os.PathLike):
        if is_frame(name) or columns or header:
            return loader.facts(read_fact_table(name, columns, header=header))
        return with_values("facts", [list(as_triples(name))], loader.schema, seed)
    if is_url(name):
        return loader.tables(name)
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
        return loader.folder(folder)
    for path in (Path(name).expanduser(), root / name):
        if name and path.exists():
            return loader.folder(path) if path.is_dir() else loader.file(path)
    raise InputError(
        f"{without_password(str(name))}: not a folder or file, here or in {root}, nor one of demo,"
        f" {', '.join(BENCHMARKS)}{did_you_mean(str(name), ['demo', *BENCHMARKS])}"
    )


def source_path(name: str | Path) -> Path:
    """To name a run after. Of a URL it has only the database's name."""
    if is_url(name):
        return Path(without_password(str(name)).partition("?")[0].rstrip("/").rpartition("/")[2])
    return Path(name).resolve()


def data_folder(given: str | Path | None) -> Path:
    folder = given or os.environ.get("GRIDHORN_DATA") or platformdirs.user_cache_path("gridhorn")
    check_not_an_address(folder, f"the folder for data sets, {folder},")
    return Path(folder).expanduser()


@dataclass(frozen=True)
class _Loader:
    columns: Sequence[str] | None
    reading: dict[str, Any]
    schema: Schema
    seed: int

    def tables(self, source: str | Path | Mapping[str, Any]) -> Dataset:
        if self.columns:
            raise InputError("--columns is for a list of facts; for tables, give --schema")
        schema = self.schema
        if schema.is_of_a_run:  # Its relations are for lists of facts.
            own = {key: value for key, value in schema.content.items() if key != "relations"}
            schema = Schema(own, schema.place, is_of_a_run=True)
        return _reported(*load_tables(source, schema, self.seed, **self.reading))

    def file(self, path: Path) -> Dataset:
        if is_sqlite(path):
            return self.tables(path)
        literals = Literals() if is_rdf(path, self.reading["file_format"]) else None
        table = open_facts(path, self.columns, is_main=True, literals=literals, **self.reading)
        return self.facts(table, literals)

    def facts(self, table: FactTable, literals: Literals | None = None) -> Dataset:
        dataset = self._of(table.source, [_training_facts(table, self.reading)], literals)
        return _with_denials(dataset.with_pairs_together(table.mirrored()), [table])

    def folder(self, folder: Path) -> Dataset:
        """All splits have the extension of the training facts."""
        trains = [folder / "train.txt", *sorted(folder.glob("train.*"))]
        train = next((path for path in trains if path.exists()), trains[0])
        splits = [p for p in sorted(folder.iterdir()) if _stem(p) in _SPLIT_NAMES]
        if not train.exists() and is_openke(folder):
            return self._of(str(folder), read_openke(folder), None)
        files = table_files(folder)
        is_said = bool(self.schema.tables) and not self.schema.is_of_a_run
        # A clinic has a table `test`, but no split comes without training facts.
        has_splits = splits and ("train" in map(_stem, splits) or set(files) <= set(splits))
        if files and (is_said or not has_splits):
            return self.tables(folder)
        paths = [folder / train.name.replace("train", name, 1) for name in _SPLITS]
        literals = Literals() if is_rdf(train, self.reading["file_format"]) else None
        tables = {
            path: open_facts(
                path,
                self.columns,
                relation=folder.resolve().name,
                is_main=path == train,
                literals=literals if path in paths[:2] else None,
                **self.reading,
            )
            for path in paths
            if path == train or path.exists()
        }
        typed = with_types({pair for table in tables.values() for pair in table.typed_ids()})
        for table in tables.values():
            table.keep_apart(typed)
        facts = _training_facts(tables[train], self.reading)
        more, valid, test = (tables[p].triples() if p in tables else facts[:0] for p in paths[1:])
        for path in splits:
            if path not in paths:
                names = ", ".join(each.name for each in paths if each != paths[1])
                _log.warning("warning: %s is not read; splits are %s", path, names)
        dataset = self._of(str(folder), [facts + more, valid, test], literals)
        return _with_denials(dataset, [tables[path] for path in paths[:2] if path in tables])

    def _of(
        self, source: str, splits: Sequence[Sequence[Triple]], literals: Literals | None
    ) -> Dataset:
        return _reported(source, with_values(source, splits, self.schema, self.seed, literals))


def _with_denials(dataset: Dataset, tables: list[FactTable]) -> Dataset:
    """A fact that another row states stays a fact."""
    if not (denied := {fact for table in tables for fact in table.denied()}):
        return dataset
    return replace(
        dataset, denied=tuple(sorted(denied - {*dataset.vocabulary.decode(dataset.facts)}))
    )


def _stem(path: Path) -> str:
    return path.name.partition(".")[0].lower()


def _training_facts(table: FactTable, reading: dict[str, Any]) -> Triples:
    if not (facts := table.triples()):
        raise InputError(f"{table.source}: holds no facts")
    check_the_reading(table, facts, reading["header"], reading["file_format"])
    return facts


def _reported(source: str, dataset: Dataset) -> Dataset:
    names, sizes = dataset.vocabulary, (len(dataset.train), len(dataset.valid), len(dataset.test))
    example = names.decode(dataset.train[:1])
    shown = names.labels.facts(example) if _log.isEnabledFor(logging.INFO) else ""
    _log.info("%s: %d training, %d validation and %d test facts", source, *sizes)
    _log.info(
        "%s: %d entities and %d relations, as in %s",
        *(source, len(names.entities), len(names.relations), shown),
    )
    for kind in (names.entities, names.relations):
        warn_of_look_alikes(source, kind)
    if np.isin(dataset.test[:, 1], dataset.train[:, 1], invert=True).sum() > len(dataset.test) / 2:
        _log.warning(
            "warning: most test facts have a relation that training lacks; check the columns"
        )
    return dataset
