import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reasoner import InputError
from reasoner.kg import Calibration, Dataset, Predictor, RuleSet, calibrate
from reasoner.kg.data.vocabulary import Vocabulary
from reasoner.kg.grounding.counting import count
from reasoner.kg.grounding.grounder import Budget, Grounder
from reasoner.kg.grounding.witness import witness
from reasoner.kg.prediction.probability.calibrating import recalibrate
from reasoner.kg.prediction.probability.calibration import Law
from reasoner.kg.rules.clauses import from_clause
from reasoner.kg.rules.counts import Counts
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.rule_set import WeightedRule
from reasoner.kg.rules.weighting import PRIORS, ROUTES
from reasoner.logic import parse_clauses
from tests.reasoner.kg.oracle import (
    bodies,
    fact_sets,
    graph_of,
    groundings,
    total_score,
    unary_rules,
    with_constant_head,
    with_constants,
)

NAMES = Vocabulary(tuple("abcd"), tuple("pqr"))
PAIRS = st.tuples(*[st.sampled_from([-1.5, 0.0, 0.25, 2.0])] * 2)
RULES = st.builds(Rule, st.just(0), bodies(4) | with_constant_head(), st.just(())) | unary_rules()
WEIGHTED = st.builds(
    WeightedRule, RULES, st.just(Counts(1, 2, 2, 2, 1)), st.just("walk"), PAIRS, PAIRS
)


@given(fact_sets(), with_constants(bodies(6)) | with_constant_head())
def test_a_witness_is_found_exactly_where_the_body_holds(facts, body):
    holds = groundings(facts, body)
    for pair in [(0, 1), (2, 2), (3, 0)]:
        found = witness(graph_of(facts), Rule(0, body), *pair)
        assert (found is not None) == (pair in holds)
        values = dict(enumerate(pair))
        for (a, relation, b), fact in zip(Rule(0, body).atoms, found or (), strict=False):
            assert (values.setdefault(a, fact[0]), relation, values.setdefault(b, fact[2])) == fact
            assert fact in facts


@given(fact_sets(), st.lists(WEIGHTED, max_size=6), st.integers(0, 1), st.sampled_from([1, 50]))
def test_contributions_add_up_to_the_score_that_ranks(facts, weighted, inverse, reasons):
    rules = RuleSet(
        NAMES, weighted, {inverse: dict.fromkeys([*PRIORS, *ROUTES, "near_3_log"], 0.3)}
    )
    predictor = Predictor(np.array(sorted(facts), int).reshape(-1, 3), rules)
    query = (None, "p", "b") if inverse else ("b", "p", None)
    found = predictor.answer(*query, include_known=True, reasons=reasons)
    assert (np.diff([each.score for each in found]) < 1e-4).all()
    for each in found:
        ((head, _, tail),) = NAMES.encode([each.fact]).tolist()
        expected = total_score(facts, rules.weighting(inverse), inverse, (head, tail))
        assert sum(reason.contribution for reason in each.because) == each.score
        assert each.score == pytest.approx(expected, abs=1e-4)
        assert each.known == ((head, 0, tail) in facts)
        assert sum(r.name not in ("remainder", "baseline") for r in each.because) <= reasons
    assert not any(each.known for each in predictor.answer(*query))


def law_of(coefficients):
    return Law(coefficients, coefficients, np.zeros(2, bool))


def rule_set(dataset, text):
    rules = [from_clause(clause, dataset.vocabulary) for clause in parse_clauses(text)]
    counted = ((rule, count(Grounder(dataset.graph), rule, Budget())) for rule in rules)
    return RuleSet(dataset.vocabulary, [WeightedRule(*each, "walk", (9, 9)) for each in counted])


def test_a_known_fact_is_no_evidence_for_itself():
    dataset = Dataset.from_triples([("ann", "likes", "tea")])
    rules = rule_set(dataset, "likes(X, Y) :- likes(X, A), likes(B, A), likes(B, Y).")
    predictor = Predictor(dataset.train, rules)
    checked = predictor.check(("ann", "likes", "tea"))
    assert (checked.known, checked.because) == (True, ())
    with pytest.raises(InputError, match="did you mean ann"):
        predictor.check(("anne", "likes", "tea"))


