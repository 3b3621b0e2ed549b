"""Carries a run's vetoes and decisions over to a new run, whose source may have changed."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

from reasoner.errors import InputError
from reasoner.kg import Dataset
from reasoner.kg.constraints.own import checked
from reasoner.kg.rules.clauses import from_clause, to_clause
from reasoner.kg.rules.rule import Rule
from reasoner.run.decisions import ADDED, Decisions
from reasoner.run.run import Run
from reasoner.runtime.wording import counted

_log = logging.getLogger(__name__)


class Carried(NamedTuple):
    dataset: Dataset  # with the decisions applied
    vetoes: Sequence[Rule] = ()
    decisions: Decisions = Decisions()


def carried_over(old: Run, dataset: Dataset) -> Carried:
    """What names something that the new graph lacks is left out, with a warning."""
    relations, left_out = dataset.vocabulary.labels.relations, list[object]()
    verdicts = [(each.fact, each.verdict) for each in old.decisions.facts]
    left_out += [fact for fact, _ in verdicts if fact[1] not in relations]
    decisions = Decisions().on_facts((v for v in verdicts if v[0][1] in relations), dataset)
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
        _log.warning("warning: left out %s on names that are gone, such as %s", number, left_out[0])
    return Carried(dataset, vetoes, decisions.on_constraints(constraints))
