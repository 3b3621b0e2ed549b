"""A user's own file, from small worlds whose truth is known."""

from functools import cache

import numpy as np
import pytest

from grid_jax import Config, learn, learn_run
from launch.reproduce.worlds import copies, homes, sample
from reasoner.kg import Dataset, Predictor, calibrate, select_rulebook


def ring(size):
    return [(f"s{i}", "next_to", f"s{(i + d) % size}") for i in range(size) for d in (1, -1)]


def learned(facts, effort="quick"):
    dataset = Dataset.from_facts(facts)
    return dataset, learn(dataset, Config.for_dataset(dataset, effort, source="walks"), workers=1)


def predictor(dataset, rules):
    return Predictor(dataset.usable, rules, calibrate(dataset, rules, workers=1))


@cache
def tenth():
    facts = sample(true := homes(0), 0.1, 0)
    dataset, rules = learned(facts)
    people = {head for head, *_ in facts}
    lacking = sorted(fact for fact in true.difference(facts) if fact[0] in people)
    return lacking, [
        predictor(dataset, r) for r in (rules, select_rulebook(dataset, rules, workers=1))
    ]


@pytest.mark.parametrize("rulebook", [False, True])
def test_facts_that_an_exact_rule_gives_are_nearly_certain(rulebook):
    lacking, predictors = tenth()
    found = predictors[rulebook].missing(len(lacking))
    assert sorted(each.fact for each in found) == lacking
    assert np.mean([each.probability for each in found]) > 0.9


@pytest.mark.parametrize("rulebook", [False, True])
def test_a_fact_has_one_probability_however_it_is_asked_for(rulebook):
    own = tenth()[1][rulebook]
    unsure = [each.fact for each in own.answer("p0", "lives_in", None, top_k=2)]
    listed = {each.fact: each.probability for each in own.missing(5)}
    for fact in [*listed, *unsure]:
        head, relation, tail = fact
        (atom,) = own.query(f"{relation}({head}, {tail})")
        found = [atom.probability, own.check(fact).probability, listed.get(fact, atom.probability)]
        for query in ((head, relation, None), (None, relation, tail)):
            answers = own.answer(*query, top_k=2000, reasons=0)
            found += [each.probability for each in answers if each.fact == fact]
            assert (np.diff([each.probability for each in answers]) <= 0).all()
        assert len(found) >= 4
        assert np.ptp(found) < 0.001


def test_a_second_home_is_not_likely_for_being_popular():
    own = tenth()[1][0]
    (home,) = (e.fact for e in own.answer("p0", "lives_in", None, include_known=True) if e.known)
    others = [("p0", "lives_in", f"c{i}") for i in range(50) if f"c{i}" != home[2]]
    assert max(each.probability for each in own.check_all(others)) < 0.05


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "noise", "share"), [(1, 0, 0.3), (2, 0.2, 0.1), (3, 0.2, 0.04)])
def test_probabilities_hold_under_noise_and_other_shares_of_missing_facts(seed, noise, share):
    facts = sample(true := homes(seed, noise), share, seed)
    found = predictor(*learned(facts)).missing(len(true) - len(facts))
    for half in np.array_split(np.array([(e.probability, e.fact in true) for e in found]), 2):
        claimed, real = half.mean(axis=0)
        assert claimed == pytest.approx(real, abs=0.1)


@pytest.mark.parametrize(
    ("seed", "effort"), [(0, "quick"), pytest.param(1, "standard", marks=pytest.mark.slow)]
)
def test_an_exact_rule_gets_the_credit_and_its_facts_come_first(seed, effort):
    facts = sample(true := copies(seed), 0.1, seed)
    dataset, rules = learned([*facts, *ring(80)], effort)
    pairs, own = {fact[::2] for fact in facts}, predictor(dataset, rules)
    lacking = sorted(fact for fact in true.difference(facts) if fact[::2] in pairs)
    found = own.missing(len(lacking))
    assert sorted(each.fact for each in found) == lacking
    for each in found[::20]:
        (fact,) = own.explain(each).because[0].facts
        assert fact[::2] == each.fact[::2]


@pytest.mark.parametrize("size", [6, 30, 200])
def test_a_rule_without_an_exception_is_shown_as_such(size):
    dataset, rules = learned([*homes(0, people=60), *ring(size)])
    first = select_rulebook(dataset, rules, workers=1).of(dataset.vocabulary.relation("next_to"))[0]
    assert rules.text(first) == "next_to(X, Y) :- next_to(Y, X)."
    assert (first.counts.held_out.confidence, first.counts.held_out.support) == (1, 2 * size)


def test_a_tiny_file_shows_its_pattern():
    facts = [(f"p{i}", r, f"c{i % 3}") for i in range(15) for r in ("born_in", "lives_in")]
    dataset, rules = learned(facts[:-1])
    assert predictor(dataset, rules).missing(1)[0].fact == facts[-1]


@cache
def citizens():
    """One person in fourteen has two passports, and the file lacks both citizenships of p0."""
    rng, true = np.random.default_rng(0), set()
    for person in range(500):
        for land in rng.choice(30, 1 + (person % 14 == 0), replace=False):
            true |= {(f"p{person}", relation, f"n{land}") for relation in ("passport", "citizen")}
        true.add((f"p{person}", "member_of", f"k{rng.integers(5)}"))
    facts = [fact for fact in sample(true, 0.1, 0) if fact[0] != "p0"]
    facts += [fact for fact in true if fact[:2] == ("p0", "passport")]
    return facts, learn_run(facts, "quick", source="walks", workers=1)


@pytest.mark.parametrize("rulebook", [False, True])
def test_an_exact_rule_outweighs_the_unpopularity_of_a_new_entity(rulebook):
    facts, run = citizens()
    newcomers = [(f"q{i}", "passport", "atlantis") for i in range(30)]
    theory = (run.rulebook if rulebook else run).on([*facts, *newcomers])
    best = theory.query("citizen(q0, X)")[0]
    assert (best.fact[2], best.probability > 0.9) == ("atlantis", True)
    assert best.fact in [each.fact for each in theory.missing(200, reasons=0)]


def test_two_answers_need_not_share_one_probability():
    first, second = citizens()[1].query("citizen(p0, X)", top_k=2)
    assert first.probability + second.probability > 1.2


def test_a_short_list_of_missing_facts_is_the_start_of_a_long_one():
    run = citizens()[1]
    assert run.missing(3, reasons=0) == run.missing(500, reasons=0)[:3]