def test_proximity_is_one_reason_with_its_main_path_and_lists_no_missing_fact():
    path = (("ann", "knows", "bob"), ("bob", "likes", "tea"))
    dataset = Dataset.from_triples(
        [*path, ("cy", "serves", "rum"), *(("di", r, "gin") for r in ("serves", "likes"))]
    )
    names, weights = dataset.vocabulary, {"near_2_log": 0.5, "answer_of_near_1": 1.0}
    priors = {2 * names.relation("likes"): weights}
    rules = RuleSet(names, rule_set(dataset, "likes(X, Y) :- serves(X, Y)."), priors)
    predictor = Predictor(dataset.train, rules)
    ((reason,),) = (each.because for each in predictor.answer("ann", "likes", None))
    assert (reason.name, reason.rule, reason.facts) == ("proximity", None, path)
    assert (reason.route, reason.walkers) == ("near_2", 4096 / 2)
    assert reason.contribution == pytest.approx(1 + 0.5 * np.log(4096 / 2))
    assert [each.fact for each in predictor.missing(9)] == [("cy", "likes", "rum")]


def test_priors_alone_list_no_missing_fact():
    dataset = Dataset.from_triples([(1, "knows", 2), (3, "knows", 4), (3, "likes", 4)])
    rules = rule_set(dataset, "likes(X, Y) :- knows(X, Y).")
    predictor = Predictor(dataset.train, RuleSet(rules.vocabulary, rules, {2: {"frequency": 30}}))
    assert [each.fact for each in predictor.missing(9, "likes")] == [("1", "likes", "2")]
    assert [each.fact[2] for each in predictor.answer(1, "likes", None)] == ["4", "2"]


def test_probabilities_compare_across_relations():
    """Both rules have one weight. Of their new predictions, 80% and 20% are held-out facts."""
    train, held_out = [], []
    for relation, true in (("sure", 8), ("unsure", 2)):
        facts = [(f"{relation}{i}", relation, f"b{i}") for i in range(600)]
        train += [(head, f"{relation}_hint", tail) for head, _, tail in facts] + facts[:100]
        held_out += [fact for i, fact in enumerate(facts[100:]) if i % 10 < true]
    dataset = Dataset.from_triples(train, held_out[::2], held_out[1::2])
    rules = rule_set(dataset, "sure(X, Y) :- sure_hint(X, Y). unsure(X, Y) :- unsure_hint(X, Y).")

    calibration = calibrate(dataset, rules, workers=1)
    found = Predictor(dataset.train, rules, calibration).missing(1000)

    assert [each.fact[1] for each in found] == ["sure"] * 500 + ["unsure"] * 500
    assert found[250].probability == pytest.approx(0.8, abs=0.08)
    assert found[750].probability == pytest.approx(0.2, abs=0.08)
    spread = Predictor(dataset.train, rules, calibration).missing(100, spread=True)
    assert sum(each.fact[1] == "unsure" for each in spread) == pytest.approx(20, abs=7)
    assert Predictor(dataset.train, rules).missing(1)[0].probability is None

    unsure = [dataset.vocabulary.relation("unsure")]
    wrong = Calibration(dict.fromkeys(calibration.laws, calibration.laws["sure"]))
    mended = recalibrate(wrong, unsure, dataset, rules, workers=1)
    assert mended.laws["sure"] is wrong.laws["sure"]
    found = Predictor(dataset.train, rules, mended).missing(1000)
    assert found[750].probability == pytest.approx(0.2, abs=0.08)


def test_missing_facts_do_not_stop_at_some_tails_of_a_head():
    hints = [("hub", "hint", f"t{i}") for i in range(150)]
    dataset = Dataset.from_triples([*hints, ("hub", "has", "t0")])
    found = Predictor(dataset.train, rule_set(dataset, "has(X, Y) :- hint(X, Y).")).missing(500)
    assert sorted(each.fact[2] for each in found) == sorted(f"t{i}" for i in range(1, 150))
