"""Constraints, each with some exceptions: as text, JSON lines or a table."""

import json
import sys
from collections.abc import Sequence
from dataclasses import asdict

from reasoner.kg.constraints.constraint import OWN, is_typing
from reasoner.logic.labels import Labels
from reasoner.run import LearnedConstraint, wording
from reasoner.runtime.wording import counted
from reasoner.tables import TableWriter, as_text

_COLUMNS = ("text", "clause", "kind", "cases", "exceptions")


def show(
    constraints: Sequence[LearnedConstraint], labels: Labels, style: str, is_whole: bool
) -> None:
    """The text is a Prolog file, so any part of it can be proved, or saved as vetoes.

    Unless it `is_whole`, it leaves out the types that have no exception.
    """
    if style == "tsv":
        rows = ([as_text(str(getattr(each, name))) for name in _COLUMNS] for each in constraints)
        TableWriter(sys.stdout).writerows([_COLUMNS, *rows])
    elif style == "jsonl":
        for each in constraints:
            print(json.dumps(asdict(each) | {"clause": str(each)}, ensure_ascii=False))
    else:
        plain = [c for c in constraints if not (is_whole or c.exceptions) and _is_type(c)]
        for each in (each for each in constraints if each not in plain):
            example = f", such as {labels.facts(each.examples[0])}" if each.examples else ""
            print("%", *f"{each.text} {wording.record(each)}{example}.".splitlines())
            print(labels.text(each.clause))
        if plain:
            number = counted(len(plain), "relation")
            print(f"% At the ends of {number}, the types hold without exception; --all lists them.")
        if not constraints:
            print("% The facts obey no constraint beyond chance.")


def _is_type(each: LearnedConstraint) -> bool:
    return each.kind != OWN and is_typing(each.clause)
