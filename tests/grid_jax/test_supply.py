import numpy as np
import pytest
from hypothesis import assume, given

from grid_jax import Config
from grid_jax.corpus import Corpus
from grid_jax.encoding import encode
from grid_jax.proposer import rewarded_corpus
from grid_jax.supply import Supply, is_possible
from reasoner.kg import Dataset
from reasoner.kg.rule import Rule, make_rule
from reasoner.workers import Workers
from tests.reasoner.kg.oracle import bodies, fact_sets, graph_of, groundings

RULES = [make_rule(0, [(0, relation, 1)]) for relation in range(1, 9)]
WALKS = Corpus(np.zeros(4, int), encode(RULES[:4], 2), np.arange(4.0, 0, -1), np.zeros(4))


@given(fact_sets(), bodies(4))
def test_a_rule_with_support_is_never_ruled_out(facts, body):
    assume(any((x, 0, y) in facts for x, y in groundings(facts, body)))
    assert is_possible(graph_of(facts), Rule(0, body))


def test_a_rule_whose_labels_never_meet_is_ruled_out():
    assert not is_possible(graph_of({(0, 0, 1), (2, 1, 1)}), RULES[0])


@pytest.mark.parametrize(
    ("source", "expected"), [("both", [[7, 0], [5, 1], [2, 3]]), ("generated", [[7, 0], [5], []])]
)
def test_each_rule_is_offered_once_and_the_commonest_first(source, expected):
    dataset = Dataset.from_triples([("a", str(relation), "b") for relation in range(9)])
    supply = Supply(Workers(dataset, 1), WALKS, [], Config(source=source))
    drawn = [RULES[index] for index in (5, 0, 0, 7, 7, 7)]
    samples = [{"heads": np.zeros(6), "bodies": encode(drawn, 2)}]
    for indices in expected:
        assert supply.take(np.full(9, 2), samples)[0] == [RULES[index] for index in indices]
    assert supply.generated == set(drawn)


def test_the_model_trains_on_what_added_something():
    rewards = {RULES[5]: 4.0, RULES[6]: 0.0, RULES[7]: 1.0}
    corpus = rewarded_corpus(WALKS, rewards, np.ones(1), Config(max_variables=2))
    assert corpus.bodies[:2].tolist() == encode([RULES[5], RULES[7]], 2).tolist()
    assert corpus.weights == pytest.approx([0.5, 0.25, 0.1, 0.075, 0.05, 0.025])
