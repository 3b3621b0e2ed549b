import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from reasoner import InputError
from reasoner.kg import Calibration, Dataset, Predictor, RuleSet, calibrate
from reasoner.kg.prediction import beliefs, suspects
from reasoner.kg.prediction.features import FEATURES
from reasoner.kg.prediction.probability import calibration_data
from reasoner.kg.rules.weighting import PRIORS, ROUTES
from tests.reasoner.kg.oracle import fact_sets
from tests.reasoner.kg.prediction.test_predictor import NAMES, WEIGHTED, law_of, rule_set

CALIBRATION = Calibration({"p": law_of(np.full((2, len(FEATURES)), 0.3))})
RULE = "citizen(X, Y) :- born(X, A), within(A, Y)."


def predictor(facts, rules, calibration=CALIBRATION):
    return Predictor(np.array(sorted(facts), int).reshape(-1, 3), rules, calibration)


@given(fact_sets(), st.lists(WEIGHTED, max_size=6))
def test_a_fact_is_checked_as_in_the_graph_without_it(facts, weighted):
    assume(sum((e, 0, e) in facts for e in range(4)) != 1)  # Hiding leaves self-loops possible.
    rules = RuleSet(NAMES, weighted, {0: dict.fromkeys([*PRIORS, *ROUTES, "near_3_log"], 0.3)})
    asked = [(h, 0, t) for h, t in [(1, 0), (0, 1), (2, 2), (1, 3), (1, 0)]]
    whole = predictor(facts, rules)
    checks = whole.check_all(NAMES.decode(np.array(asked)))
    for ids, bulk in zip(asked, checks, strict=True):
        one, expected = whole.check(bulk.fact), predictor(facts - {ids}, rules).check(bulk.fact)
        assert bulk.known == one.known == (ids in facts)
        for found in (one, bulk):
            assert found.score is None or found.score == pytest.approx(expected.score, abs=1e-3)
            assert found.probability == pytest.approx(expected.probability, abs=1e-3)
        assert all(bulk.fact not in reason.facts for reason in one.because)


@given(st.tuples(*[st.sampled_from([-2, -0.1, 0, 0.1, 2])] * 2), st.integers(0, 1))
def test_probability_never_rises_as_the_rank_falls(slopes, end):
    facts = [(f"h{i}", "r", f"t{j}") for i in range(12) for j in range(i)]
    dataset = Dataset.from_triples([*facts, ("new", "s", "h0")])
    rules = RuleSet(dataset.vocabulary, [], {arc: {"frequency": 9} for arc in (0, 1)})
    calibration = Calibration({"r": law_of(np.tile([0, *slopes, 0, 0, 0, 0], (2, 1)))})
    query = (None, "r", "new") if end else ("new", "r", None)
    found = Predictor(dataset.train, rules, calibration).answer(*query)
    assert len(found) == 10
    assert (np.diff([each.probability for each in found]) <= 0).all()


def world(size, exceptions=10):
    """Of 200, the `exceptions` are no citizen where they were born. Whom they know is random."""
    rng = np.random.default_rng(0)
    facts = [(f"c{i}", "within", f"l{i % 10}") for i in range(40)]
    facts += [(f"p{i}", "born", f"c{i % 40}") for i in range(size)]
    facts += [(f"p{i}", "citizen", f"l{i % 10}") for i in range(size) if i % 200 >= exceptions]
    return facts + [(f"p{i // 3}", "knows", f"p{rng.integers(size)}") for i in range(3 * size)]


def held_out(facts, share):
    """Of `citizen` only, so that the rule's body keeps its facts."""
    draws = np.random.default_rng(1).random(len(facts)) + [f[1] != "citizen" for f in facts]
    parts = np.digitize(draws, [share / 2, share])
    valid, test, train = (
        [f for f, p in zip(facts, parts, strict=True) if p == n] for n in range(3)
    )
    dataset = Dataset.from_triples(train, valid, test)
    return Dataset(dataset.vocabulary, dataset.train, dataset.valid, dataset.test, one_source=True)


