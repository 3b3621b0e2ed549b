"""Graphs and their rules as Prolog: for SWI-Prolog, for our prover, and from users."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from reasoner.errors import InputError
from reasoner.kg.anyburl import read_anyburl
from reasoner.kg.clauses import from_clause, to_clause
from reasoner.kg.dataset import Vocabulary
from reasoner.kg.rule import Rule
from reasoner.kg.rule_set import RuleSet
from reasoner.kg.traits import ANY, TraitRule
from reasoner.logic.parser import parse_source
from reasoner.logic.terms import DIFFERENT, EQUAL, Atom, Clause, Real, Var, variables
from reasoner.text import read_text

_PREAMBLE = """\
% fact(Head, Relation, Tail): a fact of the graph.
% predicts(Number, Confidence, Head, Relation, Tail): one step of a rule over those facts.
:- encoding(utf8).
:- dynamic fact/3, predicts/5.
"""

_log = logging.getLogger(__name__)


def fact_clauses(facts: np.ndarray, vocabulary: Vocabulary) -> list[Clause]:
    return [Clause(Atom(relation, (h, t))) for h, relation, t in vocabulary.decode(facts)]


def rule_clauses(rules: RuleSet, min_confidence: float = 0) -> dict[Clause, float]:
    """Rules with their held-out confidence. One that leaves a head variable free proves nothing."""
    return {
        to_clause(each.rule, rules.vocabulary): each.counts.held_out.confidence
        for each in rules
        if each.counts.held_out.confidence >= min_confidence
        and (isinstance(each.rule, Rule) or ANY not in (each.rule.constant, each.rule.label))
    }


def export_prolog(facts: np.ndarray, rules: RuleSet) -> Iterator[str]:
    """The lines of a program. Relations are arguments, so that none clashes with a built-in."""

    def fact(atom: Atom) -> Atom:
        return Atom("fact", (atom.args[0], atom.predicate, atom.args[1]))

    clauses = rule_clauses(rules)
    if left_out := len(rules) - len(clauses):
        _log.warning("left out %d of %d rules, which leave a variable free", left_out, len(rules))
    yield _PREAMBLE
    for number, ((head, body), confidence) in enumerate(clauses.items(), 1):
        prediction = Atom("predicts", (number, Real(round(confidence, 4)), *fact(head).args))
        yield str(Clause(prediction, tuple(map(fact, body))))
    yield from (str(Clause(fact(clause.head))) for clause in fact_clauses(facts, rules.vocabulary))


def read_rules(path: str | Path, vocabulary: Vocabulary) -> list[Rule | TraitRule]:
    """A user's own clauses; or AnyBURL's rules, if the file starts with a digit."""
    text = read_text(path := Path(path).expanduser())
    if text.lstrip()[:1].isdigit():
        return list(read_anyburl(path, vocabulary))
    source = parse_source(text, str(path), numerals_as_names=True)
    rules = []
    for index, clause in enumerate(source.clauses):
        place = source.tokens.place(source.starts[index]) if index in source.starts else str(path)
        if not variables([clause.head]):
            raise InputError(f"{place}: {clause} has no variable in its head, so it is no rule")
        if any(atom.predicate in (EQUAL, DIFFERENT) for atom in clause.body):
            raise InputError(f"{place}: a rule to weigh cannot use {EQUAL} or {DIFFERENT}")
        for variable in variables([clause.head, *clause.body]):
            check_not_a_name(variable, vocabulary, place)
        rules.append(from_clause(clause, vocabulary, place))
    if not rules:
        raise InputError(f"{path}: holds no rule")
    return rules


def check_not_a_name(variable: Var, vocabulary: Vocabulary, place: str) -> None:
    """Refuses `Paris` where the graph has an entity of that name. One letter is a variable."""
    if len(variable.name) > 1 and variable.name in vocabulary.entity_ids:
        raise InputError(
            f"{place}: {variable.name} is a variable here; write '{variable.name}' for the entity"
        )
