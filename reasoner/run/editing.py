"""What a curator wants changed in a run. All of it is checked before anything is fitted."""

import logging
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reasoner.errors import InputError
from reasoner.hooks import Hooks
from reasoner.kg import Dataset, Prediction, RuleSet, Suspect
from reasoner.kg.constraints.constraint import bans
from reasoner.kg.constraints.facts import Fact, as_fact
from reasoner.kg.data.fact_table import Rows, as_triples, read_fact_table
from reasoner.kg.data.values import as_date
from reasoner.kg.data.vocabulary import Triple, Vocabulary
from reasoner.kg.files.labels import label_table
from reasoner.kg.files.relational.cells_of_facts import origins_of
from reasoner.kg.files.relational.plan import End
from reasoner.kg.files.triples import open_facts
from reasoner.kg.files.user_rules import placed_rules, rules_in
from reasoner.kg.fitting.settings import FitSettings
from reasoner.kg.mining.supply import is_about
from reasoner.kg.rules.clauses import from_clause, to_clause
from reasoner.kg.rules.containment import Vetoes
from reasoner.kg.rules.edits import Edits
from reasoner.kg.rules.rule import Rule
from reasoner.logic.labels import Names
from reasoner.logic.terms import Clause
from reasoner.run.constraints import LearnedConstraint
from reasoner.run.decisions import ACCEPTED, ADDED, REJECTED, VETOED, Decisions, known_facts
from reasoner.run.folder import digest
from reasoner.run.listing import LearnedRule
from reasoner.tables import is_frame

if TYPE_CHECKING:
    from reasoner.run.run import Run

_Given = str | Path | LearnedRule | LearnedConstraint  # A `str` is the text of some.
Rules = _Given | Iterable[_Given]
Facts = str | Path | Rows  # A `str` is a file's name.

_VERDICTS = ("verdict", "decision", "change")  # titles of columns
_GROWTH = 0.01  # of a relation's facts since its last fit, at which it is fitted again

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Edit:
    before: "Run"
    dataset: Dataset  # with the new facts
    edits: Edits
    decisions: Decisions  # all that are in force
    new_vetoes: dict[Rule, str]  # with their places
    facts: dict[str, Any]  # how many were `added`, `removed` and so on, and the new `entities`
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
        decided = filter(None, [digest(self.decisions.records())])
        data = {
            "checksum": self.dataset.checksum,
            "imported": digest(edits.added) or old["data"]["imported"],
            "edits": digest([origin, digest(edits.vetoes), digest(edits.added), *decided]),
        }
        return {
            **old,
            "data": old["data"] | self.dataset.sizes | data,
            "settings": old["settings"] | {"rulebook_size": self.settings.rulebook_size},
            "given": sorted({*old["given"], "rulebook_size"}),
            "unfitted_facts": self.unfitted,
        }

    def refit(self, hooks: Hooks, workers: int | None) -> tuple[RuleSet, RuleSet]:
        """The new rules, with the old network, and the new rulebook."""
        from reasoner.kg.fitting.editing import refit  # Reading must not wait for the optimisers.

        kept = self.old_rulebook if self.keeps_rulebook else None
        workers = replace(self.before, workers=workers).options["workers"]
        plain = self.old_rules.with_network(None)
        rules, book = refit(self.dataset, plain, kept, self.edits, self.settings, hooks, workers)
        return rules.with_network(self.old_rules.network), book


