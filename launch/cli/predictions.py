"""Predictions as text, JSON lines or a table."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from launch.cli.labels import Labels
from launch.cli.queries import Query
from launch.cli.wording import as_text, confidence, counted, table_writer
from reasoner.kg import Prediction
from reasoner.kg.prediction.explanation import Reason
from reasoner.logic.terms import Atom, Var


class Output:
    def __init__(self, style: str, labels: Labels) -> None:
        self._style, self._names, self._labels = style, labels, labels.table
        self._table = table_writer()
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
        ends = (Var("X") if name is None else name for name in fact[::2])
        return self._names.atom(Atom(fact[1], tuple(ends)))

    def _text(self, found: Sequence[Prediction]) -> None:
        for place, each in enumerate(found, 1):
            chance = "" if each.probability is None else f", probability {each.probability:.2f}"
            known = ", already known" if each.known else ""
            print(f"{place}. {self._atom(each.fact)}  score {each.score:.2f}{chance}{known}")
            for reason in each.because:
                print(f"   {reason.contribution:+6.2f}  {headline(reason, self._names)}")
                if detail := evidence(reason, self._names):
                    print(" " * 12, detail)
        print("" if found else "No rule predicts a new fact.\n")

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
            self._table.writerow([*map(as_text, each.fact), *figures, *map(as_text, labels)])


def headline(reason: Reason, labels: Labels) -> str:
    if reason.rule is None:
        return f"{reason.name}: {reason.note}"
    return labels.rule(reason.rule)


def evidence(reason: Reason, labels: Labels) -> str:
    facts = labels.facts(reason.facts)
    if reason.confidence is None:
        return facts and f"such as by {facts}"
    figures = [f"confidence {confidence(reason.confidence)}", f"support {reason.support:,}"]
    if others := (reason.rules or 1) - 1:
        figures.append(f"with {counted(others, 'more rule')}")
    if reason.groundings != 1:
        figures.append(f"in one of {reason.groundings:,} ways")
    return ", ".join(figures) + (facts and f": {facts}")


def _record(prediction: Prediction) -> dict[str, Any]:
    return {key: value for key, value in asdict(prediction).items() if key != "fact"}


def _print_json(record: Mapping[str, Any]) -> None:
    print(json.dumps(record, ensure_ascii=False))
