"""What other commands take from a finished run of `launch.grid`."""

import logging
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import numpy as np

from launch import run_folder
from reasoner.errors import InputError
from reasoner.kg import Calibration, Dataset, RuleSet
from reasoner.kg.prolog import fact_clauses, rule_clauses
from reasoner.kg.rule import Rule
from reasoner.logic.parser import parse_source
from reasoner.logic.terms import Clause
from reasoner.prover import Program
from reasoner.text import read_text

_log = logging.getLogger(__name__)


class GridRun:
    def __init__(self, workdir: str) -> None:
        self.workdir = Path(workdir).expanduser()
        run_folder.read_config(self.workdir, "grid")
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

    def program(
        self, facts: np.ndarray, min_confidence: float, paths: Iterable[Path]
    ) -> tuple[Program, dict[Clause, float]]:
        """Facts, a user's programs and the confident rules; and the rules that are only learned."""
        learned = _confident(self.rules(), min_confidence)
        names = self.dataset.vocabulary
        own = [parse_source(read_text(path), str(path), numerals_as_names=True) for path in paths]
        for source in own:
            for clause in source.clauses:  # What a user states is certain, even if it was learned.
                learned.pop(clause, None)
        given = [*fact_clauses(facts, names), *learned]
        return Program.link(own, given, [(name, 2) for name in names.relations]), learned


def _confident(rules: RuleSet, min_confidence: float) -> dict[Clause, float]:
    """On an incomplete graph even a true rule falls short of 1, so the default may leave none."""
    joining = [each.counts.held_out.confidence for each in rules if isinstance(each.rule, Rule)]
    if joining and max(joining) < min_confidence:
        _log.warning(
            "warning: no rule that joins X and Y reaches --min_confidence=%g; the best has %.3f",
            min_confidence,
            max(joining),
        )
    return rule_clauses(rules, min_confidence)
