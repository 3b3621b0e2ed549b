"""Opens a finished run of `launch.grid`."""

import logging
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from reasoner.errors import InputError
from reasoner.hooks import Hooks
from reasoner.kg.data.dataset import Dataset
from reasoner.kg.data.fact_table import Rows
from reasoner.kg.data.vocabulary import Vocabulary
from reasoner.kg.grounding.grounder import Budget
from reasoner.kg.prediction.predictor import Predictor
from reasoner.kg.prediction.probability.calibrating import calibrate
from reasoner.kg.prediction.probability.calibration import Calibration
from reasoner.kg.rules.clauses import from_clause
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.rule_set import RuleSet
from reasoner.logic.parser import parse_clause
from reasoner.runtime import storage
from reasoner.runtime.run_record import find_fault, read_config, verify

LABELS, VETOES = "labels.json", "vetoes.jsonl"

_QUICK_FACTS = 10_000  # are calibrated in a few seconds

_log = logging.getLogger(__name__)


class Run:
    """Each file is checked against the run's manifest when it is read."""

    def __init__(self, workdir: str | Path) -> None:
        self.workdir = Path(workdir).expanduser()
        self.config = read_config(self.workdir, "grid")
        self.rule_memory: float = self.config["settings"].get("rule_memory", Budget.memory)
        if not (self.workdir / "rules.jsonl").exists():
            verify(self.workdir / "rules.jsonl")
            raise InputError(
                f"{self.workdir}: has no rules yet; repeat the run's command to finish it"
            )

    @cached_property
    def dataset(self) -> Dataset:
        return Dataset.load(self.workdir / "graph.npz")

    @property
    def heads(self) -> list[str] | None:
        """The only relations that it learned rules for, if some were chosen."""
        return self.config["data"].get("heads")

    @property
    def has_rulebook(self) -> bool:
        """True, too, if it is lost: reading it then says so."""
        return _is_of_run(self.workdir / "rulebook.jsonl")

    def rules(self, relations: Iterable[str] | None = None, *, rulebook: bool = False) -> RuleSet:
        if rulebook and not self.has_rulebook:
            raise InputError(
                f"{self.workdir}: has no rulebook; launch.rules --output=NEW copies it with one"
            )
        path = self.workdir / ("rulebook.jsonl" if rulebook else "rules.jsonl")
        rules = RuleSet.load(path, self.dataset.vocabulary, relations)
        if rules.rests_on_all_facts or not self.dataset.one_source:
            return rules
        # Until format 3, one file's rules were counted on its training facts.
        from reasoner.kg.mining.recounting import counted_on_all_facts
        from reasoner.kg.mining.settings import MiningSettings

        config = MiningSettings(rule_memory=self.rule_memory)
        return counted_on_all_facts(self.dataset, rules, config, Hooks(), 1)

    def vetoes(self, vocabulary: Vocabulary) -> list[Rule]:
        if not _is_of_run(path := self.workdir / VETOES):
            return []
        verify(path)
        return [
            from_clause(parse_clause(str(record.get("rule")), place), vocabulary, place)
            for place, record in storage.read_json_lines(path)
        ]

    def calibration(self, *, rulebook: bool = False) -> Calibration:
        """Scores do not need one, so without it there is only a warning."""
        fault = find_fault(path := self.workdir / ("rulebook." * rulebook + "calibration.json"))
        if path.exists() and not (fault and fault.lost):
            stored = Calibration.load(path)
            return stored if "laws" in storage.read_json(path) else self._calibrated(rulebook)
        cause = fault.cause if fault else f"{path}: is not written yet"
        _log.warning("warning: %s, so there are no probabilities; repeat the run's command", cause)
        return Calibration({})

    def _calibrated(self, rulebook: bool) -> Calibration:
        """Until format 3, a fact had several probabilities, and on one file they were wrong."""
        if len(self.dataset.train) > _QUICK_FACTS:
            _log.info("calibrating an older run again; launch.rules --output=NEW stores the result")
        rules = self.rules(rulebook=rulebook)
        return calibrate(self.dataset, rules, workers=1, rule_memory=self.rule_memory)


def load_predictor(
    workdir: str | Path, *, rulebook: bool = False, negatives: Rows | None = None
) -> Predictor:
    """The calibrated predictor of a run of `launch.grid`, over its own facts.

    Args:
        rulebook: Use the rulebook alone.
        negatives: Facts known to be false. Probabilities then tell validation facts from such.
    """
    run = Run(workdir)
    rules, memory = run.rules(rulebook=rulebook), run.rule_memory
    if negatives is None:
        calibration = run.calibration(rulebook=rulebook)
    else:
        calibration = calibrate(run.dataset, rules, negatives=negatives, rule_memory=memory)
    return Predictor(run.dataset.usable, rules, calibration, rule_memory=memory)


def stored_labels(workdir: Path) -> dict[str, str]:
    """Readable names by id. Results do not need them, so their loss is only a warning."""
    fault = find_fault(path := workdir / LABELS)
    if fault:
        _log.warning("warning: %s", fault.message)
    if not path.exists() or (fault and fault.lost):
        return {}
    labels = storage.read_json(path).get("labels")
    if type(labels) is not dict or not all(type(label) is str for label in labels.values()):
        raise InputError(f"{path}: has no table of labels")
    return labels


def _is_of_run(path: Path) -> bool:
    return path.exists() or find_fault(path) is not None
