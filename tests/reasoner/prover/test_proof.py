import pytest

from reasoner.logic import parse_clauses, parse_query
from reasoner.prover import Program, Proof, Prover, check_proof

RULE, FACT, OTHER = CLAUSES = parse_clauses("p(X) :- q(X), q(X). q(a). q(b).")


def step(text, clause, *premises):
    return Proof(parse_query(f"any(X), {text}")[1], clause, premises)


A, B = step("q(a)", FACT), step("q(b)", OTHER)


@pytest.mark.parametrize(
    "wrong",
    [
        step("p(b)", RULE, A, A),
        step("p(X)", RULE, A, A),
        step("p(a)", RULE, A, B),
        step("p(a)", RULE, A),
        step("p(a)", RULE, A, step("q(a)", OTHER)),
        step("q(c)", *parse_clauses("q(c).")),
        step("q(c)", None),
        step("a = b", None),
        step("a \\= a", None),
        step("X \\= a", None),
    ],
)
def test_the_checker_refuses_wrong_proofs(wrong):
    assert check_proof(step("p(a)", RULE, A, A), CLAUSES)
    assert not check_proof(wrong, CLAUSES)


def test_a_shared_part_is_printed_once():
    (proof,) = Prover(Program.parse("p :- q, q. q :- r(_). r('A').")).prove("p").proofs
    assert str(proof).splitlines() == [
        "p  % by p :- q, q.",
        "  q  % by q :- r(_).",
        "    r('A')  % fact",
        "  q  % as above",
    ]
