import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from reasoner.kg import Dataset
from reasoner.kg.files import demo
from reasoner.kg.fitting.cells import Cells
from reasoner.kg.fitting.coefficients import weighting as weighting_of
from reasoner.kg.fitting.features import Features
from reasoner.kg.fitting.negatives import Negatives, draw_negatives
from reasoner.kg.grounding.grounder import Budget
from reasoner.kg.grounding.hiding import Hidden
from reasoner.kg.mining.constants import ConstantRules, Family
from reasoner.kg.mining.queries import Queries, draw_queries
from reasoner.kg.mining.training_data import TrainingData
from reasoner.kg.prediction.priors import pair_priors
from reasoner.kg.prediction.scoring import Scorer
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.unary import ANY, row_of
from reasoner.kg.rules.weighting import PRIORS, ROUTES, Weighting
from tests.reasoner.kg.oracle import (
    ENTITIES,
    bodies,
    fact_sets,
    grounder_of,
    total_score,
    unary_rules,
    with_constant_head,
)
from tests.reasoner.kg.scores import all_scores

pytestmark = pytest.mark.usefixtures("any_size")


def scores_of(features, shape):
    """Random coefficients for every term, and the scores that they give."""
    weights = np.random.default_rng(0).random((len(features.by_term), 2))
    scores = features.matrix(list(features.by_term)).T @ weights.ravel()
    return dict(zip(features.by_term, map(tuple, weights), strict=True)), scores.reshape(shape)


@given(
    fact_sets(),
    st.lists(bodies(4) | with_constant_head(), max_size=3),
    st.lists(unary_rules()),
    st.integers(0, 1),
)
def test_a_query_is_scored_as_if_its_fact_were_missing(facts, several, unary, inverse):
    own = sorted(fact for fact in facts if fact[1] == 0)[:3]
    assume(own)
    anchors, answers = np.array([(h, t)[:: 1 - 2 * inverse] for h, _, t in own], np.int32).T
    queries = Queries(
        anchors, answers, Hidden(inverse, anchors, answers), len(own), np.ones(len(own))
    )
    entities = (answers[:, None] + np.arange(ENTITIES)) % ENTITIES
    grounder, cells = grounder_of(facts), Cells(entities, entities >= 0, ENTITIES)
    priors = pair_priors(grounder.graph, inverse, anchors, {*PRIORS, *ROUTES}, queries.hidden)
    found = {name: cells.look_up(slice(0, len(own)), block) for name, block in priors}
    negatives = Negatives(entities, np.zeros(entities.shape, np.float32), found)
    features = Features(grounder, queries, negatives, Budget(work=1e12))
    features.add_rules({Rule(0, body) for body in several})
    features.add_rules(unary)

    coefficients, scores = scores_of(features, entities.shape)

    coefficients |= {name: (coefficients[name][0], 0) for name in PRIORS}  # They have one feature.
    weighting = weighting_of(inverse, coefficients, [])
    expected = [
        [total_score(facts - {fact}, weighting, inverse, (a, e)[:: 1 - 2 * inverse]) for e in row]
        for fact, a, row in zip(own, anchors, entities, strict=True)
    ]
    np.testing.assert_allclose(scores, expected, atol=1e-4)


@pytest.mark.parametrize("end", [0, 1])
def test_a_familys_rules_score_a_new_fact_as_the_family_does(end, monkeypatch):
    monkeypatch.setattr("reasoner.kg.mining.constants._MIN_WEIGHT", 0)
    world, rng = demo.generate(), np.random.default_rng(0)
    data = TrainingData(world)
    arc = 2 * world.vocabulary.relation_ids["attends"] + end
    queries = draw_queries(data, arc, 0, 20, rng)
    negatives = draw_negatives(data, queries, Weighting(), 300, rng)
    features = Features(data.grounder, queries, negatives, Budget())
    constants = [ConstantRules(data, arc >> 1, variable, 200) for variable in (0, 1)]
    for found in constants:
        features.add_families(found, ridge=True)

    coefficients, scores = scores_of(features, negatives.offsets.shape)

    weighting = weighting_of(arc, coefficients, constants)
    assert 100 < len(weighting.rules) <= 400
    (expected,) = all_scores(Scorer(data.grounder, arc, [weighting]), queries.anchors)
    drawn = np.isfinite(negatives.offsets)
    expected = np.take_along_axis(expected, negatives.entities, axis=1)
    np.testing.assert_allclose(scores[drawn], expected[drawn], atol=1e-4)


@pytest.mark.parametrize(("supporters", "fires"), [(2, False), (3, True)])
@pytest.mark.parametrize("end", [0, 1])
def test_a_fact_is_no_support_for_the_rule_that_predicts_it(supporters, fires, end):
    facts = [(f"p{i}", "studied_at", "cambridge") for i in range(4)]
    facts += [(f"p{i}", "born_in", "uk") for i in range(supporters)]
    dataset = Dataset.from_triples(facts + [(f"q{i}", "born_in", f"c{i}") for i in range(20)])
    constants = ConstantRules(TrainingData(dataset), 0, 0, 10)
    ids = dataset.vocabulary.entity_ids
    anchors, answers = np.array([[ids["p0"]], [ids["uk"]]], np.int32)[:: 1 - 2 * end]
    queries = Queries(anchors, answers, Hidden(end, anchors, answers), 1, np.ones(1))
    found = constants.features(queries, np.array([0]), answers)
    assert any(values.any() for values in found.values()) == fires


@pytest.mark.parametrize("end", [0, 1])
def test_ridge_weights_are_those_of_a_regression_without_the_asked_fact(end, monkeypatch):
    monkeypatch.setattr("reasoner.kg.mining.constants._MIN_WEIGHT", 0)
    rng, people = np.random.default_rng(0), 300
    likes = rng.random((people, 4)) < 0.3
    likes[:, 1] |= likes[:, 0]  # They overlap.
    british = rng.random(people) < 0.05 + 0.22 * likes.sum(axis=1)
    facts = [(f"p{i}", "born_in", "uk" if british[i] else f"c{i}") for i in range(people)]
    facts += [(f"p{i}", "likes", f"t{j}") for i, j in np.argwhere(likes)]
    dataset = Dataset.from_triples(facts)
    ids, asked = dataset.vocabulary.entity_ids, np.flatnonzero(british & likes[:, 0])[0]
    constants = ConstantRules(TrainingData(dataset), 0, 0, 100)
    ridge_only = {Family(0, ridge=True): (1, 0)}
    values = [row_of(rule).value for rule in constants.weighted(end, ridge_only)]
    bodies = {ids[f"t{j}"]: likes[:, j] for j in range(4)} | {ANY: likes.any(axis=1)}
    design = np.array([bodies[value] for value in values], float).T

    def ridge_weights(target):
        gram = design.T @ design + 15 * np.eye(len(values))
        return 4 * np.linalg.solve(gram, design.T @ (target - target.mean()))

    weights = [weight.fires for weight in constants.weighted(end, ridge_only).values()]
    assert len(weights) >= 4
    np.testing.assert_allclose(weights, ridge_weights(british), atol=1e-4)
    anchors, answers = np.array([[ids[f"p{asked}"]], [ids["uk"]]], np.int32)[:: 1 - 2 * end]
    queries = Queries(anchors, answers, Hidden(end, anchors, answers), 1, np.ones(1))
    found = constants.features(queries, np.array([0]), answers)[Family(0, ridge=True)][0, 0]
    without = british & (np.arange(people) != asked)
    assert found == pytest.approx(design[asked] @ ridge_weights(without), abs=1e-4)
