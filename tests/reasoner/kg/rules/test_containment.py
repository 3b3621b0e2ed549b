from itertools import product

import pytest
from hypothesis import given

from reasoner.kg.data.vocabulary import Vocabulary
from reasoner.kg.rules.clauses import from_clause, to_clause
from reasoner.kg.rules.containment import Vetoes, shortenings
from reasoner.kg.rules.rule import Rule
from reasoner.logic.parser import parse_clause
from reasoner.logic.subsumption import subsumes
from tests.reasoner.kg.oracle import bodies

NAMES = Vocabulary(tuple("abcd"), tuple("pqr"))


def rule(text):
    return from_clause(parse_clause(text + ".", "test"), NAMES)


@pytest.mark.parametrize(
    ("veto", "other", "banned"),
    [
        ("p(X, Y) :- q(Y, X)", "p(A, B) :- r(A, _), q(B, A)", True),
        ("p(X, Y) :- q(Y, X)", "p(X, a) :- q(a, X)", True),
        ("p(X, Y) :- q(X, _)", "p(X, Y) :- q(X, A), r(A, Y)", True),
        ("p(X, Y) :- q(Y, X)", "p(X, Y) :- q(X, Y)", False),
        ("p(X, Y) :- q(Y, X)", "r(X, Y) :- q(Y, X)", False),
        ("p(X, Y) :- q(Y, X)", "p(X, a) :- q(b, X)", False),
        ("p(X, Y) :- q(X, Y), r(X, _)", "p(X, Y) :- q(X, Y)", False),
        ("p(X, a) :- q(X, a)", "p(X, Y) :- q(X, Y)", False),
        ("p(X, Y) :- q(X, A), q(B, A), q(B, Y)", "p(X, Y) :- q(X, Y)", False),
    ],
)
def test_a_veto_bans_the_rules_that_contain_it(veto, other, banned):
    vetoes = Vetoes([rule(veto)], NAMES)
    assert vetoes.ban(rule(veto))
    assert vetoes.ban(rule(other)) == banned


@given(bodies(4), bodies(3))
def test_containment_matches_a_trial_of_every_choice_of_atoms(body, part):
    def fits(part, chosen):
        pairs = {(0, 0), (1, 1)}
        for (a, _, b), (c, _, d) in zip(part, chosen, strict=True):
            pairs |= {(a, c), (b, d)}
        return len(pairs) == len(dict(pairs))

    def choices(part):
        alike = ([edge for edge in body if edge[1] == atom[1]] for atom in part)
        return (chosen for chosen in product(*alike) if len(set(chosen)) == len(chosen))

    for each in (part, part[:1], body[1:]):
        expected = any(fits(each, chosen) for chosen in choices(each))
        assert subsumes(*(to_clause(Rule(0, b), NAMES) for b in (each, body))) == expected


def test_a_shortening_still_joins_the_head():
    found = set(shortenings(rule("p(X, Y) :- q(X, A), r(A, Y), p(A, B), q(B, _)")))
    path = "p(X, Y) :- q(X, A), r(A, Y)"
    assert found == {rule(path), rule(path + ", p(A, _)")}
