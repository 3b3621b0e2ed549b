"""Constraints, each with some exceptions: as text, JSON lines or a table."""

import json
import sys
from collections.abc import Sequence
from dataclasses import asdict

from reasoner.logic.labels import Labels
from reasoner.run import LearnedConstraint, wording
from reasoner.tables import TableWriter, as_text

_COLUMNS = ("text", "clause", "kind", "cases", "exceptions")


def show(constraints: Sequence[LearnedConstraint], labels: Labels, style: str) -> None:
    """The text is a Prolog file, so any part of it can be proved, or saved as vetoes."""
    if style == "tsv":
        rows = ([as_text(str(getattr(each, name))) for name in _COLUMNS] for each in constraints)
        TableWriter(sys.stdout).writerows([_COLUMNS, *rows])
    elif style == "jsonl":
        for each in constraints:
            print(json.dumps(asdict(each) | {"clause": str(each)}, ensure_ascii=False))
    else:
        for each in constraints:
            example = f", such as {labels.facts(each.examples[0])}" if each.examples else ""
            print("%", *f"{each.text} {wording.record(each)}{example}.".splitlines())
            print(labels.text(each.clause))
        if not constraints:
            print("% The facts obey no constraint beyond chance.")
