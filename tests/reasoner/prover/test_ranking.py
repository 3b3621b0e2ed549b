"""The most confident proofs."""

import math
import random
import time
from unittest import mock

import pytest

from reasoner import InputError
from reasoner.logic import Atom, parse_clauses
from reasoner.logic.terms import variables
from reasoner.logic.unification import substitute
from reasoner.prover import Program, Prover, check_proof, ranking
from reasoner.prover.proof import product
from tests.reasoner.prover.oracle import fixpoint, instances, random_program, solutions


def weighted_fixpoint(clauses, confidences):
    facts = fixpoint(clauses)
    ways = [
        (substitute(c.head, s), confidences.get(c, 1), [substitute(goal, s) for goal in c.body])
        for c in clauses
        for s in solutions(c.body, facts, [c.head])
    ]
    best = dict.fromkeys(facts, 0)
    for _ in facts:
        for head, own, body in ways:
            best[head] = max(best[head], own * math.prod(best.get(goal, 1) for goal in body))
    return best


@pytest.mark.parametrize("open_facts", [False, True])
@pytest.mark.parametrize("seed", range(60))
def test_confidences_are_those_of_a_brute_force_fixpoint(seed, open_facts):
    clauses, queries = random_program(seed, open_facts, differences=not open_facts)
    rng = random.Random(seed)
    confidences = {c: rng.choice([1, 0.9, 0.5, rng.random()]) for c in clauses if c.body}
    best = weighted_fixpoint(clauses, confidences)
    declared = [(goal.predicate, len(goal.args)) for goals in queries for goal in goals]
    prover = Prover(Program(clauses, declared), confidences=confidences)
    for goals in [*queries, *([clause.head] for clause in confidences)]:
        names = variables(goals)
        expected = {
            tuple(map(s.get, names)): math.prod(best.get(substitute(g, s), 1) for g in goals)
            for s in solutions(goals, best)
        }
        with mock.patch.object(ranking, "_NODES_BEFORE_COUNTING", seed % 2 * 10**6 - 1):
            result = prover.prove(goals, top_k=1000)
        assert result.status == ("proved" if expected else "false")
        assert list(result.confidences) == pytest.approx(sorted(result.confidences, reverse=True))
        found = {}
        for answer, value, proofs in zip(
            result.answers, result.confidences, result.best_proofs, strict=True
        ):
            assert product(proofs, confidences) == pytest.approx(value)
            assert all(check_proof(proof, clauses) for proof in proofs)
            found = {a.args: value for a in instances(Atom("", tuple(answer.values())))} | found
        assert found == pytest.approx(expected)
        assert prover.prove(goals, top_k=2).confidences == result.confidences[:2]
        for every in (False, True) if expected else ():
            shown = prover.prove(goals, all_answers=every)
            assert product(shown.proofs, confidences) == pytest.approx(result.confidences[0])


def test_tests_and_negations_count_as_certain():
    text = "n(1). n(2). n(3). b(3). p(X) :- n(X), X > 1. p(X) :- (n(X), \\+ b(X) ; b(X), X < 0)."
    program = Program.parse(text)
    confidences = dict(zip(parse_clauses(text)[-2:], (0.5, 0.8), strict=True))
    prover = Prover(program, confidences=confidences)
    result = prover.prove("p(X)", top_k=5)
    found = dict(zip((a["X"] for a in result.answers), result.confidences, strict=True))
    assert found == {1: 0.8, 2: 0.8, 3: 0.5}
    with pytest.raises(InputError, match="division by zero"):
        prover.prove("p(X), Y is 1 / (X - 3)", top_k=5)


@pytest.mark.parametrize("options", [{"top_k": 10**9}, {"all_answers": True}])
def test_a_query_that_cannot_end_has_the_answers_so_far_at_its_limit(options, monkeypatch):
    monkeypatch.setattr(time, "monotonic", iter(range(10**9)).__next__)  # a second for each look
    prover = Prover(Program.parse("n(0). n(Y) :- n(X), Y is X + 1."), max_seconds=30)
    result = prover.prove("n(X)", **options)
    assert (result.status, result.cut_off) == ("limit", "the time limit was reached")
    assert {"X": 2} in result.answers
