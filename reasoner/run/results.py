"""A list of records that shows itself as a table, with readable names."""

from collections.abc import Iterable
from html import escape
from typing import TypeVar

from reasoner.kg import Answer, Check, Duplicate, Missing, Prediction, Suspect
from reasoner.logic.labels import Labels
from reasoner.run import wording
from reasoner.run.constraints import LearnedConstraint
from reasoner.run.listing import LearnedRule
from reasoner.runtime.wording import confidence

AnyRecord = Prediction | Answer | Check | Suspect | Duplicate | LearnedRule | LearnedConstraint
Record = TypeVar("Record", bound=AnyRecord)

_SHOWN = 30


class Results(list[Record]):
    """`pandas.DataFrame(results)` has a column for each field of the records."""

    def __init__(self, records: Iterable[Record], labels: Labels) -> None:
        super().__init__(records)
        self._labels = labels

    def __repr__(self) -> str:
        table = self._table()
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
        return "\n".join([*lines, self._footer()]).rstrip()

    def _repr_html_(self) -> str:
        rows = (
            "".join(f'<{tag} style="text-align: left">{escape(cell)}</{tag}>' for cell in row)
            for index, row in enumerate(self._table())
            for tag in ["td" if index else "th"]
        )
        return f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>{self._footer()}"

    def _table(self) -> list[list[str]]:
        """The titles and the first rows, without the columns that are empty."""
        rows = [_cells(each, self._labels) for each in self[:_SHOWN]]
        titles = [title for title in rows[0] if any(row[title] for row in rows)] if rows else []
        return [titles, *([row[title] for title in titles] for row in rows)] if rows else []

    def _footer(self) -> str:
        if len(self) > _SHOWN:
            return f"and {len(self) - _SHOWN:,} more"
        return "" if self else "no results"


def _cells(each: AnyRecord, labels: Labels) -> dict[str, str]:
    if isinstance(each, LearnedRule):
        return {
            "rule": labels.text(each.clause),
            "confidence": confidence(each.confidence),
            "support": f"{each.support:,}",
            "example": wording.example(each.example, labels),
            "note": each.note,
        }
    if isinstance(each, LearnedConstraint):
        example = labels.facts(each.examples[0]) if each.examples else ""
        figures = {"cases": f"{each.cases:,}", "exceptions": f"{each.exceptions:,}"}
        return {"constraint": each.text, **figures, "such as": example}
    if isinstance(each, Duplicate):
        because = labels.facts(each.because)
        return {
            "entities": wording.pair(each, labels),
            "score": f"{each.score:.2f}",
            "both": because,
        }
    probability = "" if each.probability is None else confidence(each.probability)
    if isinstance(each, Answer):
        return {
            "answer": wording.bindings(each, labels),
            "probability": probability,
            "because": "; ".join(wording.premise(atom, labels) for atom in each.because),
        }
    cells = {"fact": labels.facts([each.fact]), "probability": probability}
    if isinstance(each, Suspect):
        instead = (wording.alternative(other, labels) for other in each.instead)
        broken = each.violates[0].text if each.violates else ""
        return cells | {"instead": next(instead, ""), "breaks": broken}
    cells["known"] = "yes" * each.known
    if isinstance(each, Check):
        return cells | {"error": each.error or ""}
    if isinstance(each, Missing):
        cells["replaces"] = labels.facts([each.replaces] if each.replaces else [])
        cells["rests on"] = labels.facts(each.rests_on)
    first = (wording.headline(reason, labels) for reason in each.because)
    return cells | {"because": wording.since(each, labels) or next(first, "")}
