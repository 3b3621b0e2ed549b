from unittest import mock

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from reasoner.errors import InputError
from reasoner.kg import Dataset, RuleSet, evaluate
from reasoner.kg.grounding.grounder import Budget, Grounder
from reasoner.kg.prediction import scoring
from reasoner.kg.prediction.predictor import Predictor
from reasoner.kg.prediction.probability.calibrating import calibrate
from reasoner.kg.prediction.scoring import Scorer, rank
from reasoner.kg.rules.clauses import from_clause
from reasoner.kg.rules.counts import Counts
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.rule_set import WeightedRule
from reasoner.kg.rules.weighting import Weight, Weighting
from reasoner.logic.parser import parse_clauses
from tests.reasoner.kg.oracle import ENTITIES, bodies, fact_sets, graph_of, groundings


@given(
    fact_sets(), fact_sets(), st.lists(bodies(4), max_size=4, unique=True), st.sampled_from([0, 1])
)
@pytest.mark.usefixtures("any_size")
def test_ranks_match_algorithm_one_by_enumeration(train, test, rule_bodies, inverse):
    def asked(pair):
        return pair[::-1] if inverse else pair

    queries = [asked((h, t)) for h, relation, t in sorted(test - train) if relation == 0]
    assume(queries)
    weights = [1.0, 2.0, 1.0, 0.5][: len(rule_bodies)]
    scores = np.zeros((ENTITIES, ENTITIES))
    for body, weight in zip(rule_bodies, weights, strict=True):
        for pair in groundings(train, body):
            scores[asked(pair)] += weight
    if not any((e, 0, e) in train for e in range(ENTITIES)):
        np.fill_diagonal(scores, -1)
    known = {asked((h, t)) for h, relation, t in train | test if relation == 0}
    expected = []
    for given_entity, answer in queries:
        others = scores[given_entity, [(given_entity, e) not in known for e in range(ENTITIES)]]
        own = scores[given_entity, answer]
        expected.append([1 + (others > own).sum(), 1 + (others >= own).sum()])

    weighting = Weighting(
        {Rule(0, b): Weight(w) for b, w in zip(rule_bodies, weights, strict=True)}
    )
    scorer = Scorer(Grounder(graph_of(train)), inverse, [weighting])
    with mock.patch.object(scoring, "_CELL_BYTES", Budget.memory // (3 * ENTITIES)):
        ranks = rank(scorer, graph_of(train | test), np.array(queries))
    assert ranks[0].tolist() == expected


@pytest.fixture
def dataset():
    train = [("a", "likes", "b"), ("a", "knows", "b"), ("a", "knows", "c"), ("a", "knows", "d")]
    return Dataset.from_triples(train, test=[("a", "likes", "c"), ("new", "likes", "a")])


def test_the_three_evaluations(dataset):
    rule = WeightedRule(Rule(1, ((0, 0, 1),)), Counts(1, 3, 3, 1, 1), "diffusion", (1.0, 1.0))
    metrics = evaluate(dataset, RuleSet(dataset.vocabulary, [rule]), workers=1)
    # c ties with d; the unseen entity's answers tie with the three others that are not the query.
    tails, heads = np.array([1.5, 2.5]), np.array([1, 2.5])
    assert metrics["tail"]["mrr"] == pytest.approx((1 / tails).mean())
    assert metrics["standard"]["mrr"] == pytest.approx((1 / np.r_[tails, heads]).mean())
    assert metrics["standard"]["hits@1"] == 0.25
    assert [metrics[name]["queries"] for name in ("standard", "tail", "paper")] == [4, 2, 2]


def test_the_papers_ties_give_no_rules_a_perfect_score(dataset):
    metrics = evaluate(dataset, RuleSet(dataset.vocabulary, []), workers=1)
    assert metrics["paper"]["mrr"] == 1
    assert metrics["tail"]["mrr"] == pytest.approx(0.45)


def knows_implies_likes(dataset):
    (clause,) = parse_clauses("likes(X, Y) :- knows(X, Y).")
    rule = from_clause(clause, dataset.vocabulary)
    return RuleSet(dataset.vocabulary, [WeightedRule(rule, Counts(1, 3, 3, 1, 1), "walk", (1, 1))])


def test_rules_of_another_graph_are_applied_by_their_names_or_refused(dataset):
    other = Dataset.from_triples([("x", relation, "y") for relation in ("about", "knows", "likes")])
    own = evaluate(dataset, knows_implies_likes(dataset), workers=1)
    assert evaluate(dataset, knows_implies_likes(other), workers=1) == own
    strange = Dataset.from_triples([("x", "eats", "y")], [("y", "eats", "x")])
    for measure in (evaluate, calibrate):
        with pytest.raises(InputError, match="a name that the graph lacks"):
            measure(strange, knows_implies_likes(other), workers=1)


def test_a_rule_that_is_over_the_memory_for_a_query_is_skipped_and_counted(caplog):
    train = [("hub", "knows", f"p{i}") for i in range(20_000)] + [("p0", "likes", "p1")]
    dataset = Dataset.from_triples(train, test=[("hub", "likes", "p1"), ("p2", "likes", "p3")])
    rules = knows_implies_likes(dataset)
    assert evaluate(dataset, rules, workers=1)["too_costly"] == {"skipped": 0, "queries": 0}
    tight = evaluate(dataset, rules, workers=1, rule_memory=1e5)
    assert tight["too_costly"] == {"skipped": 1, "queries": 1}
    assert Predictor(dataset.train, rules, rule_memory=1e5).answer("hub", "likes", None) == []
    assert "1 rules are too costly to apply to hub" in caplog.text
