import operator
import tracemalloc
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reasoner.kg.data.graph import Graph
from reasoner.kg.grounding.grounder import Budget, Grounder
from reasoner.kg.prediction import scoring
from reasoner.kg.prediction.ranking import LAST, highest
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.weighting import LOG, PRIORS, ROUTES, Weight, Weighting
from tests.reasoner.kg.oracle import (
    ENTITIES,
    bodies,
    fact_sets,
    graph_of,
    total_score,
    unary_rules,
    with_constant_head,
)
from tests.reasoner.kg.scores import all_scores

pytestmark = pytest.mark.usefixtures("any_size")

NUMBERS = st.sampled_from([-1.5, 0.0, 0.25, 2.0])
WEIGHTS = st.builds(Weight, NUMBERS, NUMBERS)
WEIGHTINGS = st.builds(
    Weighting,
    st.builds(
        operator.or_,
        st.dictionaries(
            st.builds(Rule, st.just(0), bodies(4) | with_constant_head(), st.just(())),
            WEIGHTS,
            max_size=3,
        ),
        st.dictionaries(unary_rules(), WEIGHTS, max_size=6),
    ),
    st.dictionaries(st.sampled_from([*PRIORS, *ROUTES, *(name + LOG for name in ROUTES)]), NUMBERS),
)


@given(fact_sets(), st.lists(WEIGHTINGS, min_size=1, max_size=2), st.sampled_from([0, 1]))
def test_a_score_is_the_sum_of_its_contributions(facts, weightings, inverse):
    anchors = np.array([2, 0, 2, 3, 1])
    with mock.patch.object(scoring, "_CELL_BYTES", Budget.memory // (6 * ENTITIES)):
        found = all_scores(scoring.Scorer(Grounder(graph_of(facts)), inverse, weightings), anchors)
    has_loops = any((e, 0, e) in facts for e in range(ENTITIES))
    expected = [
        [
            [
                total_score(facts, weighting, inverse, (anchor, e)[:: 1 - 2 * inverse])
                if has_loops or e != anchor
                else LAST
                for e in range(ENTITIES)
            ]
            for anchor in anchors
        ]
        for weighting in weightings
    ]
    np.testing.assert_allclose(found, expected, atol=1e-4)


@given(st.integers(1, 3000), st.sampled_from([1, 3, 10**6]), st.integers(1, 50))
def test_the_highest_scores_are_those_of_a_stable_sort(size, levels, number):
    scores = np.random.default_rng(size).integers(levels, size=size).astype(np.float32)
    expected = np.argsort(-scores, kind="stable")[:number]
    np.testing.assert_array_equal(highest(scores, min(number, size)), expected)


def test_many_queries_about_a_hub_stay_within_the_memory():
    facts = np.array([(0, 1, tail) for tail in range(1, 5000)])
    grounder = Grounder(Graph(facts, 5000, 2), memory=2**22)
    scorer = scoring.Scorer(grounder, 0, [Weighting(priors={"linked": 1.0})])
    anchors = np.r_[np.arange(1, 200), np.zeros(1000, int)]  # The first batches look cheap.
    tracemalloc.start()
    assert sum(len(batch.anchors) for batch in scorer.batches(anchors)) == len(anchors)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6 * grounder.memory
