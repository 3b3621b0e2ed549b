"""Carries a run's vetoes and decisions over to a new run, whose source may have changed."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

from reasoner.errors import InputError
from reasoner.kg import Dataset
from reasoner.kg.constraints.facts import as_fact
from reasoner.kg.constraints.own import checked
from reasoner.kg.data.vocabulary import Triple
from reasoner.kg.rules.clauses import from_clause, to_clause
from reasoner.kg.rules.rule import Rule
from reasoner.run.decisions import ADDED, REJECTED, Decision, Decisions, known_facts
from reasoner.run.draft import Draft
from reasoner.run.run import Run
from reasoner.runtime.wording import counted

_log = logging.getLogger(__name__)


class Carried(NamedTuple):
    dataset: Dataset  # with the decisions applied
    vetoes: Sequence[Rule] = ()
    decisions: Decisions = Decisions()


def carried_over(old: Run, dataset: Dataset) -> Carried:
    """What names something that the new graph lacks is left out, with a warning."""
    if old.folder and (pending := Draft(old).pending):
        number = counted(len(pending), "decision")
        _log.warning("warning: left out %s of the review page; apply them there first", number)
    outdated = _outdated(old, dataset)
    left_out: list[object] = [*sorted(outdated)]
    verdicts = (each[:2] for each in old.decisions.facts if each.fact not in outdated)
    decisions = Decisions().on_facts(verdicts, dataset)
    dataset = decisions.applied_to(dataset)
    names, vetoes, constraints = dataset.vocabulary, [], {}
    for clause in (to_clause(rule, old.dataset.vocabulary) for rule in old.vetoes):
        try:
            vetoes.append(from_clause(clause, names))
        except InputError:
            left_out.append(clause)
    for clause, verdict in old.decisions.constraints.items():
        try:
            constraints[checked(clause, names, "") if verdict == ADDED else clause] = verdict
        except InputError:
            left_out.append(clause)
    if left_out:
        number = counted(len(left_out), "decision")
        _log.warning("warning: left out %s on what is gone, such as %s", number, left_out[0])
    return Carried(dataset, vetoes, decisions.on_constraints(constraints))


def _outdated(old: Run, dataset: Dataset) -> set[Triple]:
    """The decided facts that lost their relation, or would bring back what the source dropped."""
    if not old.decisions.facts:
        return set()
    names, known = dataset.vocabulary, known_facts(dataset)
    source = set(known_facts(old.dataset).values()).difference(old.decisions.added)
    source.update(old.decisions.removed)
    gone = {name for fact in source for name in _entities(fact, old.dataset)}
    gone.difference_update(names.entities)

    def is_outdated(each: Decision) -> bool:
        if each.fact[1] not in names.labels.relations:
            return True
        if each.verdict == REJECTED or as_fact(each.fact, names) in known:
            return False
        return each.in_source or not gone.isdisjoint(_entities(each.fact, dataset))

    return {each.fact for each in old.decisions.facts if is_outdated(each)}


def _entities(fact: Triple, dataset: Dataset) -> Sequence[str]:
    return fact[:1] if fact[1] in dataset.vocabulary.values.ids else fact[::2]
