"""What a curator wants changed in a run. All of it is checked before anything is fitted."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reasoner.errors import InputError
from reasoner.hooks import Hooks
from reasoner.kg import Dataset, RuleSet
from reasoner.kg.data.fact_table import Rows, as_triples
from reasoner.kg.data.vocabulary import Triple, Vocabulary
from reasoner.kg.files.labels import label_table
from reasoner.kg.files.triples import open_facts
from reasoner.kg.files.user_rules import placed_rules, rules_in
from reasoner.kg.fitting.settings import FitSettings
from reasoner.kg.mining.supply import is_about
from reasoner.kg.rules.clauses import from_clause, to_clause
from reasoner.kg.rules.containment import Vetoes
from reasoner.kg.rules.edits import Edits
from reasoner.kg.rules.rule import Rule
from reasoner.run.folder import digest
from reasoner.run.listing import LearnedRule

if TYPE_CHECKING:
    from reasoner.run.run import Run

Rules = str | Path | LearnedRule | Iterable[str | Path | LearnedRule]  # A `str` is their text.
Facts = str | Path | Rows  # A `str` is a file's name.

_GROWTH = 0.01  # of a relation's facts since its last fit, at which it is fitted again

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Edit:
    before: "Run"
    dataset: Dataset  # with the new facts
    edits: Edits
    new_vetoes: dict[Rule, str]  # with their places
    facts: dict[str, Any]  # how many were `added`, `known` or `held_out`, and the new `entities`
    unfitted: dict[str, int]  # by relation, the facts that are newer than its weights
    rulebook_size: int | None  # if the whole rulebook is to be selected again

    @cached_property
    def old_rules(self) -> RuleSet:
        """In the new ids, as `old_rulebook` is."""
        return self.before.rule_set.suited_to(self.dataset.vocabulary)

    @cached_property
    def old_rulebook(self) -> RuleSet | None:
        if not self.before.has_rulebook:
            return None
        return self.before.rulebook.rule_set.suited_to(self.dataset.vocabulary)

    @property
    def keeps_rulebook(self) -> bool:
        return self.before.has_rulebook and self.rulebook_size is None

    @cached_property
    def refitted(self) -> list[int]:
        return self.edits.refitted(self.old_rules, self.old_rulebook)

    @property
    def settings(self) -> FitSettings:
        if self.rulebook_size is None:
            return self.before.settings
        return replace(self.before.settings, rulebook_size=self.rulebook_size)

    @cached_property
    def config(self) -> dict[str, Any]:
        """The new `config.json`. With `edits`, no command of launch.grid takes it for its own."""
        old, folder, edits = self.before.config, self.before.folder, self.edits
        origin = folder.checksum_of_rules() if folder else old["data"]["edits"]
        data = {
            "checksum": self.dataset.checksum,
            "imported": digest(edits.added) or old["data"]["imported"],
            "edits": digest([origin, digest(edits.vetoes), digest(edits.added)]),
        }
        return {
            **old,
            "data": old["data"] | self.dataset.sizes | data,
            "settings": old["settings"] | {"rulebook_size": self.settings.rulebook_size},
            "given": sorted({*old["given"], "rulebook_size"}),
            "unfitted_facts": self.unfitted,
        }

    def refit(self, hooks: Hooks, workers: int | None) -> tuple[RuleSet, RuleSet]:
        """The new rules and the new rulebook."""
        from reasoner.kg.fitting.editing import refit  # Reading must not wait for the optimisers.

        kept = self.old_rulebook if self.keeps_rulebook else None
        workers = replace(self.before, workers=workers).options["workers"]
        return refit(self.dataset, self.old_rules, kept, self.edits, self.settings, hooks, workers)


def read_edit(
    run: "Run",
    veto: Rules,
    add: Rules,
    facts: Iterable[Facts],
    rulebook_size: int | None,
    labels: Iterable[str | Path],
    reading: Mapping[str, Any],
) -> Edit:
    """`labels` are files of them, which may name the new facts' entities too."""
    given, table = _read_facts(run.dataset.vocabulary, facts, labels, reading)
    dataset, new, held_out = _with_facts(run.dataset, given)
    names = (dataset := dataset.labelled(table)).vocabulary
    new_vetoes, added = read_own_rules(veto, names, vetoes=True), read_own_rules(add, names)
    if (given or new_vetoes or added) and run.config["settings"].get("method") == "paper":
        raise InputError("only a run of --method=full has weights to refit")
    vetoes = list(dict.fromkeys([*_renumbered(run, names), *new_vetoes]))
    _check_added(added, Vetoes(vetoes, names), dataset, run.heads)

    grown = Counter(relation for _, relation, _ in new)
    sizes = dict(zip(names.relations, dataset.graph.sizes, strict=True))
    unfitted = Counter(run.config.get("unfitted_facts", {})) + grown
    unfitted = Counter({r: n for r, n in unfitted.items() if r in (run.heads or sizes)})
    outgrown = [name for name, number in unfitted.items() if number >= _GROWTH * sizes[name]]
    counts = {
        "added": len(new),
        "known": len(given) - len(new),
        "held_out": held_out,
        "entities": [n for n in names.entities if n not in run.dataset.vocabulary.entity_ids],
    }
    # Any rule may test a new value, so all are then counted again.
    recounted = names.relations if grown.keys() & names.values.ids else grown
    edits = Edits(
        vetoes, list(added), *(set(map(names.relation, n)) for n in (recounted, outgrown))
    )
    left = {name: unfitted[name] for name in sorted(unfitted) if name not in outgrown}
    edit = Edit(run, dataset, edits, new_vetoes, counts, left, rulebook_size)
    _warn_of_idle_vetoes(edit)
    return edit


