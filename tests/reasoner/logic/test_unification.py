from itertools import product

from hypothesis import given
from hypothesis import strategies as st

from reasoner.logic import Atom, Clause, Var
from reasoner.logic.subsumption import subsumes
from reasoner.logic.unification import substitute, unify
from reasoner.prover import Program
from reasoner.prover.database.rows import applied, unifier

VARIABLES = [Var(name) for name in "XYZ"]
CONSTANTS = ["a", "b", 1]
terms = st.sampled_from(VARIABLES + CONSTANTS)
atoms = st.builds(Atom, st.just("p"), st.tuples(terms, terms, terms))


@given(atoms, atoms)
def test_the_unifier_exists_when_it_should_and_is_most_general(a, b):
    assignments = (dict(zip(VARIABLES, v, strict=True)) for v in product(CONSTANTS, repeat=3))
    shared = {substitute(a, s) for s in assignments if substitute(a, s) == substitute(b, s)}
    bindings = unify(a, b)
    assert (bindings is not None) == bool(shared) == (unify(b, a) is not None)
    if bindings is not None:
        result = substitute(a, bindings)
        assert result == substitute(b, bindings) == substitute(result, bindings)
        assert all(subsumes(Clause(result), Clause(atom)) for atom in shared)


@given(atoms, atoms)
def test_the_provers_unifier_agrees(a, b):
    program = Program([])
    rows, _ = program.encode([a, b])
    fast, slow = unifier(*rows), unify(a, b)
    assert (fast is None) == (slow is None)
    if slow is not None:
        found, expected = program.atom(applied(rows[0], fast)), substitute(a, slow)
        assert subsumes(Clause(found), Clause(expected))
        assert subsumes(Clause(expected), Clause(found))


def test_predicates_and_arities_must_agree():
    x = VARIABLES[0]
    assert unify(Atom("p", (x,)), Atom("q", (x,))) is None
    assert unify(Atom("p", (x,)), Atom("p", (x, x))) is None
