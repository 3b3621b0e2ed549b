import pytest

from reasoner.kg import Dataset, Predictor, RuleSet
from reasoner.kg.rules.clauses import from_clause
from reasoner.kg.rules.counts import Counts
from reasoner.kg.rules.rule_set import WeightedRule
from reasoner.logic.parser import parse_clause

FACTS = [
    ("ada", "born", "paris"),
    ("paris", "in", "fr"),
    ("ada", "speaks", "french"),
    *((f"p{i}", "speaks", "french") for i in range(3)),
    *((f"p{i}", "citizen", "fr") for i in range(3)),
    *((f"q{i}", "citizen", f"land{i}") for i in range(6)),
    *(("ada", "likes", food) for food in ("brie", "wine", "snails")),
]
BORN = "citizen(X, Y) :- born(X, A), in(A, Y)."
SPEAKS = "citizen(X, Y) :- speaks(X, A), speaks(B, A), citizen(B, Y)."


def explained(rules, priors=None, reasons=5):
    """`rules` has each one's weight and its confidence in hundredths."""
    dataset = Dataset.from_triples(FACTS)
    names = dataset.vocabulary
    weighted = [
        WeightedRule(
            from_clause(parse_clause(text, "test"), names),
            Counts(10 * sure, 1000, 1000, 1000, 10 * sure),
            "walk",
            (weight, 0),
        )
        for text, (weight, sure) in rules.items()
    ]
    rule_set = RuleSet(names, weighted, {2 * names.relation("citizen"): priors or {}})
    found = Predictor(dataset.train, rule_set).check(("ada", "citizen", "fr"), reasons=reasons)
    return [(r.rule or r.name, pytest.approx(r.contribution, 1e-4), r.rules) for r in found.because]


def test_a_confident_rule_leads_even_if_a_vague_one_adds_more():
    rules = {SPEAKS: (3, 2), BORN: (1, 70)}
    assert explained(rules) == [(BORN, 1, 1), (SPEAKS, 3, 1)]
    assert explained(rules, reasons=1) == [(BORN, 1, 1), ("remainder", 3, None)]


def test_rules_on_the_same_facts_are_shown_by_the_simplest_that_is_about_as_sure():
    padded = "citizen(X, Y) :- born(X, A), likes(X, _), in(A, Y)."
    vague = {"citizen(X, Y) :- in(_, Y).": (1, 1), "citizen(X, fr) :- born(X, _).": (0.5, 9)}
    assert explained({padded: (4, 72), BORN: (1, 70), **vague}) == [(BORN, 6.5, 4)]
    ((rule, *rest),) = explained({padded: (4, 95), BORN: (1, 70)})
    assert ("likes" in rule, rest) == (True, [5, 2])


def test_small_rules_of_one_kind_are_one_reason_with_the_best_example():
    liking = "citizen(X, fr) :- likes(X, {}).".format
    rules = {liking("brie"): (0.2, 30), liking("wine"): (0.2, 10), liking("snails"): (0.1, 20)}
    assert explained(rules) == [(liking("brie"), 0.5, 3)]


def test_what_a_typical_candidate_gets_is_the_baseline():
    """France has three citizens, and every other country one."""
    log2 = 0.693147
    rules = {BORN: (2, 70), "citizen(X, Y) :- citizen(_, Y).": (7, 1)}
    assert explained(rules, {"frequency": 10}) == [
        (BORN, 2, 1),
        ("popularity", 10 * log2, None),
        ("baseline", 7 + 10 * log2, None),
    ]
