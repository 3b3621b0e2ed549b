"""Reads what a curator wants changed in a run. All of it is checked before anything is written."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from launch.cli.flags import Flags
from launch.cli.labels import Labels, load_labels
from reasoner.errors import InputError
from reasoner.kg import Dataset
from reasoner.kg.data.vocabulary import Triple
from reasoner.kg.files.triples import open_facts
from reasoner.kg.files.user_rules import placed_rules
from reasoner.kg.mining.supply import is_about
from reasoner.kg.rules.containment import Vetoes
from reasoner.kg.rules.edits import Edits
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.rule_set import WeightedRule
from reasoner.kg.run import Run

_GROWTH = 0.01  # of a relation's facts since its last fit, at which it is fitted again

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    dataset: Dataset  # with the new facts
    labels: Labels
    edits: Edits
    new_vetoes: dict[Rule, str]  # with their places
    facts: dict[str, Any]  # how many were `added`, `known` or `held_out`, and the new `entities`
    unfitted: dict[str, int]  # by relation, the facts that are newer than its weights

    def warn_of_idle_vetoes(self, rules: Sequence[WeightedRule]) -> None:
        for veto, place in self.new_vetoes.items():
            alone = Vetoes([veto], self.dataset.vocabulary)
            if not any(alone.ban(each.rule) for each in rules):
                _log.warning("warning: %s: bans none of the run's rules, but stays in force", place)


def read_request(run: Run, flags: Flags) -> Request:
    old = run.dataset.vocabulary
    rows = [row for path in flags.facts or () for row in _rows(path, flags, old.entity_ids)]
    entities = old.entity_ids | {end: 0 for _, fact in rows for end in fact[::2]}
    table = load_labels(run.workdir, flags.labels, entities, old.relation_ids).table
    given = Labels(table, old.entity_ids, old.relation_ids)
    facts = {_with_ids(fact, given, place) for place, fact in rows}
    dataset, new, held_out = _with_facts(run.dataset, facts)
    names = dataset.vocabulary
    labels = Labels(table, names.entity_ids, names.relation_ids)

    def read(paths: list[str] | None, vetoes: bool = False) -> dict[Rule, str]:
        found = (
            placed_rules(path, names, labels.with_ids, strict=True, vetoes=vetoes)
            for path in paths or ()
        )
        return {rule: place for rules in found for place, rule in rules}

    new_vetoes, added = read(flags.veto, vetoes=True), read(flags["add"].value)
    vetoes = list(dict.fromkeys([*run.vetoes(names), *new_vetoes]))
    banning, seen = Vetoes(vetoes, names), dataset.shown.for_learning().graph
    for rule, place in added.items():
        if banning.ban(rule):
            raise InputError(f"{place}: a veto bans this rule")
        if run.heads and names.relations[rule.relation] not in run.heads:
            raise InputError(f"{place}: the run has rules only for {', '.join(run.heads)}")
        if not is_about(seen, rule):
            raise InputError(f"{place}: has a name that only test facts have")

    grown = Counter(relation for _, relation, _ in new)
    unfitted = Counter(run.config.get("unfitted_facts", {})) + grown
    sizes = dict(zip(names.relations, dataset.graph.sizes, strict=True))
    unfitted = Counter({r: n for r, n in unfitted.items() if r in (run.heads or sizes)})
    outgrown = [name for name, number in unfitted.items() if number >= _GROWTH * sizes[name]]
    counts = {
        "added": len(new),
        "known": len(facts) - len(new),
        "held_out": held_out,
        "entities": [name for name in names.entities if name not in old.entity_ids],
    }
    edits = Edits(vetoes, list(added), *({names.relation(r) for r in n} for n in (grown, outgrown)))
    left = {name: unfitted[name] for name in sorted(unfitted) if name not in outgrown}
    return Request(dataset, labels, edits, new_vetoes, counts, left)


def _rows(name: str, flags: Flags, entities: dict[str, int]) -> list[tuple[str, Triple]]:
    table = open_facts(path := Path(name).expanduser(), entities=entities, **flags.reading())
    rows = [(table.place(number), fact) for number, fact in table]
    if not rows:
        raise InputError(f"{path}: holds no fact")
    return rows


def _with_ids(fact: Triple, labels: Labels, place: str) -> Triple:
    """An unknown entity is new. An unknown relation would have no rule, and is likely a slip."""
    head, tail = (labels.entities.id_or_new(end, place) for end in fact[::2])
    return head, labels.relations.id(fact[1], place), tail


def _with_facts(dataset: Dataset, facts: set[Triple]) -> tuple[Dataset, set[Triple], int]:
    """Also the facts that are new to it, and how many of those leave a held-out split."""
    decode = dataset.vocabulary.decode
    if not facts or not (new := facts.difference(decode(dataset.usable))):
        return dataset, set(), 0
    valid, test = (set(decode(split)) - new for split in (dataset.valid, dataset.test))
    grown = Dataset.from_triples([*decode(dataset.train), *new], valid, test)
    held_out = len(dataset.valid) + len(dataset.test) - len(valid) - len(test)
    return replace(grown, one_source=dataset.one_source), new, held_out
