"""Opens a finished run of `launch.grid`."""

import logging
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from reasoner.errors import InputError
from reasoner.kg.data.dataset import Dataset
from reasoner.kg.grounding.grounder import Budget
from reasoner.kg.prediction.calibration import Calibration
from reasoner.kg.rules.rule_set import RuleSet
from reasoner.runtime.run_record import find_fault, read_config, verify

_log = logging.getLogger(__name__)


class Run:
    """Each file is checked against the run's manifest when it is read."""

    def __init__(self, workdir: str | Path) -> None:
        self.workdir = Path(workdir).expanduser()
        settings = read_config(self.workdir, "grid")["settings"]
        self.rule_memory: float = settings.get("rule_memory", Budget.memory)
        if not (self.workdir / "rules.jsonl").exists():
            verify(self.workdir / "rules.jsonl")
            raise InputError(
                f"{self.workdir}: has no rules yet; run launch.grid again to finish it"
            )

    @cached_property
    def dataset(self) -> Dataset:
        return Dataset.load(self.workdir / "graph.npz")

    def rules(self, relations: Iterable[str] | None = None) -> RuleSet:
        return RuleSet.load(self.workdir / "rules.jsonl", self.dataset.vocabulary, relations)

    def calibration(self) -> Calibration:
        """Scores do not need one, so without it there is only a warning."""
        fault = find_fault(path := self.workdir / "calibration.json")
        if path.exists() and not (fault and fault.lost):
            return Calibration.load(path)
        cause = fault.cause if fault else f"{path}: is not written yet"
        _log.warning("warning: %s, so there are no probabilities; repeat the run's command", cause)
        return Calibration({})