def _read_facts(
    old: Vocabulary,
    facts: Iterable[Facts],
    labels: Iterable[str | Path],
    reading: Mapping[str, Any],
) -> tuple[set[Triple], dict[str, str]]:
    """With ids in place of labels; and all labels.

    An unknown entity is new. An unknown relation would have no rule, and is likely a slip.
    """
    rows = [row for each in facts for row in _placed_facts(each, old, reading)]
    entities = {*old.entities, *(end for _, fact in rows for end in fact[::2])}
    table = {
        **old.display_names,
        **label_table(labels, entities, old.relation_ids | old.values.ids),
    }
    known = replace(old, display_names=table).labels
    entity, relation = known.entities.id_or_new, known.relations.id
    return {(entity(h, at), relation(r, at), entity(t, at)) for at, (h, r, t) in rows}, table


def _placed_facts(
    facts: Facts, names: Vocabulary, reading: Mapping[str, Any]
) -> list[tuple[str, Triple]]:
    if not isinstance(facts, str | Path):
        return [(f"fact {number}", fact) for number, fact in enumerate(as_triples(facts), 1)]
    table = open_facts(path := Path(facts).expanduser(), entities=names.entity_ids, **reading)
    if not (rows := [(table.place(number), fact) for number, fact in table]):
        raise InputError(f"{path}: holds no fact")
    return rows


def _with_facts(dataset: Dataset, facts: set[Triple]) -> tuple[Dataset, set[Triple], int]:
    """Also the facts that are new to it, and how many of those leave a held-out split."""
    names = dataset.vocabulary
    values = {fact for fact in facts if fact[1] in names.values.ids}
    new = facts and facts.difference(names.decode(dataset.usable), names.value_facts())
    if not new:
        return dataset, set(), 0
    valid, test = (set(names.decode(split)) - new for split in (dataset.valid, dataset.test))
    train = [*names.decode(dataset.train), *(new - values)]
    grown = dataset.with_facts(train, valid, test, [*names.value_facts(), *values])
    return grown, new, len(dataset.valid) + len(dataset.test) - len(valid) - len(test)


def read_own_rules(rules: Rules, names: Vocabulary, vetoes: bool = False) -> dict[Rule, str]:
    """With their places."""

    def read(each: str | Path | LearnedRule) -> Iterator[tuple[str, Rule]]:
        if isinstance(each, Path):
            return placed_rules(each, names, strict=True, vetoes=vetoes)
        return rules_in(str(each), "<rules>", names, strict=True, vetoes=vetoes)

    several = [rules] if isinstance(rules, str | Path | LearnedRule) else rules
    return {rule: place for each in several for place, rule in read(each)}


def _renumbered(run: "Run", names: Vocabulary) -> list[Rule]:
    """The run's vetoes. New facts change the ids."""
    return [from_clause(to_clause(rule, run.dataset.vocabulary), names) for rule in run.vetoes]


def _check_added(
    added: Mapping[Rule, str], vetoes: Vetoes, dataset: Dataset, heads: list[str] | None
) -> None:
    seen = dataset.shown.for_learning().graph
    for rule, place in added.items():
        if vetoes.ban(rule):
            raise InputError(f"{place}: a veto bans this rule")
        if heads and dataset.vocabulary.relations[rule.relation] not in heads:
            raise InputError(f"{place}: the run has rules only for {', '.join(heads)}")
        if not is_about(seen, rule):
            raise InputError(f"{place}: has a name that only test facts have")


def _warn_of_idle_vetoes(edit: Edit) -> None:
    for veto, place in edit.new_vetoes.items():
        alone = Vetoes([veto], edit.dataset.vocabulary)
        sets = [rules for rules in (edit.old_rules, edit.old_rulebook) if rules is not None]
        if not any(alone.ban(each.rule) for rules in sets for each in rules.of(veto.relation)):
            _log.warning("warning: %s: bans none of the run's rules, but stays in force", place)
