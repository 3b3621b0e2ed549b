import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from reasoner import InputError
from reasoner.kg.data.vocabulary import Vocabulary
from reasoner.kg.grounding.types import Types, count_unary
from reasoner.kg.rules.clauses import from_clause, to_clause
from reasoner.kg.rules.counts import Counts
from reasoner.kg.rules.unary import row_of, unary_rule
from reasoner.logic import parse_clauses
from tests.reasoner.kg.oracle import fact_sets, graph_of, groundings, unary_rules

pytestmark = pytest.mark.usefixtures("any_size")

NAMES = Vocabulary(("a", "X", "1", "_"), ("p", "q", "r"))


@given(fact_sets(), st.lists(unary_rules(), min_size=1, max_size=5))
def test_counts_match_enumeration(facts, rules):
    head = {(h, t) for h, relation, t in facts if relation == 0}
    assume(head)
    graph = graph_of(facts)
    counted = count_unary(graph, Types(graph), rules)
    for rule in rules:
        free = 1 - row_of(rule).variable
        body = {
            pair
            for pair in groundings(facts, rule.body)
            if (free in rule.constants or pair[free] in {known[free] for known in head})
        }
        pca_body = [pair for pair in body if pair[0] in {h for h, _ in head}]
        held_out = [(h, t) for h, t in head if groundings(facts - {(h, 0, t)}, rule.body)[h, t]]
        expected = Counts(len(body & head), len(body), len(pca_body), len(head), len(held_out))
        assert counted[rule] == expected


@given(unary_rules())
def test_a_rule_reads_back_from_its_text(rule):
    (clause,) = parse_clauses(str(to_clause(rule, NAMES)))
    assert from_clause(clause, NAMES) == rule == unary_rule(0, *row_of(rule))
    assert rule.is_unary


@pytest.mark.parametrize(
    "text",
    [
        "p(X, a) :- p(X, a).",
        "p(X, a) :- q(a, A), r(A, B).",
        "p(X, a) :- p(X, a), q(X, _).",
        "p(X, X) :- q(X, _).",
        "p(X, Y) :- q(A, B).",
        "p(X, Y).",
        "p(X, b) :- q(X, a).",
    ],
)
def test_other_clauses_are_refused(text):
    with pytest.raises(InputError, match=r"^here: "):
        from_clause(parse_clauses(text)[0], NAMES, "here")


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("p(X, a) :- q(X, Y), r(Y, a).", "p(X, a) :- q(X, A), r(A, a)."),
        ("p(a, Z) :- q(Z, W), r(W, V).", "p(a, Y) :- q(Y, A), r(A, _)."),
        ("p(X, a) :- q(X, X).", "p(X, a) :- q(X, X)."),
        ("p(X, a) :- q(X, A), q(X, B).", "p(X, a) :- q(X, _)."),
    ],
)
def test_a_rule_with_a_constant_head_may_have_any_body(text, same):
    rule = from_clause(parse_clauses(text)[0], NAMES)
    assert (rule.shape, str(to_clause(rule, NAMES))) == ("constant", same)
    assert from_clause(parse_clauses(same)[0], NAMES) == rule