def read_edit(
    run: "Run",
    veto: Rules,
    add: Rules,
    facts: Mapping[str, Iterable[Facts]],
    rulebook_size: int | None,
    labels: Iterable[str | Path],
    reading: Mapping[str, Any],
) -> Edit:
    """`facts` are by their verdict. `labels` are files of them, which may name new entities too."""
    given, table = read_verdicts(run.dataset, facts, labels, reading)
    decisions = run.decisions.on_facts(given.items(), run.dataset)
    dataset = decisions.applied_to(run.dataset).labelled(table)
    names, banned, own = dataset.vocabulary, dict[Clause, str](), dict[Clause, str]()
    new_vetoes, added = (
        read_own_rules(veto, names, True, banned),
        read_own_rules(add, names, False, own),
    )
    if (given or new_vetoes or added or banned or own) and not run.is_constrained:
        raise InputError("only a run of --method=full has weights to refit")
    _warn_of_idle_constraints(run, banned)
    decisions = decisions.on_constraints(dict.fromkeys(own, ADDED) | dict.fromkeys(banned, VETOED))
    vetoes = list(dict.fromkeys([*_renumbered(run, names), *new_vetoes]))
    _check_added(added, Vetoes(vetoes, names), dataset, run.heads)

    before, after = (set(known_facts(d).values() if given else ()) for d in (run.dataset, dataset))
    new, gone = after - before, before - after
    grown = Counter(relation for _, relation, _ in new | gone)
    sizes = dict(zip(names.relations, dataset.graph.sizes, strict=True))
    unfitted = Counter(run.config.get("unfitted_facts", {})) + grown
    unfitted = Counter({r: n for r, n in unfitted.items() if r in (run.heads or sizes)})
    outgrown = [name for name, number in unfitted.items() if number >= _GROWTH * sizes[name]]
    was = {as_fact(fact, names) for fact in gone}
    counts = {
        "added": len(new),
        "removed": len(gone),
        "known": sum(verdict != REJECTED and fact not in new for fact, verdict in given.items()),
        "barred": sum(v == REJECTED and as_fact(f, names) not in was for f, v in given.items()),
        "held_out": _held_out(run.dataset) - _held_out(dataset),
        "entities": [n for n in names.entities if n not in run.dataset.vocabulary.entity_ids],
    }
    # Any rule may test a new value, so all are then counted again.
    recounted = names.relations if grown.keys() & names.values.ids else grown
    edits = Edits(
        vetoes, list(added), *(set(map(names.relation, n)) for n in (recounted, outgrown))
    )
    left = {name: unfitted[name] for name in sorted(unfitted) if name not in outgrown}
    edit = Edit(run, dataset, edits, decisions, new_vetoes, counts, left, rulebook_size)
    _warn_of_idle_vetoes(edit)
    return edit


def read_verdicts(
    dataset: Dataset,
    facts: Mapping[str, Iterable[Facts]],
    labels: Iterable[str | Path],
    reading: Mapping[str, Any],
) -> tuple[dict[Triple, str], dict[str, str]]:
    """With ids in place of labels, and with their verdicts; and all labels.

    An unknown entity is new. An unknown relation would have no rule, and is likely a slip.
    """
    old, origins = dataset.vocabulary, origins_of(dataset)
    rows = [
        (place, fact, verdict)
        for verdict, several in facts.items()
        for each in several
        for place, fact in _placed_facts(each, old, reading, verdict)
    ]
    entities = {*old.entities, *(end for _, fact, _ in rows for end in fact[::2])}
    table = {
        **old.display_names,
        **label_table(labels, entities, old.relation_ids | old.values.ids),
    }
    known = replace(old, display_names=table).labels
    values = cache(lambda: {as_fact(fact, old) for fact in old.value_facts()})
    verdicts, by_meaning = dict[Triple, str](), dict[Fact, bool]()
    for place, (head, relation, tail), verdict in rows:
        # To reject a mistyped name would change nothing, and look as if it had.
        entity = known.entities.id if verdict == REJECTED else known.entities.id_or_new
        is_value = (relation := known.relations.id(relation, place)) in old.values.ids
        if origin := origins.get(relation):
            head = _as_id(head, origin.head, known.entities)
            tail = (
                _as_cell(tail, relation, old)
                if is_value
                else _as_id(tail, origin.tail, known.entities)
            )
        fact = entity(head, place), relation, tail if is_value else entity(tail, place)
        if is_value and isinstance(as_fact(fact, old)[2], str):
            is_date = old.values.attributes[old.values.ids[relation]].is_date
            raise InputError(f"{place}: {tail!r} is no {'ISO date' if is_date else 'number'}")
        if is_value and verdict == REJECTED and as_fact(fact, old) not in values():
            # A spreadsheet may have rounded it, and no value is proposed as missing.
            _log.warning(
                "warning: %s: %s has no %s of %s, so none is removed", place, head, relation, tail
            )
        if by_meaning.setdefault(as_fact(fact, old), verdict == REJECTED) != (verdict == REJECTED):
            raise InputError(f"{place}: this fact is both accepted and rejected")
        verdicts[fact] = verdict
    return verdicts, table


