"""Opens a finished run of `launch.grid`."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from reasoner.errors import InputError
from reasoner.kg.data.dataset import Dataset
from reasoner.kg.prediction.calibration import Calibration
from reasoner.kg.rules.rule_set import RuleSet
from reasoner.runtime.run_record import read_config


class Run:
    def __init__(self, workdir: str | Path) -> None:
        self.workdir = Path(workdir).expanduser()
        read_config(self.workdir, "grid")
        if not (self.workdir / "rules.jsonl").exists():
            raise InputError(
                f"{self.workdir}: has no rules yet; run launch.grid again to finish it"
            )

    @cached_property
    def dataset(self) -> Dataset:
        return Dataset.load(self.workdir / "graph.npz")

    def rules(self, relations: Iterable[str] | None = None) -> RuleSet:
        return RuleSet.load(self.workdir / "rules.jsonl", self.dataset.vocabulary, relations)

    def calibration(self) -> Calibration:
        path = self.workdir / "calibration.json"
        return Calibration.load(path) if path.exists() else Calibration({})
