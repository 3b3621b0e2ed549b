import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from reasoner import InputError
from reasoner.kg.data.vocabulary import Vocabulary
from reasoner.kg.rules.clauses import from_clause, to_clause
from reasoner.kg.rules.rule import make_rule
from reasoner.logic import parse_clauses
from tests.reasoner.kg.oracle import bodies, fact_sets, groundings, with_constants

NAMES = Vocabulary(("a", "b", "c", "d"), ("p", "q", "r", "h"))


def rule(body):
    return from_clause(parse_clauses(f"h(X, Y) :- {body}.")[0], NAMES)


@given(fact_sets(), bodies(max_variables=5))
def test_the_minimal_form_predicts_the_same_pairs(facts, body):
    assert set(groundings(facts, make_rule(3, body).body)) == set(groundings(facts, body))


@given(bodies(max_variables=5))
def test_no_atom_of_a_minimal_body_can_go(body):
    minimal = make_rule(3, body).body
    for atom in minimal:
        # A body follows from the rest if it holds on the rest, read as facts.
        assert (0, 1) not in groundings(set(minimal) - {atom}, minimal, entities=5)


@given(bodies(max_variables=7), st.permutations(range(2, 7)))
def test_names_and_order_do_not_matter(body, inner):
    name = [0, 1, *inner]
    renamed = [(name[a], relation, name[b]) for a, relation, b in reversed(body)]
    assert make_rule(3, renamed) == make_rule(3, body)


@given(with_constants(bodies()))
def test_a_rule_survives_its_text(body):
    original = make_rule(0, body)
    assume(original)
    assert from_clause(parse_clauses(str(to_clause(original, NAMES)))[0], NAMES) == original


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("r(K, Y), q(K, M), p(X, M)", "p(X, A), q(B, A), r(B, Y)"),
        ("p(X, A), q(A, Y), p(X, B)", "p(X, A), q(A, Y)"),
        ("q(X, b), p(X, Y), q(X, A)", "q(X, b), p(X, Y)"),
        ("p(X, Y), q(A, b), r(Y, b)", "p(X, Y), q(_, b), r(Y, b)"),
        ("q(Y, Z), p(X, Y)", "p(X, Y), q(Y, _)"),
    ],
)
def test_canonical_text(body, expected):
    assert str(to_clause(rule(body), NAMES)) == f"h(X, Y) :- {expected}."


@pytest.mark.parametrize(
    ("body", "shape"),
    [
        ("p(Y, X)", "linear"),
        ("p(X, A), q(B, A), r(B, Y)", "linear"),
        ("p(X, A), q(A, Y), r(A, B)", "branching"),
        ("p(X, Y), q(X, Y)", "edge_cycle"),
        ("p(X, A), p(Y, A), q(X, B), q(Y, B)", "node_cycle"),
        ("p(X, Y), q(Y, X), r(X, A)", "hybrid"),
    ],
)
def test_shapes(body, shape):
    assert rule(body).shape == shape


@pytest.mark.parametrize("body", ["p(X, A), q(B, Y)", "h(X, Y), p(X, Y)", "s(X, Y)", "p(X, Y, Z)"])
def test_invalid_bodies_are_refused(body):
    with pytest.raises(InputError):
        rule(body)


@pytest.mark.parametrize(
    "text",
    [
        "h(X, Y) :- p(X, Y), q(A, b), r(b, c).",
        "h(X, Y) :- q(A, b), p(X, A1), p(A1, Y).",
        "h(X, a) :- p(X, c), q(A, b).",
    ],
)
def test_an_atom_that_is_not_connected_to_the_head_is_refused_by_name(text):
    with pytest.raises(InputError, match=r"^veto.pl:1: `q\(A, b\)` is not connected"):
        from_clause(parse_clauses(text)[0], NAMES, "veto.pl:1")