def _as_id(name: str, end: End, known: Names) -> str:
    """A name may be a cell's text, which an id has after its table or column."""
    own = f"{end.prefix}:{name}"
    if name in known or name.startswith(f"{end.prefix}:"):
        return name
    return own if own in known or known.id_or_new(name, "") not in known else name


def _as_cell(value: str, relation: str, names: Vocabulary) -> str:
    """A date as its column spells others, since a database may compare them as text."""
    like = names.values.spellings[names.values.rows(names.values.ids[relation]).start]
    if len(like) > len("2000-01-01") and as_date(like) is not None and as_date(value) is not None:
        return value[:10] + like[10] + (value[11:] or "00:00:00")
    return value


def _placed_facts(
    facts: Facts, names: Vocabulary, reading: Mapping[str, Any], verdict: str
) -> list[tuple[str, Triple]]:
    if isinstance(facts, str | Path):
        table = open_facts(Path(facts).expanduser(), entities=names.entity_ids, **reading)
    elif is_frame(facts):
        table = read_fact_table(facts)
    else:
        rows = as_triples(map(_spelled, facts))
        return [(f"fact {number}", fact) for number, fact in enumerate(rows, 1)]
    others = (t for at, t in enumerate(table.table.header or ()) if at not in table.columns[:3])
    if verdict != ADDED and (title := next((t for t in others if t.lower() in _VERDICTS), None)):
        raise InputError(
            f"{table.source}: its column {title!r} may say otherwise of some rows; delete it, or"
            " call it `correct` and fill it with yes and no"
        )
    if verdict == REJECTED and table.has_truths:
        return [(table.source, fact) for fact in table.negatives()]
    lines = table.affirmed() if verdict == ACCEPTED else table
    placed = [(table.place(number), fact) for number, fact in lines]
    if not (placed or is_frame(facts)):
        raise InputError(f"{table.source}: holds no fact")
    return placed


def _spelled(row: Any) -> Any:
    """A result stands for its fact, which may have a number for a tail."""
    fact: Any = row.fact if isinstance(row, Prediction | Suspect) else row
    is_value = isinstance(fact, tuple | list) and len(fact) == 3 and type(fact[2]) is float
    return (*fact[:2], repr(fact[2])) if is_value and math.isfinite(fact[2]) else fact


def _held_out(dataset: Dataset) -> int:
    return len(dataset.valid) + len(dataset.test)


def read_own_rules(
    rules: Rules,
    names: Vocabulary,
    vetoes: bool = False,
    constraints: dict[Clause, str] | None = None,
) -> dict[Rule, str]:
    """With their places. `constraints` takes any such clauses in the same way."""

    def read(each: _Given) -> Iterator[tuple[str, Rule]]:
        if isinstance(each, Path):
            return placed_rules(each, names, True, vetoes, constraints)
        return rules_in(str(each), "<rules>", names, True, vetoes, constraints)

    several = [rules] if isinstance(rules, _Given) else rules
    return {rule: place for each in several for place, rule in read(each)}


def _warn_of_idle_constraints(run: "Run", vetoed: Mapping[Clause, str]) -> None:
    for clause, place in vetoed.items():
        if not any(bans(clause, each.clause) for each in run.predictor.checker.constraints):
            _log.warning("warning: %s: is none of the run's constraints, but stays banned", place)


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
