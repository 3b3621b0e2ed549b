"""Graphs and their rules as Prolog, and back."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from reasoner.kg.data.values import shown
from reasoner.kg.data.vocabulary import Triple, Vocabulary
from reasoner.kg.rules.clauses import to_clause
from reasoner.kg.rules.rule_set import RuleSet
from reasoner.kg.rules.value_tests import as_term
from reasoner.logic.parser import parse_clauses
from reasoner.logic.terms import Atom, Builtin, Clause, Real, Text
from reasoner.runtime.text import read_text

_PREAMBLE = """\
% fact(Head, Relation, Tail): a fact of the graph.
% predicts(Number, Confidence, Head, Relation, Tail): one step of a rule over those facts.
:- encoding(utf8).
:- dynamic fact/3, predicts/5.
"""
_FOR_NAMES = {"<": "@<", "=<": "@=<", ">": "@>", ">=": "@>=", "=:=": "==", "=\\=": "\\=="}

_log = logging.getLogger(__name__)


def fact_clauses(facts: np.ndarray, vocabulary: Vocabulary) -> list[Clause]:
    return [Clause(Atom(relation, (h, t))) for h, relation, t in vocabulary.decode(facts)]


def value_clauses(vocabulary: Vocabulary) -> list[Clause]:
    """Each value has its plainest form, so that equal ones join and dates sort as names."""
    values, clauses = vocabulary.values, []
    for owner, kind, number in zip(
        values.owners, values.kinds, values.numbers.tolist(), strict=True
    ):
        name, is_date, _ = values.attributes[kind]
        ends = vocabulary.entities[owner], as_term(shown(number, is_date))
        clauses.append(Clause(Atom(name, ends)))
    return clauses


def rule_clauses(rules: RuleSet, min_confidence: float = 0) -> dict[Clause, float]:
    """Rules with their held-out confidence, if its lower bound reaches `min_confidence`.

    One that leaves a head variable free proves nothing.
    """
    return {
        to_clause(each.rule, rules.vocabulary): each.counts.held_out.confidence
        for each in rules
        if each.counts.held_out.least_confidence >= min_confidence
        and each.rule.length
        and each.rule.shape != "type"
    }


def export_prolog(facts: np.ndarray, rules: RuleSet) -> Iterator[str]:
    """The lines of a program. Relations are arguments, so that none clashes with a built-in."""

    def fact(atom: Atom) -> Atom:
        return Atom("fact", (atom.args[0], atom.predicate, atom.args[1]))

    def goals(body: tuple[Atom, ...]) -> Iterator[Atom]:
        """To other Prologs a date is a name, and names have an order of their own."""
        dates = {atom.args[1] for atom in body if atom.predicate in with_dates}
        for atom in body:
            if not isinstance(atom, Builtin):
                yield fact(atom)
            else:
                yield (
                    Builtin(_FOR_NAMES[atom.predicate], atom.args)
                    if atom.args[0] in dates
                    else atom
                )

    names, clauses = rules.vocabulary, rule_clauses(rules)
    with_dates = {attribute.name for attribute in names.values.attributes if attribute.is_date}
    if left_out := len(rules) - len(clauses):
        _log.warning("left out %d of %d rules, which leave a variable free", left_out, len(rules))
    yield _PREAMBLE
    for number, ((head, body), confidence) in enumerate(clauses.items(), 1):
        prediction = Atom("predicts", (number, Real(round(confidence, 4)), *fact(head).args))
        yield str(Clause(prediction, tuple(goals(body))))
    for clause in (*fact_clauses(facts, names), *value_clauses(names)):
        yield str(Clause(fact(clause.head)))


def from_export(clause: Clause) -> Clause:
    """The fact or the rule that a clause of `export_prolog` stands for. Any other stays."""

    def plain(atom: Atom) -> Atom:
        match atom:
            case ("fact" | "triple" | "rdf", (h, str(r), t)) | ("predicts", (_, _, h, str(r), t)):
                return Atom(r, (h, t))
        return atom

    return Clause(plain(clause.head), tuple(map(plain, clause.body)))


def read_prolog_facts(path: Path) -> list[Triple]:
    """Those with two names, and those of `fact/3`, `triple/3` and `rdf/3`."""
    facts, others = [], []
    for clause in parse_clauses(read_text(path), str(path), numerals_as_names=True):
        match from_export(clause):
            case ((relation, (str(head) | Text(head), str(tail) | Text(tail))), ()):
                facts.append((head, relation, tail))
            case _:
                others.append(clause)
    if others:
        _log.warning(
            "warning: %s: left out %d clauses that are no facts about two names, such as %s",
            *(path, len(others), others[0]),
        )
    return facts