@pytest.mark.slow
def test_on_one_file_a_probability_does_not_follow_the_share_held_out():
    facts = world(6000, exceptions=40)
    for share in (0.2, 0.03):
        rules = rule_set(dataset := held_out(facts, share), RULE)
        calibration = calibrate(dataset, rules, workers=1)
        exception = Predictor(dataset.usable, rules, calibration).check(("p0", "citizen", "l0"))
        # For each exception, 4 facts are known, and so 4 / 9 are taken to be missing.
        assert exception.probability == pytest.approx(4 / 9, abs=0.1)


def test_a_contradicted_fact_is_suspect_and_one_of_an_entity_with_no_other_fact_is_only_judged():
    wrong, lonely = ("p0", "citizen", "l5"), ("stranger", "citizen", "l1")
    dataset = held_out([*world(600), wrong, lonely], 0.2)
    rules = rule_set(dataset, RULE + " knows(X, Y) :- born(X, A), born(Y, A).")
    audit = Predictor(dataset.usable, rules, calibrate(dataset, rules, workers=1))
    found = audit.suspects(10_000)
    assert lonely in [each.fact for each in found[100:]]
    first = audit.explain(found[0])
    assert first.fact == wrong
    assert first.probability == pytest.approx(audit.check(wrong).probability)
    assert [reason.rule or reason.name for reason in first.because] == ["rank", RULE]
    (instead,) = first.instead
    assert instead.because[0].facts == (("p0", "born", "c0"), ("c0", "within", "l0"))
    assert Predictor(dataset.usable, rules).suspects(1, "citizen")[0].fact == wrong


def test_a_relation_in_pieces_is_judged_and_calibrated_as_a_whole_one(monkeypatch):
    wrong = "p0", "citizen", "l5"
    rules = rule_set(dataset := held_out([*world(1500, exceptions=40), wrong], 0.2), RULE)
    calibration = calibrate(dataset, rules, workers=1)
    whole = Predictor(dataset.usable, rules, calibration)
    expected = {each.fact: each.probability for each in whole.suspects(10_000)}
    monkeypatch.setattr(beliefs, "_FACTS_A_TASK", 100)
    monkeypatch.setattr(calibration_data, "_FACTS_A_TASK", 50)
    found = Predictor(dataset.usable, rules, calibration, workers=2).suspects(10_000)
    assert found[0].fact == wrong
    assert {each.fact: each.probability for each in found} == pytest.approx(expected)
    in_pieces = Predictor(dataset.usable, rules, calibrate(dataset, rules, workers=1))
    exception = "p1", "citizen", "l1"
    chance = in_pieces.check(exception).probability
    assert chance == pytest.approx(whole.check(exception).probability, abs=0.05)


def test_a_bounded_audit_judges_the_facts_with_unusual_tails(monkeypatch):
    wrong = "p0", "citizen", "c3"
    rules = rule_set(dataset := held_out([*world(600), wrong], 0.2), RULE)
    rules.priors[2 * dataset.vocabulary.relation("citizen")] = {"frequency": 1.0}
    monkeypatch.setattr(suspects, "FACTS", 300)
    found = Predictor(dataset.usable, rules).suspects(10_000, bounded=True)
    assert found[0].fact == wrong
    assert 20 < len(found) < 100


def test_negatives_set_the_threshold_and_bad_ones_are_named(caplog):
    rules = rule_set(dataset := held_out(world(600), 0.2), RULE)
    false = [(f"p{i}", "citizen", f"l{(i + 1) % 10}") for i in range(30)]
    calibration = calibrate(dataset, rules, negatives=[*false, ("nobody", "citizen", "l0")])
    assert "1 negatives are known facts or have an unknown name, such as nobody" in caplog.text
    asked = [("p1", "citizen", "l1"), ("who", "citizen", "l1"), ("p1", "citizen", "l7")]
    true, unknown, wrong = Predictor(dataset.train, rules, calibration).check_all(asked)
    assert true.probability > 0.8 > 0.2 > wrong.probability
    assert (unknown.score, unknown.error) == (None, "the graph has no entity 'who'")
    with pytest.raises(InputError, match="needs 10 negatives"):
        calibrate(dataset, rules, negatives=false[:9])
