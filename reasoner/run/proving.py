"""A run's facts and learned rules as a program."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from reasoner.logic.linking import read_sources
from reasoner.logic.parser import parse_source
from reasoner.logic.program_labels import ProgramLabels
from reasoner.logic.terms import Clause
from reasoner.prover.learned import run_program
from reasoner.prover.program import Program

if TYPE_CHECKING:
    from reasoner.run.theory import Theory


def program_of(
    theory: "Theory", own: Sequence[str | Path], min_confidence: float
) -> tuple[Program, dict[Clause, float]]:
    """Also the confidences of the rules that are only learned."""
    sources = [
        read_sources([each.expanduser()], numerals_as_names=True)[0]
        if isinstance(each, Path)
        else parse_source(each, "<text>", numerals_as_names=True)
        for each in own
    ]
    labels = ProgramLabels(theory.labels, sources)
    for source in sources:
        labels.resolve(source)
    return run_program(theory.rule_set, theory.dataset.usable, min_confidence, sources)
