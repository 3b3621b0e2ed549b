"""A run's facts and learned rules as a program."""

import logging
import math
from collections.abc import Container, Iterable, Sequence
from itertools import islice

import numpy as np

from reasoner.kg.constraints.constraint import is_constraint
from reasoner.kg.data.vocabulary import Vocabulary
from reasoner.kg.files.prolog import fact_clauses, rule_clauses, value_clauses
from reasoner.kg.rules.rule_set import RuleSet
from reasoner.logic.facts.table import Facts
from reasoner.logic.goals import Signature, called
from reasoner.logic.parser import Source
from reasoner.logic.terms import Atom, Clause, Term, format_term, mapped
from reasoner.prover.program import Program
from reasoner.runtime.suggestions import did_you_mean

_STRANGERS_SHOWN = 5

_log = logging.getLogger(__name__)


def run_program(
    rules: RuleSet,
    facts: np.ndarray,
    min_confidence: float,
    own: Sequence[Source],
    tables: Sequence[Facts] = (),
    queries: Sequence[Sequence[Atom]] = (),
) -> tuple[Program, dict[Clause, float]]:
    """Facts, a user's programs and the confident rules; and the rules that are only learned.

    `own` has its numerals as names.
    """
    learned, names = _confident(rules, min_confidence), rules.vocabulary
    for source in own:
        for clause in source.clauses:  # What a user states is certain, even if it was learned.
            learned.pop(clause, None)
    # A constraint is about the facts as they are, and a rule would hide or invent exceptions.
    bodies = (clause.body for source in own for clause in source.clauses if is_constraint(clause))
    judged = {name for body in bodies for name, _ in called(body, ())}
    learned = {c: sure for c, sure in learned.items() if c.head.predicate not in judged}
    values = (Clause(mapped(head, _as_name)) for head, _ in value_clauses(names))
    given = [*fact_clauses(facts, names), *values, *learned]
    declared = [(name, 2) for name in (*names.relations, *names.values.ids)]
    program = Program.link(own, given, declared, tables=tables, numerals=True, queries=queries)
    program.number_places = {
        (program.symbols[table.signature], at)
        for table in program.tables
        for at, column in enumerate(table.columns, 1)
        if str not in column.kinds and set(column.terms()).difference(names.entity_ids, [None])
    }
    numeric = (each.name for each in names.values.attributes if not each.is_date)
    program.number_places |= {(program.symbols[name, 2], 2) for name in numeric}
    _warn_of_strangers(own, tables, names)
    return program, learned


def _as_name(term: Term) -> str:
    """Over a graph, a number is the name that spells it."""
    return term if isinstance(term, str) else format_term(term)


def _warn_of_strangers(own: Sequence[Source], tables: Sequence[Facts], names: Vocabulary) -> None:
    """A rule that asks the graph for a mistyped name finds nothing, which looks like clean data."""
    asked = {
        term: source.tokens.place(start)
        for source in own
        for index, start in source.starts.items()
        for predicate, args in called(source.clauses[index].body, ())
        if predicate in names.relation_ids and len(args) == 2
        for term in args
        if isinstance(term, str) and term not in names.entity_ids
    }
    stated = {term for source in own for head, _ in source.clauses for term in head.args}
    columns = [column.cells for table in tables for column in table.columns]
    strangers = (n for n in asked if n not in stated and not any(n in c for c in columns))
    for name in islice(strangers, _STRANGERS_SHOWN):
        hint = did_you_mean(name, names.entities)
        _log.warning("%s: warning: the graph has no entity %r%s", asked[name], name, hint)


def _confident(rules: RuleSet, min_confidence: float) -> dict[Clause, float]:
    """On an incomplete graph even a true rule falls short of 1, so the default may leave none."""
    joining = (each.counts.held_out for each in rules if not each.rule.is_unary)
    best = max(joining, key=lambda counts: counts.least_confidence, default=None)
    if best and best.least_confidence < min_confidence:
        _log.warning(
            "warning: no rule that joins X and Y reaches --min_confidence=%g; the best is right in"
            " %d of %d cases, which shows a confidence of at least %.3f",
            *(min_confidence, best.support, best.body_size),
            math.floor(1000 * best.least_confidence) / 1000,  # As a flag, it admits that rule.
        )
    return rule_clauses(rules, min_confidence)


def affected(program: Program, learned: Container[Clause]) -> set[Signature]:
    """The predicates whose answers may depend on learned rules."""
    numbers = (number for predicate in program.rules for number in program.rules_of(predicate))
    rules = {clause for clause in map(program.clause, numbers) if clause}
    found = {(rule.head.predicate, len(rule.head.args)) for rule in rules if rule in learned}
    own = {rule for rule in rules if rule not in learned}
    while users := [rule for rule in own if calls_any(program, rule.body, found)]:
        found.update((rule.head.predicate, len(rule.head.args)) for rule in users)
        own.difference_update(users)
    return found


def calls_any(program: Program, goals: Iterable[Atom], predicates: Container[Signature]) -> bool:
    return any((name, len(args)) in predicates for name, args in called(goals, program.overridden))
