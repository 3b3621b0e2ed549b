"""Rules by relation, each with an example: as text, JSON lines or a table."""

import json
import sys
from collections.abc import Iterable

from reasoner.logic.labels import Labels
from reasoner.logic.names import quote
from reasoner.run import wording
from reasoner.run.listing import Section
from reasoner.runtime.wording import confidence, counted
from reasoner.tables import TableWriter, as_text


def show(sections: Iterable[Section], labels: Labels, style: str) -> None:
    {"text": _print_text, "jsonl": _print_json, "tsv": _print_table}[style](sections, labels)


def _print_text(sections: Iterable[Section], labels: Labels) -> None:
    """It is a Prolog file, so any part of it can be saved as vetoes."""
    for relation, facts, total, rules, is_chance in sections:
        shown = f"{len(rules):,} of " * (len(rules) < total) + counted(total, "rule")
        shown += "; none is better than chance" * is_chance
        print(f"% {quote(labels.relations.shown(relation))}: {counted(facts, 'fact')}, {shown}")
        for rule in rules:
            print(labels.text(rule.clause))
            note = rule.note and f"; {rule.note}"
            print(f"    % confidence {confidence(rule.confidence)}, support {rule.support:,}{note}")
            if rule.example:
                print(f"    % {wording.example(rule.example, labels)}")
        print()


def _print_json(sections: Iterable[Section], labels: Labels) -> None:
    for rule in (rule for section in sections for rule in section.rules):
        example = {"fact": rule.example[0], "because": rule.example[1:]} if rule.example else None
        record = {"relation": rule.relation, **rule.record, "example": example}
        if labels.table:
            record["label"] = labels.text(rule.clause)
        print(json.dumps(record, ensure_ascii=False))


def _print_table(sections: Iterable[Section], labels: Labels) -> None:
    table, extra, ids = TableWriter(sys.stdout), ["label"] * bool(labels.table), Labels({}, (), ())
    table.writerow(["relation", "rule", "confidence", "support", "example", *extra])
    for rule in (rule for section in sections for rule in section.rules):
        figures = f"{rule.confidence:.4f}", str(rule.support)
        texts = [wording.example(rule.example, ids), *(labels.text(rule.clause) for _ in extra)]
        table.writerow(map(as_text, [rule.relation, rule.text, *figures, *texts]))
