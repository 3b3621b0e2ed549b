import numpy as np
import pytest
from hypothesis import given, settings

from grid_jax import Config
from grid_jax.corpus import build_corpus, walk_rules
from grid_jax.encoding import decode
from reasoner.kg import demo
from reasoner.workers import Workers
from tests.reasoner.kg.oracle import fact_sets, graph_of, groundings


@settings(max_examples=25)
@given(fact_sets())
def test_every_body_proves_some_fact_without_using_it(facts):
    graph, rng = graph_of(facts), np.random.default_rng(0)
    rules = walk_rules(graph, 0, graph.pairs(0), 30, Config(max_variables=4), rng)
    for rule in rules:
        assert any(
            (h, t) in groundings(facts - {(h, 0, t)}, rule.body) for h, r, t in facts if r == 0
        ), rule


@pytest.mark.parametrize("size", [5, 6, 7])
def test_the_corpus_has_every_shape_and_normalised_targets(size):
    config = Config(max_variables=size, max_walk_length=7, walks=2000, quality_labels=100)
    corpus = build_corpus(Workers(demo.generate(), 1), config)
    rules = [decode(h, body, 12) for h, body in zip(corpus.heads, corpus.bodies, strict=True)]
    assert {rule.shape for rule in rules} == {"linear", "branching", "edge_cycle", "node_cycle"}
    assert max(len(rule.body) for rule in rules if rule.shape == "linear") == size - 1
    assert (np.nanmin(corpus.quality), np.nanmax(corpus.quality)) == (0, 1)
