import pytest

from reasoner.prover import Program
from reasoner.prover.forward import derive
from tests.reasoner.prover.oracle import fixpoint, instances, random_program


@pytest.mark.parametrize(("open_facts", "differences"), [(True, False), (False, True)])
def test_forward_chaining_reaches_the_fixpoint(open_facts, differences):
    for seed in range(60):
        clauses, _ = random_program(seed, open_facts, differences)
        program = Program(clauses)
        given = set().union(*(instances(head) for head, body in clauses if not body))
        derived = [instances(program.atom(row)) for row in derive(program)]
        assert given.union(*derived) == fixpoint(clauses)


def test_one_prolific_rule_does_not_use_up_the_steps():
    facts = "".join(f"n({i}). " for i in range(100))
    program = Program.parse(facts + "big(X, Y, Z) :- n(X), n(Y), n(Z). small(X, _) :- n(X).")
    derived = [str(program.atom(row)) for row in derive(program, max_steps=50)]
    assert len(derived) < 50
    assert "small(0, _0)" in derived
