"""Graphs and their rules as Prolog: for SWI-Prolog, and for our prover."""

import logging
from collections.abc import Iterator

import numpy as np

from reasoner.kg.data.vocabulary import Vocabulary
from reasoner.kg.rules.clauses import to_clause
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.rule_set import RuleSet
from reasoner.kg.rules.trait_rule import ANY
from reasoner.logic.terms import Atom, Clause, Real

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
