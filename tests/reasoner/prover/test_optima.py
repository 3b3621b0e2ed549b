"""Tables that keep the least or the greatest value."""

import random
from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse.csgraph import dijkstra

from reasoner import InputError
from reasoner.logic import parse_clauses
from reasoner.prover import Program, Prover, check_proof
from tests.reasoner.prover.test_builtins import proved
from tests.reasoner.prover.test_language import answers, needs_swipl, swipl

RULES = """
:- table left(_, _, min), right(_, _, min), both(_, _, min), widest(max, _, _), label(_, min).
:- table via(_, _, min), last(_, max), dag(_, _, max).
left(X, Y, D) :- e(X, Y, D). left(X, Y, D) :- left(X, Z, E), e(Z, Y, F), D is E + F.
right(X, Y, D) :- e(X, Y, D). right(X, Y, D) :- e(X, Z, E), right(Z, Y, F), D is E + F.
both(X, Y, D) :- e(X, Y, D). both(X, Y, D) :- both(X, Z, E), both(Z, Y, F), D is E + F.
widest(W, X, Y) :- e(X, Y, W). widest(W, X, Y) :- widest(V, X, Z), e(Z, Y, U), W is min(U, V).
label(X, X) :- e(X, _, _). label(X, L) :- (e(X, Y, _) ; e(Y, X, _)), label(Y, L).
via(X, Y, D) :- e(X, Y, D) ; step(X, Y, D). step(X, Y, D) :- via(X, Z, E), e(Z, Y, F), D is E + F.
dag(X, Y, D) :- e(X, Y, D), X @< Y. dag(X, Y, D) :- dag(X, Z, E), e(Z, Y, F), Z @< Y, D is E + F.
last(X, D) :- left(X, _, D). last(a, 3). last(z, 1). last(z, 2.0). last(z, 2).
far(X, Y) :- left(X, Y, D), D > 6. lone(X) :- e(X, _, _), \\+ (left(X, X, D), D < 9).
sum(X, S) :- e(X, _, _), aggregate_all(sum(D), left(X, _, D), S). same(X, D) :- left(X, X, D).
"""
GOALS = [f"{name}(X, Y, Z)" for name in ("left", "right", "both", "widest", "via", "dag")]
GOALS += [f"{name}(X, Y)" for name in ("label", "last", "far", "sum", "same")] + ["lone(X)"]
ROADS = """:- table dist(_, _, min). road(a, b, 4). road(b, c, 1). road(a, c, 9). road(c, a, 2).
dist(X, Y, D) :- road(X, Y, D). dist(X, Y, D) :- dist(X, Z, E), road(Z, Y, F), D is E + F.
far(Y) :- dist(a, Y, D), D > 6."""


@needs_swipl
@pytest.mark.parametrize("seed", range(8))
def test_the_answers_are_swi_prologs(tmp_path, seed):
    rng = random.Random(seed)
    edges = {(*rng.choices("abcdef", k=2), rng.randrange(8)) for _ in range(10)}
    text = RULES + "".join(f"e({a}, {b}, {weight}).\n" for a, b, weight in sorted(edges))
    listing = ", ".join(f"forall({goal}, (writeq({goal}), write('.\\n')))" for goal in GOALS)
    expected = {
        clause.head for clause in parse_clauses(swipl(tmp_path, f"{text}main :- {listing}."))
    }
    program = Program.parse(str(Program.parse(text)))
    for prover in (Prover(program), Prover(program, "standard")):
        for goal in rng.sample(GOALS, len(GOALS)):
            rows = {args for name, args in expected if goal.startswith(f"{name}(")}
            for query, wanted in [
                (goal.replace("Y", "b"), {r[:1] + r[2:] for r in rows if r[1:2] in [(), ("b",)]}),
                (goal.replace("Z", "5"), {r[:2] for r in rows if r[2:] in [(), (5,)]}),
                (goal, rows),
            ]:
                result = prover.prove(query, all_answers=True)
                assert {tuple(answer.values()) for answer in result.answers} == wanted, query
                assert all(check_proof(proof, program) for proof in result.proofs)


def test_shortest_paths_on_a_dense_graph_with_cycles():
    weights = np.random.default_rng(0).integers(1, 1000, (60, 60))
    edges = [(a, b, int(weight)) for (a, b), weight in np.ndenumerate(weights)]
    text = ":- table d(_, min). d(0, 0). d(Y, D) :- d(X, E), e(X, Y, F), D is E + F."
    expected = set(enumerate(dijkstra(weights, indices=0).astype(int).tolist()))
    assert answers(text, "d(X, D)", facts={"e": edges}) == expected


def test_a_value_that_is_not_the_best_is_no_answer_and_has_no_proof():
    assert proved(ROADS, "far(Y)") == {("a",)}
    assert proved(ROADS, "dist(a, c, 9)") == set()
    program, plain = Program.parse(ROADS), Prover(Program.parse(ROADS.partition(". ")[2]))
    for query in ("dist(a, c, 9)", "dist(a, c, D), far(c)"):
        (*_, proof) = plain.prove(query).proofs
        assert check_proof(proof, plain.program)
        assert not check_proof(proof, program)
    (proof,) = Prover(program).prove("dist(a, c, D)").proofs
    assert not check_proof(replace(proof, premises=proof.premises[::-1]), program)


def test_why_not_gives_the_best_value():
    prover = Prover(Program.parse(ROADS))
    assert [miss.value for miss in prover.why_not("dist(a, c, 9)")] == [5]
    assert [str(miss.failed) for miss in prover.why_not("far(c)")] == ["5 > 6"]
    assert str(prover.why_not("dist(a, z, D)")[0].failed).startswith("road(")


def test_a_rule_on_the_cycle_may_ask_for_a_value():
    text = ":- table p(_, min). p(a, 1). p(b, 5). p(b, 2) :- p(a, 1). p(c, 0) :- p(a, 7)."
    assert proved(text, "p(X, N)") == {("a", 1), ("b", 2)}


def test_a_negative_cycle_ends_at_a_limit_and_an_error_has_its_place():
    text = ":- table p(min). p(0). p(N) :- p(M), N is M - 1.\n"
    text += ":- table q(max). q(a). q(N) :- q(M), N is -M."
    prover = Prover(Program.parse(text, "kb.pl"), max_nodes=1000)
    assert (prover.prove("p(N)").status, prover.prove("p(N)").answers) == ("limit", [])
    with pytest.raises(InputError, match=r"kb.pl:2:\d+: a is not a number"):
        prover.prove("q(N)")
