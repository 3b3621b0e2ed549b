import numpy as np
import pytest
from hypothesis import given, settings

from reasoner.kg.files import demo
from reasoner.kg.mining.corpus import build_corpus, walk_rules
from reasoner.kg.mining.settings import MiningSettings
from reasoner.kg.mining.training_data import TrainingData
from reasoner.kg.rules.matrices import decode
from reasoner.runtime.workers import Workers
from tests.reasoner.kg.oracle import data_of, fact_sets, groundings


@settings(max_examples=25)
@given(fact_sets())
def test_every_body_proves_some_fact_without_using_it(facts):
    rng = np.random.default_rng(0)
    rules = walk_rules(
        data_of(facts), 0, 30, MiningSettings(max_variables=4, max_walk_length=3), rng
    )
    for rule in rules:
        assert any(
            (h, t) in groundings(facts - {(h, 0, t)}, rule.body) for h, r, t in facts if r == 0
        ), rule


@pytest.mark.parametrize("size", [5, 6, 7])
def test_the_corpus_has_every_shape_and_normalised_targets(size):
    config = MiningSettings(max_variables=size, max_walk_length=7, walks=2000, quality_labels=100)
    corpus = build_corpus(Workers(TrainingData(demo.generate()), 1), config)
    rules = [decode(h, body, 12) for h, body in zip(corpus.heads, corpus.bodies, strict=True)]
    assert {rule.shape for rule in rules} == {"linear", "branching", "edge_cycle", "node_cycle"}
    assert max(len(rule.body) for rule in rules if rule.shape == "linear") == size - 1
    assert (np.nanmin(corpus.quality), np.nanmax(corpus.quality)) == (0, 1)
