"""Rules that test values, against trying every assignment of their clause."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from reasoner import InputError
from reasoner.kg import Dataset
from reasoner.kg.data.values import OPERATORS
from reasoner.kg.grounding.grounder import Budget, Frontier, Grounder
from reasoner.kg.grounding.hiding import Hidden
from reasoner.kg.grounding.plan import plan
from reasoner.kg.grounding.witness import tested_values as values_of
from reasoner.kg.grounding.witness import witness
from reasoner.kg.rules.clauses import from_clause, to_clause
from reasoner.kg.rules.containment import Vetoes
from reasoner.logic.parser import parse_clause
from tests.reasoner.kg.oracle import ENTITIES, RELATIONS, bodies, fact_sets

LINKS = [("a", "r", "b"), ("b", "s", "a")]
VALUES = [("a", "age", "3"), ("a", "born", "2001-05-01"), ("a", "tag", "1"), ("a", "tag", "2")]
NAMES = Dataset.from_triples(LINKS, values=VALUES).vocabulary


def read(text, names=NAMES):
    return from_clause(parse_clause(text, "<test>"), names)


@st.composite
def cases(draw):
    """Facts, values of which `m` has several an entity, a body, and up to three tests."""
    rng, body = np.random.default_rng(draw(st.integers(0, 10**6))), draw(bodies(5))
    facts = draw(fact_sets()) | {(e, e % RELATIONS, e) for e in range(ENTITIES)}
    values = {(e, "v", int(rng.integers(3))) for e in range(ENTITIES - 1)}
    values |= {(int(rng.integers(ENTITIES)), "m", int(rng.integers(4))) for _ in range(5)}
    used, tests = sorted({v for a, _, b in body for v in (a, b)}), []
    for _ in range(rng.integers(1, 4)):
        left, right = ((int(rng.choice(used)), str(rng.choice(["v", "m"]))) for _ in range(2))
        right = right if rng.random() < 0.6 else int(rng.integers(3))
        several = type(right) is tuple and "m" in (left[1], right[1])
        tests.append((left, str(rng.choice(list(OPERATORS)[: 4 if several else 6])), right))
    return facts, values, body, tests


def as_rule(facts, values, body, tests):
    dataset = Dataset.from_triples(
        [(f"e{h}", f"r{r}", f"e{t}") for h, r, t in facts],
        values=[(f"e{e}", name, str(value)) for e, name, value in values],
    )
    goals = [f"r{r}(V{a}, V{b})" for a, r, b in body]
    for n, (left, operator, right) in enumerate(tests):
        goals.append(f"{left[1]}(V{left[0]}, L{n})")
        if type(right) is tuple:
            goals.append(f"{right[1]}(V{right[0]}, R{n})")
        goals.append(f"L{n} {operator} {f'R{n}' if type(right) is tuple else right}")
    assume((0, 0, 1) not in body)
    return dataset, read(f"r0(V0, V1) :- {', '.join(goals)}.", dataset.vocabulary)


def pairs_by_trying(facts, values, body, tests):
    def sides(side, entities):
        if type(side) is int:
            return [side]
        return [value for e, name, value in values if (e, name) == (entities[side[0]], side[1])]

    return {
        entities[:2]
        for entities in product(range(ENTITIES), repeat=1 + max(max(a, b) for a, _, b in body))
        if all((entities[a], r, entities[b]) in facts for a, r, b in body)
        and all(
            any(OPERATORS[op](*pair) for pair in product(sides(a, entities), sides(b, entities)))
            for a, op, b in tests
        )
    }


def grounded(graph, rule, start, anchors, hidden=None):
    frontier = Frontier(Grounder(graph), anchors, Budget(work=1e12), hidden)
    ((_, block, _),) = frontier.sweep(plan(rule, start))
    found = block.as_sparse()
    return Counter(
        dict(zip(zip(found.rows, found.entities, strict=True), found.counts, strict=True))
    )


@given(cases())
def test_grounding_witnesses_and_the_text_agree_with_trying(case):
    (dataset, rule), expected = as_rule(*case), pairs_by_trying(*case)
    graph, names, everyone = dataset.graph, dataset.vocabulary, np.arange(ENTITIES)
    forwards, backwards = (grounded(graph, rule, start, everyone) for start in (0, 1))
    assert set(forwards) == expected
    assert forwards == {pair[::-1]: count for pair, count in backwards.items()}
    assert read(str(to_clause(rule, names)), names) == rule
    for pair in product(range(ENTITIES), repeat=2):
        facts = witness(graph, rule, *pair)
        assert (facts is not None) == (pair in expected)
        if facts is not None:
            shown = {(int(e[1]), name, v) for e, name, v in values_of(names, rule, *pair, facts)}
            assert shown
            assert shown <= case[1]


@given(cases())
def test_a_hidden_fact_is_no_evidence(case):
    dataset, rule = as_rule(*case)
    heads, tails = np.ascontiguousarray(dataset.graph.pairs(0).T)
    found = grounded(dataset.graph, rule, 0, heads, Hidden(0, heads, tails))
    for row, (head, tail) in enumerate(zip(heads, tails, strict=True)):
        expected = pairs_by_trying(case[0] - {(head, 0, tail)}, *case[1:])
        assert {e for r, e in found if r == row} == {y for x, y in expected if x == head}


@pytest.mark.parametrize(
    ("body", "shown"),
    [
        ("age(Y, P), 20 =< P, s(X, Y)", "s(X, Y), age(Y, A), A >= 20"),
        ("s(X, Y), age(X, P), age(Y, Q), P > Q", "s(X, Y), age(Y, A), age(X, B), A < B"),
        ("s(X, Y), age(X, P), P < 2.5, P > -1", "s(X, Y), age(X, A), A < 2.5, A > -1"),
        ("s(X, Z), s(Z, Y), age(Z, 3)", "s(X, A), s(A, Y), age(A, B), B =:= 3"),
        ("s(X, Y), born(X, D), D @< '2001-01-01 00:00'", "s(X, Y), born(X, A), A < '2001-01-01'"),
        ("s(X, Y), tag(Y, _)", "s(X, Y), tag(Y, _)"),
        ("age(X, P), age(Y, Q), P < Q", "age(X, A), age(Y, B), A < B"),
    ],
)
def test_a_rule_has_one_text(body, shown):
    assert str(to_clause(read(f"r(X, Y) :- {body}."), NAMES)) == f"r(X, Y) :- {shown}."


@pytest.mark.parametrize(
    ("text", "pairs"),
    [
        ("r(X, Y) :- age(X, P), age(Y, Q), P < Q.", {(0, 1)}),
        ("r(X, b) :- age(X, P), P > 3.", {(1, 1)}),
    ],
)
def test_a_body_may_have_only_tests(text, pairs):
    dataset = Dataset.from_triples(LINKS, values=[*VALUES, ("b", "age", "4")])
    rule, everyone = read(text, dataset.vocabulary), np.arange(2)
    assert set(grounded(dataset.graph, rule, 0, everyone)) == pairs
    assert {pair[::-1] for pair in grounded(dataset.graph, rule, 1, everyone)} == pairs


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("age(X, Y) :- s(X, Y).", "holds values"),
        ("r(X, Y) :- s(X, Z), age(Z, Y).", "stands for a value"),
        ("r(X, Y) :- s(X, Y), age(X, A), A + 1 > 2.", "can only be compared"),
        ("r(X, Y) :- s(X, Y), age(X, A), s(A, Y).", "can only be compared"),
        ("r(X, Y) :- s(X, Y), born(X, A), A > 1990.", "holds dates"),
        ("r(X, Y) :- s(X, Y), born(X, A), age(Y, B), A < B.", "only one holds dates"),
        ("r(X, Y) :- s(X, Y), tag(X, A), A > 1, A < 2.", "tested twice"),
        ("r(X, Y) :- s(X, Y), tag(X, A), tag(Y, A).", "only be compared by"),
        ("r(X, Y) :- s(X, Y), age(X, A), age(Z, B), A < B.", "not connected"),
        ("r(X, Y) :- age(Y, A), A > 1.", "must connect"),
        ("r(X, Y) :- s(X, Y), X < Y.", "only relations and tests of values"),
    ],
)
def test_other_uses_of_a_value_are_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_a_veto_reaches_the_same_rule_with_a_test_and_not_the_reverse():
    plain, tested = read("r(X, Y) :- s(X, Y)."), read("r(X, Y) :- s(X, Y), age(X, A), A > 1.")
    assert Vetoes([plain], NAMES).ban(tested)
    assert Vetoes([tested], NAMES).ban(tested)
    assert not Vetoes([tested], NAMES).ban(plain)
