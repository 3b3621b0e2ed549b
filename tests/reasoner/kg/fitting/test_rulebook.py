from dataclasses import replace

import numpy as np
import pytest

from reasoner import InputError
from reasoner.kg import Dataset, RuleSet, evaluate, select_rulebook
from reasoner.kg.grounding.counting import count, count_all
from reasoner.kg.grounding.grounder import Budget, Grounder
from reasoner.kg.rules.clauses import from_clause
from reasoner.kg.rules.rule_set import WeightedRule
from reasoner.logic import parse_clauses

PADDED = """
knows(X, Y) :- knows(Y, X), lives(X, _).
knows(X, Y) :- knows(Y, X), lives(Y, _).
knows(X, Y) :- knows(Y, X), lives(X, A), lives(Y, A).
knows(X, Y) :- met(X, Y).
"""


@pytest.fixture(scope="module")
def world():
    """People know each other both ways, and a few more because they met."""
    rng = np.random.default_rng(0)
    pairs, met = (rng.integers(300, size=(n, 2)).tolist() for n in (500, 150))
    facts = [(p, "lives", f"town{p % 2}") for p in range(300)]
    facts += [(a, "knows", b) for a, b in (*pairs, *(pair[::-1] for pair in pairs), *met) if a != b]
    dataset = Dataset.from_facts(facts + [(a, "met", b) for a, b in met])
    rules = [from_clause(clause, dataset.vocabulary) for clause in parse_clauses(PADDED)]
    counted = ((rule, count(Grounder(dataset.graph), rule, Budget())) for rule in rules)
    return dataset, RuleSet(dataset.vocabulary, [WeightedRule(*c, "walk", (2, 2)) for c in counted])


def test_rules_with_idle_atoms_become_the_one_rule_that_they_repeat(world):
    dataset, rules = world
    book = select_rulebook(dataset, rules, workers=1)
    joining = [(book.text(each), each.origin) for each in book if each.rule.shape != "type"]
    assert joining == [
        ("knows(X, Y) :- knows(Y, X).", "shortened"),
        ("knows(X, Y) :- met(X, Y).", "walk"),
    ]
    assert all(min(each.weights + each.grounding_weights) >= 0 for each in book)
    first = next(iter(book.measured))
    exact = count_all(Grounder(dataset.graph), [first.rule], Budget(), singly=True)
    assert first.counts[:5] == exact[first.rule][:5]
    mrrs = [evaluate(dataset, each, workers=1)["standard"]["mrr"] for each in (book, rules)]
    assert mrrs[0] > mrrs[1] - 0.02 > 0.3


def test_the_size_is_a_limit(world):
    book = select_rulebook(*world, 1, workers=1)
    assert list(map(book.text, book)) == ["knows(X, Y) :- knows(Y, X)."]
    with pytest.raises(InputError, match="at least 1"):
        select_rulebook(*world, 0)


def test_test_facts_do_not_reach_the_rulebook(world):
    dataset, rules = world
    blind = replace(dataset, test=dataset.test[:0])
    first, second = (select_rulebook(each, rules, workers=1).measured for each in (dataset, blind))
    assert (list(first), first.priors) == (list(second), second.priors)
