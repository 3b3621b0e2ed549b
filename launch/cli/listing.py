"""Rules by relation, each with an example: as text, JSON lines or a table."""

import json
import sys
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from launch.cli.labels import Labels
from launch.cli.wording import as_text, confidence, counted, table_writer
from reasoner.kg import Dataset, RuleSet
from reasoner.kg.data.vocabulary import Triple
from reasoner.kg.grounding.grounder import Grounder
from reasoner.kg.prediction.examples import examples
from reasoner.kg.rules.chance import has_pattern
from reasoner.kg.rules.clauses import to_clause
from reasoner.kg.rules.rule_set import WeightedRule, best_first
from reasoner.logic.names import quote
from reasoner.logic.terms import Clause


class Entry(NamedTuple):
    rule: WeightedRule
    clause: Clause
    example: list[Triple]  # a fact, then those from which the rule predicts it; or none


class Section(NamedTuple):
    relation: str
    facts: int
    rules: int  # of which `entries` are the best
    entries: list[Entry]
    is_chance: bool  # whether it has rules, and none of them shows a pattern


def sections(
    dataset: Dataset, rules: RuleSet, relations: Iterable[str] | None, top_k: int | None
) -> Iterator[Section]:
    """By default of all relations that have a rule, from the largest down."""
    names, graph, grounder = dataset.vocabulary, dataset.shown.graph, Grounder(dataset.shown.graph)
    every = (r for r in (-graph.sizes).argsort(kind="stable").tolist() if rules.of(r))
    for relation in every if relations is None else map(names.relation, relations):
        best = sorted(rules.of(relation), key=best_first)[:top_k]
        supported = [each.rule for each in best if each.counts.held_out_support]
        found = examples(grounder, relation, supported)
        entries = [
            Entry(
                each, to_clause(each.rule, names), names.decode(np.array(found.get(each.rule, [])))
            )
            for each in best
        ]
        size, own = int(graph.sizes[relation]), rules.of(relation)
        is_chance = bool(own) and not has_pattern(own, graph)
        yield Section(names.relations[relation], size, len(own), entries, is_chance)


def print_text(found: Iterable[Section], labels: Labels) -> None:
    """It is a Prolog file, so any part of it can be saved as vetoes."""
    for relation, facts, rules, entries, is_chance in found:
        shown = f"{len(entries):,} of " * (len(entries) < rules) + counted(rules, "rule")
        shown += "; none is better than chance" * is_chance
        print(f"% {quote(labels.relations.shown(relation))}: {counted(facts, 'fact')}, {shown}")
        for each, clause, example in entries:
            counts = each.counts.held_out
            print(labels.text(clause))
            print(
                f"    % confidence {confidence(counts.confidence)}, support {counts.support:,}",
                end="",
            )
            print(f"; {effect(each)}" if effect(each) else "")
            if example:
                print(f"    % {example_text(example, labels)}")
        print()


def print_json(found: Iterable[Section], rules: RuleSet, labels: Labels) -> None:
    for section in found:
        for each, clause, example in section.entries:
            record = {"relation": section.relation, **rules.record(each)}
            record["example"] = {"fact": example[0], "because": example[1:]} if example else None
            if labels.table:
                record["label"] = labels.text(clause)
            sys.stdout.write(json.dumps(record, ensure_ascii=False) + "\n")


def print_table(found: Iterable[Section], labels: Labels) -> None:
    table, extra, ids = table_writer(), ["label"] * bool(labels.table), Labels({}, (), ())
    table.writerow(["relation", "rule", "confidence", "support", "example", *extra])
    for section in found:
        for each, clause, example in section.entries:
            counts = each.counts.held_out
            figures = f"{counts.confidence:.4f}", str(counts.support)
            texts = [example_text(example, ids), *(labels.text(clause) for _ in extra)]
            table.writerow(map(as_text, [section.relation, str(clause), *figures, *texts]))


def example_text(example: list[Triple], labels: Labels) -> str:
    return ", since ".join(labels.facts(facts) for facts in (example[:1], example[1:]) if facts)


def effect(each: WeightedRule) -> str:
    """What a reader would not guess from a rule's confidence."""
    weights = (*each.weights, *each.grounding_weights)
    if not any(weights):
        return "it has no weight"
    if max(weights) <= 0:
        return "it counts against a candidate"
    return "a type: it says what kind of entity fits" if each.rule.shape == "type" else ""
