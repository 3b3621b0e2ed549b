"""Queries of several atoms."""

import math
import random
from itertools import product

import numpy as np
import pytest

from reasoner import InputError
from reasoner.kg import Calibration, Dataset, Predictor, RuleSet
from reasoner.kg.prediction.features import FEATURES
from reasoner.kg.prediction.ranked import search
from reasoner.kg.prediction.ranked.query import plain
from reasoner.logic import Var, parse_query
from reasoner.logic.terms import variables
from tests.reasoner.kg.prediction.test_predictor import law_of

ENTITIES = "abcdef"
QUERIES = [
    "p(a, _Y), q(_Y, X)",
    "q(X, _Y), p(_Y, b), r(X, c)",
    "p(a, _Y), q(b, _Y), r(_Y, _Z), p(X, _Z)",
    "p(a, _Y), q(_Y, X), r(b, _Z), p(_Z, X)",
    "p(a, X), q(X, _), r(_Y, X), p(_Y, _)",
    "p(a, X), q(X, Y), r(Z, Y)",
    "p(X, _Y), q(_Y, _)",
    "p(a, _Y), q(_Y, b)",
    "p(a, X), q(b, Y)",
    "p(a, X), \\+ q(X, b), not(r(c, X))",
    "p(a, _Y), q(_Y, X), \\+ r(X, _Y)",
    "p(a, _Y), q(b, X), \\+ r(_Y, X)",
    "p(a, _Y), p(X, _Y), X \\= a, dif(X, _Y)",
    "p(X, _Y), q(_Y, _Z), r(_Z, X)",
    "p(a, X), q(X, X), r(a, b)",
    "p(a, X), p(a, X)",
    "p(a, X), p(_Y, X), q(_Y, b)",
    "p(a, X), q(_Y, b), \\+ p(_Y, X)",
    "p(a, X), \\+ q(X, b), \\+ q(X, b)",
]


def predictor_of(seed, calibrated=True):
    rng = random.Random(seed)
    facts = [fact for fact in product(ENTITIES, "pqr", ENTITIES) if rng.random() < 0.2]
    data = Dataset.from_triples([*facts, *zip(ENTITIES, "pqrpqr", "bcdefa", strict=True)])
    priors = {n: {k: rng.random() for k in ("frequency", "near_2", "near_3_log")} for n in range(6)}
    law = law_of(np.random.default_rng(seed).random((2, len(FEATURES))) / 2)
    calibration = Calibration(dict.fromkeys("pqr", law) if calibrated else {})
    predictor = Predictor(data.train, RuleSet(data.vocabulary, [], priors), calibration)
    return predictor, data.vocabulary, set(data.vocabulary.decode(data.train))


def exhaustive(goals, facts, chances):
    """A binding needs a set of facts to hold and another not to, however often it names them."""
    best, names = {}, variables(goals)
    for entities in product(ENTITIES, repeat=len(names)):
        values, needed, barred = dict(zip(names, entities, strict=True)), set(), set()
        differs = True
        for goal in goals:
            atom = plain(goal)
            head, tail = (values[t] if type(t) is Var else t for t in atom.args)
            if atom.predicate in ("p", "q", "r"):
                (needed if atom is goal else barred).add((head, atom.predicate, tail))
            else:
                differs &= head != tail
        chance = math.prod(chances[f] for f in needed) * math.prod(1 - chances[f] for f in barred)
        key = tuple(entity for name, entity in values.items() if name.name[0] != "_")
        if differs and chance and needed.isdisjoint(barred):
            best[key] = max(best.get(key, (False, 0)), (needed <= facts, chance))
    return best


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("query", QUERIES)
def test_the_result_is_that_of_exhaustive_search_in_any_order_of_atoms(query, seed):
    predictor, _, facts = predictor_of(seed)
    goals, answers = parse_query(query), predictor.query(query, top_k=999, reasons=0)
    checks = predictor.check_all(product(ENTITIES, "pqr", ENTITIES))
    best = exhaustive(goals, facts, {c.fact: 1 if c.known else c.probability for c in checks})
    found = {tuple(each.bindings.values()): (each.known, each.probability) for each in answers}
    assert found.keys() == best.keys()
    assert all(found[key] == pytest.approx(best[key], rel=1e-4) for key in best)
    order = [(each.known, round(each.probability, 5)) for each in answers]
    assert order == sorted(order, reverse=True)
    assert all(each.exact for each in answers)
    for other in (predictor.query(goals[::-1], top_k=3), predictor.query(goals, top_k=3)):
        assert [each.probability for each in other] == pytest.approx(
            [p for _, p in found.values()][:3]
        )


def test_a_fact_and_its_negation_have_no_answer():
    assert predictor_of(0)[0].query("p(a, X), \\+ p(a, X)") == []


def test_an_atom_is_predicted_from_the_constants_towards_the_answer():
    predictor, *_ = predictor_of(0)
    answers = predictor.query("q(X, _Y), p(_Y, b), r(c, X)")
    ends = [{each.because[at].predicted for each in answers} - {None} for at in range(3)]
    assert ends == [{"head"}, {"head"}, {"tail"}]
    premise = next(each.because[2] for each in answers if not each.because[2].known)
    checked = predictor.check(premise.fact)
    assert premise.because == checked.because
    assert premise.probability == pytest.approx(checked.probability)


@pytest.mark.parametrize("query", QUERIES)
def test_a_narrow_beam_says_so_and_keeps_every_known_answer(query):
    predictor, *_ = predictor_of(1)
    wide, narrow = (predictor.query(query, top_k=999, beam=beam, reasons=0) for beam in (6, 1))
    best = {tuple(each.bindings.values()): each for each in wide}
    assert sum(each.known for each in narrow) == sum(each.known for each in wide)
    for each in narrow:
        other = best[tuple(each.bindings.values())]
        assert each.probability <= other.probability * 1.0001
        assert not each.exact or each.probability == pytest.approx(other.probability)


def test_without_a_calibration_only_known_answers_have_a_probability():
    answers = predictor_of(0, calibrated=False)[0].query("p(a, _Y), q(_Y, X)")
    assert {(each.known, each.probability) for each in answers} == {(True, 1), (False, None)}


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("p(a, X), \\+ q(X, _)", r"`\\\+ q\(X, _\)` needs _, which no plain atom binds"),
        ("p(a, X), (q(X, b) ; r(X, b))", "cannot be ranked"),
        ("p(a, X), q(X)", "cannot be ranked"),
        ("p(a, X), q(X, z)", "no entity 'z'"),
        ("\\+ p(a, b), a \\= b", "an atom that is not negated"),
    ],
)
def test_other_queries_are_refused(query, message):
    with pytest.raises(InputError, match=message):
        predictor_of(0)[0].query(query)


def test_known_answers_come_through_a_join_that_is_cut(monkeypatch):
    predictor, query = predictor_of(0)[0], "p(X, _A), q(Y, _B), _A \\= _B"
    whole = sum(each.known for each in predictor.query(query, top_k=99, reasons=0))
    monkeypatch.setattr(search, "_MAX_ROWS", 150)
    answers = predictor.query(query, top_k=99, reasons=0)
    assert sum(each.known for each in answers) == whole > 6
    assert {(each.known, each.exact) for each in answers} <= {(True, True), (False, False)}
