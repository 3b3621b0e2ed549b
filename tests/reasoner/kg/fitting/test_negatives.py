import numpy as np
import pytest
from scipy.special import logsumexp

from reasoner.kg import Dataset
from reasoner.kg.files import demo
from reasoner.kg.fitting.features import Features
from reasoner.kg.fitting.negatives import draw_negatives
from reasoner.kg.grounding.grounder import Budget
from reasoner.kg.mining.queries import draw_queries
from reasoner.kg.mining.training_data import TrainingData, links_are_rare
from reasoner.kg.prediction.ranking import LAST
from reasoner.kg.prediction.scoring import Scorer
from reasoner.kg.rules.rule import make_rule
from reasoner.kg.rules.weighting import Weight, Weighting
from tests.reasoner.kg.scores import all_scores

WORLD = demo.generate()
DATA = TrainingData(WORLD)
LABEL = 2 * WORLD.vocabulary.relation_ids["friend_of"]


@pytest.mark.parametrize("number", [16, 300])
@pytest.mark.usefixtures("any_size")
def test_negatives_stand_for_all_wrong_answers_under_any_scores(number):
    rng, graph = np.random.default_rng(0), WORLD.graph
    queries = draw_queries(DATA, LABEL, 1000, 0, rng)
    negatives = draw_negatives(DATA, queries, Weighting(priors={"linked": 3.0}), number, rng)

    other = Weighting(priors={"linked": 2.0, "degree": 0.5})
    (scores,) = all_scores(Scorer(DATA.grounder, LABEL, [other]), queries.anchors)
    scores[graph.adjacency(LABEL).matrix[queries.anchors].nonzero()] = LAST
    drawn = np.take_along_axis(scores, negatives.entities, axis=1)[:, 1:]
    assert (negatives.entities[:, 0] == queries.answers).all()
    assert (drawn[np.isfinite(negatives.offsets[:, 1:])] > LAST).all()
    assert logsumexp(drawn + negatives.offsets[:, 1:]) == pytest.approx(logsumexp(scores), abs=0.03)


@pytest.mark.parametrize(("linked", "expected"), [(True, 100), (False, 50)])
def test_linked_facts_are_asked_only_if_validation_facts_are_linked_too(linked, expected):
    facts = [(f"a{i}", "likes", f"b{i}") for i in range(150)]
    links = [(t, "knows", h) for h, _, t in facts[: 125 if linked else 50]]
    links = links if not linked else links[:50] + links[100:]
    dataset = Dataset.from_triples(facts[:100] + links, facts[100:])
    assert len(TrainingData(dataset, links_are_rare(dataset)).examples(1)) == expected


def test_without_validation_facts_some_training_queries_are_not_fitted():
    dataset = Dataset.from_triples(WORLD.vocabulary.decode(WORLD.train))
    queries = draw_queries(TrainingData(dataset), LABEL, 100, 30, np.random.default_rng(0))
    assert (len(queries), queries.fitted) == (130, 100)
    assert (queries.hidden.targets == queries.answers).all()


def test_terms_that_drew_the_negatives_have_the_features_that_grounding_them_again_gives():
    rng, rule = (
        np.random.default_rng(0),
        make_rule(LABEL // 2, [(0, LABEL // 2, 2), (2, LABEL // 2, 1)]),
    )
    queries = draw_queries(DATA, LABEL, 200, 0, rng)
    negatives = draw_negatives(DATA, queries, Weighting({rule: Weight(1, 1)}), 16, rng)
    features = Features(DATA.grounder, queries, negatives, Budget())
    reused = features.matrix([rule]).toarray()
    features.add_rules([rule])
    assert reused[:, -50 * 17 :].any()
    np.testing.assert_array_equal(reused, features.matrix([rule]).toarray())
