"""Predictions as text, JSON lines or a table."""

import json
import sys
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from reasoner.kg import Answer, Calibration, Check, Duplicate, Missing, Prediction, Reason, Suspect
from reasoner.kg.data.vocabulary import Triple
from reasoner.logic.labels import Labels
from reasoner.logic.terms import Atom, Var, variables
from reasoner.run import wording
from reasoner.run.questions import Query
from reasoner.runtime.wording import counted
from reasoner.tables import TableWriter, as_text

_CERTAIN = 0.99  # A negation above this needs no reasons.
_SPLITS = {"valid": ", a validation fact", "test": ", a test fact"}


class Output:
    def __init__(self, style: str, labels: Labels) -> None:
        self._style, self._names, self._labels = style, labels, labels.table
        self._table = TableWriter(sys.stdout)
        self._titles: list[str] = []  # of the table that is being written

    def answers(self, query: Query, answers: Sequence[Prediction]) -> None:
        end = 0 if query[0] is None else 2
        if self._style == "jsonl":
            found = [self._entity(each.fact[end]) | _record(each) for each in answers]
            _print_json({"query": [name or "?" for name in query], "answers": found})
        elif self._style == "tsv":
            self._fact_header(["score", "probability", "known"])
            for each in answers:
                self._row(each, score=each.score, probability=each.probability, known=each.known)
        else:
            print(f"?- {self._atom(query)}.")
            self._text(answers, {})

    def ranked(self, goals: Sequence[Atom], answers: Sequence[Answer]) -> None:
        """Of a query with several atoms."""
        if self._style == "jsonl":
            found = [asdict(each) | self._labels_of(each) for each in answers]
            _print_json({"query": ", ".join(map(str, goals)), "answers": found})
        elif self._style == "tsv":
            asked = [v.name for v in variables(goals) if not v.name.startswith("_")]
            titles = [f"{name}_label" for name in asked if self._labels]
            self._header([*asked, "probability", "known", "exact", *titles])
            for each in answers:
                own = (as_text(v) if isinstance(v, str) else v for v in each.bindings.values())
                labels = self._labels_of(each).get("labels", {}).values()
                cells = [each.probability, each.known, each.exact, *labels]
                self._table.writerow([*own, *map(_cell, cells)])
        else:
            print(f"?- {', '.join(map(self._names.text, goals))}.")
            for place, each in enumerate(answers, 1):
                self._ranked_text(place, each)
            if not all(each.exact for each in answers):
                print("% The search was not exhaustive, so it may miss better answers; see --beam.")
            print("" if answers else "There is no answer.\n")

    def missing(self, found: Sequence[Missing], splits: Mapping[Triple, str]) -> None:
        """`splits` names the one that holds a fact out, if any does."""
        if self._style == "jsonl":
            for each in found:
                self._json(each, split=splits.get(each.fact))
        elif self._style == "tsv":
            self._fact_header(["score", "probability", "split", "replaces"])
            for each in found:
                replaced = each.replaces and self._names.facts([each.replaces])
                cells = {"score": each.score, "probability": each.probability}
                self._row(each, **cells, split=splits.get(each.fact), replaces=replaced)
        else:
            self._text(found, splits)

    def checks(self, found: Iterable[Check]) -> None:
        for each in found:
            if self._style == "jsonl":
                self._json(each)
            elif self._style == "tsv":
                self._row(
                    each,
                    score=each.score,
                    probability=each.probability,
                    known=each.known,
                    error=each.error,
                )
            else:
                verdict = f"error: {each.error}" if each.error else _figures(each)
                print(f"{self._atom(each.fact)}  {verdict}")

    def suspects(self, found: Iterable[Suspect], cell_of: Callable[[Triple], Any]) -> None:
        place = 0
        for place, each in enumerate(found, 1):
            if self._style == "jsonl":
                more = {}
                if cell := cell_of(each.fact):
                    instead = [asdict(o) | {"cell": cell_of(o.fact)} for o in each.instead]
                    more = {"cell": cell, "instead": instead}
                self._json(each, **more)
            elif self._style == "tsv":
                tail = next((self._alternative(each.fact, o.fact) for o in each.instead), None)
                broken = " ".join(other.text for other in each.violates)
                self._row(each, probability=each.probability, instead=tail, violates=broken)
            else:
                chance = wording.chance(each.probability)
                print(f"{place}. {self._atom(each.fact)}  {chance}".rstrip())
                for own in each.violates:
                    print(f"   breaks: {own.text} ({wording.record(own)})")
                    if own.facts:
                        print(f"           with {self._names.facts(own.facts)}")
                    if own.lacking:
                        print(f"           unless the graph lacks {self._atom(own.lacking)}")
                self._reasons(each.because)
                for other in each.instead:
                    print(f"   instead: {wording.alternative(other, self._names)}")
        if self._style == "text":
            print("" if place else "No fact can be judged: that takes rules, and other facts.\n")

    def duplicates(self, found: Sequence[Duplicate]) -> None:
        if self._style == "tsv":
            labels = ["first_label", "second_label"] if self._labels else []
            self._header(["first", "second", "score", "shared", *labels])
        for place, each in enumerate(found, 1):
            labels = [self._label(name) for name in each.entities if self._labels]
            if self._style == "jsonl":
                _print_json(asdict(each) | ({"labels": labels} if labels else {}))
            elif self._style == "tsv":
                cells: list[float | str] = [*each.entities, each.score, each.shared, *labels]
                self._table.writerow(map(_cell, cells))
            else:
                print(f"{place}. {wording.pair(each, self._names)}  score {each.score:.2f}")
                shared = counted(each.shared, "fact")
                print(f"   they share {shared}, such as {self._names.facts(each.because)}")
        if self._style == "text" and not found:
            print("No two entities share a rare link or value.")

    def close(self, calibration: Calibration, has_pattern: bool) -> None:
        """Says how far to trust the results."""
        notes = [] if has_pattern else ["No rule behind these results is better than chance."]
        if calibration.laws:
            notes.append(f"A probability is {calibration.meaning}.")
        else:
            notes.append("There are no probabilities: they take ten held-out facts, and rules.")
        for note in notes if self._style == "text" else ():
            print(textwrap.fill(note, 100, initial_indent="% ", subsequent_indent="% "))

    def _json(self, each: Prediction | Check | Suspect, **more: Any) -> None:
        labels = {"labels": self._names.of_fact(each.fact)} if self._labels else {}
        _print_json({"fact": each.fact} | labels | _record(each) | more)

    def _labels_of(self, answer: Answer) -> dict[str, Any]:
        labels = {name: self._label(entity) for name, entity in answer.bindings.items()}
        return {"labels": labels} if self._labels else {}

    def _ranked_text(self, place: int, answer: Answer) -> None:
        print(f"{place}. {wording.bindings(answer, self._names)}  {wording.verdict(answer)}")
        for each in answer.because:
            print(f"   {wording.premise(each, self._names)}")
            if not each.negated or (each.probability or 0) < _CERTAIN:
                self._reasons(each.because, "  ")

    def _label(self, name: str) -> str:
        return self._names.entities.label(name)

    def _alternative(self, fact: Triple, other: Triple) -> str:
        """Its tail, if nothing else differs."""
        return self._label(str(other[2])) if other[:2] == fact[:2] else self._names.facts([other])

    def _entity(self, name: str) -> dict[str, Any]:
        return {"entity": name} | ({"label": self._label(name)} if self._labels else {})

    def _atom(self, fact: Query) -> Atom:
        ends = (Var("X") if name is None else name for name in fact[::2])
        return self._names.atom(Atom(fact[1], tuple(ends)))

    def _text(self, found: Sequence[Prediction], splits: Mapping[Triple, str]) -> None:
        for place, each in enumerate(found, 1):
            split = _SPLITS.get(splits.get(each.fact, ""), "")
            print(f"{place}. {self._atom(each.fact)}  {_figures(each)}{split}")
            self._reasons(each.because)
            if isinstance(each, Missing) and each.replaces:
                print(f"   only in place of {self._atom(each.replaces)}, for which there is:")
                self._reasons(each.replaced_because)
            if isinstance(each, Missing) and each.rests_on:
                print(f"   rests on what is suspect: {self._names.facts(each.rests_on)}")
        print("" if found else "No rule predicts a new fact.\n")

    def _reasons(self, reasons: Iterable[Reason], indent: str = "") -> None:
        for reason in reasons:
            print(
                f"{indent}   {reason.contribution:+6.2f}  {wording.headline(reason, self._names)}"
            )
            if detail := wording.evidence(reason, self._names):
                print(indent + " " * 12, detail)

    def _header(self, titles: list[str]) -> None:
        """Other columns start another table, after a blank line."""
        if titles != self._titles:
            self._table.writerows([[]] * bool(self._titles) + [titles])
            self._titles = titles

    def _fact_header(self, titles: Iterable[str]) -> None:
        labels = ["head_label", "relation_label", "tail_label"] if self._labels else []
        self._header(["head", "relation", "tail", *titles, *labels])

    def _row(self, each: Prediction | Check | Suspect, **cells: float | str | None) -> None:
        self._fact_header(cells)
        labels = [as_text(str(label)) for label in self._names.of_fact(each.fact) if self._labels]
        self._table.writerow(
            [*(as_text(str(part)) for part in each.fact), *map(_cell, cells.values()), *labels]
        )


def _record(prediction: Prediction | Check | Suspect) -> dict[str, Any]:
    return {key: value for key, value in asdict(prediction).items() if key != "fact"}


def _print_json(record: Mapping[str, Any]) -> None:
    print(json.dumps(record, ensure_ascii=False))


def _figures(each: Prediction | Check) -> str:
    score = "ruled out" if each.score is None else f"score {each.score:.2f}"
    chance = "" if each.probability is None else f", probability {each.probability:.2f}"
    return score + chance + ", already known" * each.known


def _cell(value: float | str | None) -> str:
    """Suspects differ in the fifth decimal and beyond."""
    if isinstance(value, float):
        return f"{value:.2e}" if 0 < value < 1e-3 else f"{value:.4f}"
    return (
        str(value).lower()
        if isinstance(value, bool)
        else as_text(str("" if value is None else value))
    )
