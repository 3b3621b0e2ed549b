"""Predictions as text, JSON lines or a table."""

import csv
import json
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from launch.cli.queries import Query
from reasoner.kg import Prediction
from reasoner.kg.grounding.proximity import WALKERS
from reasoner.kg.prediction.explanation import Reason
from reasoner.logic.terms import Atom, Var

_FORMULA = ("=", "+", "-", "@", "\t", "\r")


class Output:
    def __init__(self, style: str, labels: Mapping[str, str]) -> None:
        self._style, self._labels = style, labels
        self._table = csv.writer(sys.stdout, delimiter="\t", lineterminator="\n")
        self._has_header = False

    def answers(self, query: Query, answers: Sequence[Prediction]) -> None:
        end = 0 if query[0] is None else 2
        if self._style == "jsonl":
            found = [self._entity(each.fact[end]) | _record(each) for each in answers]
            _print_json({"query": [name or "?" for name in query], "answers": found})
        elif self._style == "tsv":
            self._rows(answers)
        else:
            print(f"?- {self._atom(query)}.")
            self._text(answers)

    def facts(self, found: Sequence[Prediction]) -> None:
        if self._style == "jsonl":
            for each in found:
                labels = {"labels": list(map(self._label, each.fact))} if self._labels else {}
                _print_json({"fact": each.fact} | labels | _record(each))
        elif self._style == "tsv":
            self._rows(found)
        else:
            self._text(found)

    def _label(self, name: str) -> str:
        return self._labels.get(name, name)

    def _entity(self, name: str) -> dict[str, Any]:
        return {"entity": name} | ({"label": self._label(name)} if self._labels else {})

    def _atom(self, fact: Query) -> Atom:
        ends = (Var("X") if name is None else self._label(name) for name in fact[::2])
        return Atom(self._label(fact[1]), tuple(ends))

    def _text(self, found: Sequence[Prediction]) -> None:
        for place, each in enumerate(found, 1):
            chance = "" if each.probability is None else f", probability {each.probability:.2f}"
            known = ", already known" if each.known else ""
            print(f"{place}. {self._atom(each.fact)}  score {each.score:.2f}{chance}{known}")
            for reason in each.because:
                print(f"   {reason.contribution:+6.2f}  {reason.rule or reason.name}")
                if reason.facts:
                    print(" " * 12, self._evidence(reason))
        print("" if found else "No rule predicts a new fact.\n")

    def _evidence(self, reason: Reason) -> str:
        facts = ", ".join(str(self._atom(fact)) for fact in reason.facts)
        if reason.route:
            return f"{reason.walkers:,} of {WALKERS:,} walkers on {reason.route}, such as: {facts}"
        ways = f", in one of {reason.groundings:,} ways" if reason.groundings != 1 else ""
        return f"confidence {reason.confidence:.2f}, support {reason.support:,}{ways}: {facts}"

    def _rows(self, found: Sequence[Prediction]) -> None:
        if not self._has_header:
            labels = ["head_label", "relation_label", "tail_label"] if self._labels else []
            self._table.writerow(["head", "relation", "tail", "score", "probability", *labels])
            self._has_header = True
        for each in found:
            figures = [
                f"{each.score:.4f}",
                "" if each.probability is None else f"{each.probability:.4f}",
            ]
            labels = [self._label(name) for name in each.fact if self._labels]
            self._table.writerow([*map(_as_text, each.fact), *figures, *map(_as_text, labels)])


def _as_text(name: str) -> str:
    """Keeps a spreadsheet from running a name as a formula."""
    return f"'{name}" if name.startswith(_FORMULA) else name


def _record(prediction: Prediction) -> dict[str, Any]:
    return {key: value for key, value in asdict(prediction).items() if key != "fact"}


def _print_json(record: Mapping[str, Any]) -> None:
    print(json.dumps(record, ensure_ascii=False))
