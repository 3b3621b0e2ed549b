import re

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from reasoner.kg import load_dataset
from reasoner.kg.grounding.counting import FOLDS, UNSUPPORTED, count, count_all, is_affordable
from reasoner.kg.grounding.grounder import Budget, Grounder
from reasoner.kg.rules.clauses import from_clause
from reasoner.kg.rules.rule import Rule, make_rule
from reasoner.logic import parse_clauses
from tests.reasoner.kg.oracle import bodies, fact_sets, graph_of, groundings, with_constant_head

pytestmark = pytest.mark.usefixtures("any_size")

ZIGZAG = make_rule(0, [(0, 0, 2), (3, 0, 2), (3, 0, 1)])


@settings(max_examples=150)
@given(fact_sets(), bodies(max_variables=5) | with_constant_head())
def test_all_metrics_match_enumeration(facts, body):
    head = {(h, t) for h, relation, t in facts if relation == 0}
    assume(head)
    predicted = set(groundings(facts, body))
    support = len(predicted & head)
    with_subject = [pair for pair in predicted if pair[0] in {h for h, _ in head}]

    counts = count(Grounder(graph_of(facts)), Rule(0, body), Budget())

    assert counts.exact
    assert (counts.support, counts.body_size) == (support, len(predicted))
    assert counts.coverage == support / len(head)
    assert counts.confidence == (support / len(predicted) if predicted else 0)
    assert counts.pca_confidence == (support / len(with_subject) if with_subject else 0)


@given(fact_sets(), bodies(max_variables=4) | with_constant_head())
def test_held_out_support_matches_enumeration_without_each_fold(facts, body):
    graph = graph_of(facts)
    expected = 0
    for fold in range(FOLDS):
        hidden = {(h, t) for h, t in graph.pairs(0)[graph.folds(0, FOLDS) == fold].tolist()}
        expected += len(hidden & set(groundings(facts - {(h, 0, t) for h, t in hidden}, body)))
    assert count(Grounder(graph), Rule(0, body), Budget()).held_out_support == expected


@given(fact_sets(), bodies(max_variables=4) | with_constant_head())
def test_support_counted_singly_matches_enumeration_without_each_fact(facts, body):
    own, rule = [fact for fact in facts if fact[1] == 0], Rule(0, body)
    expected = sum((h, t) in groundings(facts - {(h, r, t)}, body) for h, r, t in own)
    counts = count_all(Grounder(graph_of(facts)), [rule], Budget(), singly=True)[rule]
    assert counts.held_out_support == expected


@given(fact_sets(), st.lists(bodies(3), max_size=12), st.sampled_from([3e7, 100]))
def test_rules_that_share_steps_have_the_counts_that_each_has_alone(facts, several, work):
    grounder, rules = Grounder(graph_of(facts)), [Rule(0, body) for body in several]
    alone = {rule: count(grounder, rule, Budget(work)) for rule in rules}
    assert list(count_all(grounder, rules, Budget(work)).items()) == list(alone.items())


def test_a_rule_that_proves_facts_from_themselves_earns_nothing():
    graph = graph_of({(i, 0, 50 + i % 7) for i in range(50)}, 60)
    counts = count(Grounder(graph), ZIGZAG, Budget())
    assert counts.quality == 1
    assert counts.held_out.quality == counts.held_out.confidence == 0
    assert count(Grounder(graph), ZIGZAG, Budget(), min_support=1) == UNSUPPORTED


def test_past_the_budget_counts_are_marked_estimates():
    rng = np.random.default_rng(0)
    facts = {(i, 1, i % 4) for i in range(3000)}
    facts |= {(i, 0, int(rng.integers(3000))) for i in range(2000)}
    graph, rule = graph_of(facts, 3000), make_rule(0, [(0, 1, 2), (1, 1, 2)])
    exact, estimate = (
        count(Grounder(graph), rule, Budget()),
        count(Grounder(graph), rule, Budget(work=2e5)),
    )
    assert exact.exact
    assert not estimate.exact
    assert exact.body_size == estimate.body_size == 3000 * 750
    assert estimate.support == pytest.approx(exact.support, rel=0.25)
    assert count(Grounder(graph), rule, Budget(work=10)) is None


def test_a_sample_is_drawn_from_the_subjects_that_the_body_can_start_from():
    facts = {(i, 0, i + 1) for i in range(5000)} | {(i, 1, i + 1) for i in range(20)}
    counts = count(Grounder(graph_of(facts, 5001)), Rule(0, ((0, 1, 1),)), Budget(), max_rows=32)
    assert counts[:6] == (20, 20, 20, 5000, 20, True)


def test_one_hub_makes_an_estimate_and_does_not_cost_the_rule():
    facts = {(i, relation, 100 + i) for i in range(50) for relation in (0, 1)}
    facts |= {(0, 1, 200 + i) for i in range(20_000)}
    counts = count(Grounder(graph_of(facts, 30_000)), Rule(0, ((0, 1, 1),)), Budget(memory=200_000))
    assert (counts.support, counts.body_size, counts.exact) == (50, 50, False)


def test_a_rule_that_is_costly_only_backwards_is_not_affordable():
    facts = {(i, 1, 0) for i in range(1, 20_000)} | {(1, 0, 0)}
    graph, rule = graph_of(facts, 20_000), Rule(0, ((0, 1, 1),))
    assert count(Grounder(graph), rule, Budget(memory=200_000), max_rows=100) is not None
    assert not is_affordable(Grounder(graph), rule, Budget(memory=200_000))
    assert is_affordable(Grounder(graph), rule, Budget())


def test_equal_predictions_have_equal_fingerprints():
    graph = graph_of({(0, 0, 1), (2, 0, 3), (0, 1, 1), (1, 2, 0), (2, 3, 3)}, 4, 4)
    a, b, c = (
        count(Grounder(graph), Rule(0, (edge,)), Budget()).fingerprint
        for edge in [(0, 1, 1), (1, 2, 0), (0, 3, 1)]
    )
    assert a == b != c


@pytest.mark.slow
def test_wn18rr_counts_match_an_independent_script(shared):
    dataset = load_dataset("wn18rr", shared / "datasets")
    lines = (shared / "rules/wn18rr-counts.anyburl").read_text().splitlines()
    assert len(lines) == 2000
    grounder = Grounder(dataset.graph)
    for line in lines:
        body_size, support, _, text = line.split("\t")
        (clause,) = parse_clauses(re.sub(r"(\w+)\(", r"'\1'(", text).replace("<=", ":-") + ".")
        counts = count(grounder, from_clause(clause, dataset.vocabulary), Budget(work=1e9))
        assert (counts.body_size, counts.support) == (int(body_size), int(support)), text
