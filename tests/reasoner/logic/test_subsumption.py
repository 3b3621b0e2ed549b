from collections import Counter
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reasoner.logic import Atom, Clause, Var, parse_clauses
from reasoner.logic.subsumption import subsumes
from reasoner.prover import Program
from reasoner.prover.database.rows import covers

VARIABLES = [Var(name) for name in "XYZ"]
TERMS = [*VARIABLES, "a"]
atoms = st.builds(Atom, st.just("p"), st.tuples(*[st.sampled_from(TERMS)] * 2))
clauses = st.builds(Clause, atoms, st.lists(atoms, max_size=3).map(tuple))


def by_enumeration(general, specific):
    for values in product(TERMS, repeat=len(VARIABLES)):
        image = dict(zip(VARIABLES, values, strict=True))
        own = (general.head, *general.body)
        head, *body = (Atom(name, tuple(image.get(t, t) for t in args)) for name, args in own)
        if head == specific.head and Counter(body) <= Counter(specific.body):
            return True
    return False


@given(clauses, clauses)
def test_clauses_and_rows_match_as_enumeration_says(a, b):
    program = Program([])
    for general, specific in ((a, b), (b, a), (a._replace(body=b.body[1:]), b)):
        rows = (program.encode([each.head, *each.body])[0] for each in (general, specific))
        assert subsumes(general, specific) == covers(*rows) == by_enumeration(general, specific)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("p(X) :- q(X, Y), r(Y). p(a) :- q(a, b), q(a, c), r(c).", True),
        ("p(X, X). p(X, Y).", False),
        ("p(X). p(a, b).", False),
        ("p(X) :- q(X). q(a) :- p(a).", False),
        ("h(X, Y) :- s(X, A), s(B, A), s(B, Y). h(X, Y) :- s(X, Y).", False),
    ],
)
def test_a_head_maps_to_a_head_and_each_atom_to_its_own(text, expected):
    assert subsumes(*parse_clauses(text)) == expected
