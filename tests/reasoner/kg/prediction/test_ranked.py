"""Queries of several atoms."""

import math
import random
from itertools import product

import numpy as np
import pytest

from reasoner import InputError
from reasoner.kg import Calibration, Dataset, Predictor, RuleSet
from reasoner.kg.data.labels import label_of, orient
from reasoner.kg.prediction.answers import Answers
from reasoner.kg.prediction.ranked import search
from reasoner.kg.prediction.ranked.query import plain
from reasoner.kg.prediction.signs import SIGNS
from reasoner.logic import Var, parse_query
from reasoner.logic.terms import variables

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
]


def predictor_of(seed, calibrated=True):
    rng = random.Random(seed)
    facts = [fact for fact in product(ENTITIES, "pqr", ENTITIES) if rng.random() < 0.2]
    data = Dataset.from_triples([*facts, *zip(ENTITIES, "pqrpqr", "bcdefa", strict=True)])
    priors = {n: {k: rng.random() for k in ("frequency", "near_2", "near_3_log")} for n in range(6)}
    tables = {name: np.random.default_rng(seed).random((2, len(SIGNS))) for name in "pqr"}
    calibration = Calibration(tables if calibrated else {})
    predictor = Predictor(data.train, RuleSet(data.vocabulary, [], priors), calibration)
    return predictor, data.vocabulary, set(data.vocabulary.decode(data.train))


def estimates(predictor, names):
    """By fact and the end that is asked for, as queries of one atom have them."""
    found = {}
    for (number, relation), given, anchor in product(enumerate(names.relations), (0, 1), range(6)):
        label = label_of(number, given)
        own = Answers(predictor._answerer(label), anchor).probabilities(np.arange(6))
        for entity, chance in zip(names.entities, own, strict=True):
            head, tail = orient(label, names.entities[anchor], entity)
            found[(head, relation, tail), ("tail", "head")[given]] = chance
    return found


def exhaustive(goals, ends, facts, chances):
    best, names = {}, variables(goals)
    for entities in product(ENTITIES, repeat=len(names)):
        values, known, factors = dict(zip(names, entities, strict=True)), True, []
        for goal, end in zip(goals, ends, strict=True):
            atom = plain(goal)
            head, tail = (values[t] if type(t) is Var else t for t in atom.args)
            if atom.predicate not in ("p", "q", "r"):
                factors.append(head != tail)
                continue
            chance = 1 if (fact := (head, atom.predicate, tail)) in facts else chances[fact, end]
            factors.append(chance if atom is goal else 1 - chance)
            known &= fact in facts or atom is not goal
        key = tuple(entity for name, entity in values.items() if name.name[0] != "_")
        if math.prod(factors):
            best[key] = max(best.get(key, (False, 0)), (known, math.prod(factors)))
    return best


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("query", QUERIES)
def test_the_result_is_that_of_exhaustive_search_in_any_order_of_atoms(query, seed):
    predictor, names, facts = predictor_of(seed)
    goals, answers = parse_query(query), predictor.query(query, top_k=999, reasons=0)
    ends = [
        next(filter(None, (each.because[at].predicted for each in answers)), None)
        for at in range(len(goals))
    ]
    chances = estimates(predictor, names)
    found = {tuple(each.bindings.values()): (each.known, each.probability) for each in answers}
    # An atom that no best binding predicts does not say which way it was followed.
    ways = product(*([end] if end else ["head", "tail"] for end in ends))
    assert any(
        found.keys() == best.keys()
        and all(found[key] == pytest.approx(best[key], rel=1e-4) for key in best)
        for best in (exhaustive(goals, way, facts, chances) for way in ways)
    )
    order = [(each.known, round(each.probability, 5)) for each in answers]
    assert order == sorted(order, reverse=True)
    assert all(each.exact for each in answers)
    for other in (predictor.query(goals[::-1], top_k=3), predictor.query(goals, top_k=3)):
        assert [each.probability for each in other] == pytest.approx(
            [p for _, p in found.values()][:3]
        )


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
