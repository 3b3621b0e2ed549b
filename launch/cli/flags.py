"""A command's flags, and the groups of flags that several commands share."""

import dataclasses
import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from absl import flags

from reasoner.tables.addresses import is_url, without_password

_DEFINERS: dict[Any, Any] = {
    bool: flags.DEFINE_bool,
    int: flags.DEFINE_integer,
    float: flags.DEFINE_float,
    str: flags.DEFINE_string,
    list: flags.DEFINE_list,  # separated by commas
    list[str]: flags.DEFINE_multi_string,  # repeated
}

_log = logging.getLogger(__name__)


class Flags(flags.FlagValues):
    def add(self, name: str, kind: Any, default: Any, description: str, *bounds: float) -> None:
        """`kind` is a type, or the strings to choose from."""
        if isinstance(kind, tuple):
            flags.DEFINE_enum(name, default, kind, description, flag_values=self)
        else:
            _DEFINERS[kind](name, default, description, *bounds, flag_values=self)

    def add_settings(self, config: type) -> None:
        """A flag for each field of a config. One that is not given is None."""
        for field in dataclasses.fields(config):
            about = field.metadata
            choices = f"<{'|'.join(about['choices'])}>: " if about["choices"] else ""
            default = "scaled" if about["scaled"] else field.default
            self.add(
                field.name, field.type, None, f"{choices}{about['description']} Default: {default}."
            )

    def given_settings(self, config: type) -> dict[str, Any]:
        names = (field.name for field in dataclasses.fields(config))
        return {name: self[name].value for name in names if self[name].value is not None}

    def warn_if_given(self, names: Iterable[str], reason: str) -> None:
        """For flags that have no effect. `reason` ends the sentence, as in "with --export"."""
        if given := [f"--{name}" for name in names if self[name].present]:
            verb = "has" if len(given) == 1 else "have"
            _log.warning("warning: %s %s no effect %s", ", ".join(given), verb, reason)

    def warn_of_repeats(self) -> None:
        for flag in (self[name] for name in self):
            if flag.present > 1 and not isinstance(flag, flags.MultiFlag):
                shown = without_password(flag.value) if is_url(flag.value) else flag.value
                _log.warning("warning: --%s is repeated; only %r counts", flag.name, shown)

    def warn_of_idle_data_flags(self) -> None:
        """For those of `add_dataset`."""
        if self.dataset == "demo":
            self.warn_if_given([*self.reading(), "data_dir", "schema"], "on demo")
        elif is_url(self.dataset):
            self.warn_if_given([*self.reading(), "data_dir"], "on a database")
        elif Path(self.dataset).expanduser().is_file():
            self.warn_if_given(["data_dir"], "on a file that is given by its path")

    def add_columns(self) -> None:
        about = (
            "The header's names for head, relation and tail; or those words in the file's order."
        )
        self.add("columns", list, None, about)
        about = "Of a file of facts, in place of what its extension says"
        self.add("file_format", str, None, f"{about}: such as csv, tsv, jsonl, prolog or ttl.")
        self.add("header", bool, None, "Whether a table's first row is one, if that is not clear.")
        self.add("sheet", str, None, "The sheet to read, of a workbook that has several.")

    def reading(self) -> dict[str, Any]:
        """The arguments for those of `add_columns`."""
        return {name: self[name].value for name in ("columns", "file_format", "header", "sheet")}

    def add_labels(self) -> None:
        about = (
            "A table of ids and readable names, or RDF. entities:FILE or relations:FILE says whose."
        )
        self.add("labels", list[str], None, about)

    def add_data_dir(self) -> None:
        about = "Where named sets are looked up and downloaded."
        self.add("data_dir", str, None, f"{about} Default: $GRIDHORN_DATA, else your cache.")

    def add_dataset(self) -> None:
        about = "demo, a benchmark's name, a file of facts, a folder of splits or of tables"
        self.add("dataset", str, "demo", f"{about}, a SQLite file or a database's URL.")
        about = "Corrects keys, types of columns and values. A run writes its own as schema.toml."
        self.add("schema", str, None, about)
        self.add_columns()
        self.add_data_dir()

    def add_programs(self) -> None:
        self.add("kb", list[str], None, "A program. Repeat it for several.")
        self.add("grid_run", str, None, "A run folder of launch.grid: its facts and rules.")
        self.add(
            "min_confidence", float, 0.9, "That a learned rule needs in order to be used.", 0, 1
        )
