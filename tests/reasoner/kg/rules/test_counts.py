import pytest
from scipy.stats import binomtest

from reasoner.kg.data.vocabulary import Vocabulary
from reasoner.kg.files.prolog import rule_clauses
from reasoner.kg.rules.counts import Counts
from reasoner.kg.rules.rule import length_penalty, make_rule
from reasoner.kg.rules.rule_set import RuleSet, WeightedRule


def counts(right, cases):
    return Counts(right, cases, cases, cases, right)


@pytest.mark.parametrize(("right", "cases"), [(4, 4), (35, 35), (174, 224), (1, 9), (0, 5)])
def test_the_least_confidence_is_wilsons_bound(right, cases):
    expected = binomtest(right, cases).proportion_ci(method="wilson").low
    assert counts(right, cases).least_confidence == pytest.approx(expected, abs=1e-4)


def test_a_rule_is_admitted_by_its_bound_and_keeps_its_confidence():
    rules = [
        WeightedRule(make_rule(0, [(1, relation, 0)]), each, "walk", (1, 1))
        for relation, each in enumerate([counts(4, 4), counts(960, 1000), counts(0, 0)])
    ]
    rule_set = RuleSet(Vocabulary(("a",), ("p", "q", "r")), rules)
    assert list(rule_clauses(rule_set, 0.9).values()) == [0.96]
    assert len(rule_clauses(rule_set, 0)) == 3


def test_a_longer_definition_must_mend_more_errors_than_its_length_adds():
    def merit(support, body_size, atoms):
        counts = Counts(support, body_size, body_size, 100, support)
        return counts.penalised_f1(length_penalty(atoms))

    assert merit(90, 109, 6) == 180 / (180 + 2 * 30)
    assert merit(90, 100, 4) > merit(90, 110, 3) > merit(90, 108, 4)
    assert merit(100, 100, 2) > merit(100, 100, 3)
