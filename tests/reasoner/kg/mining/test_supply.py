import numpy as np
import pytest
from hypothesis import assume, given

from reasoner.kg import Dataset
from reasoner.kg.mining.corpus import Corpus
from reasoner.kg.mining.sampled import is_possible, sampled_rules
from reasoner.kg.mining.settings import MiningSettings
from reasoner.kg.mining.supply import Supply
from reasoner.kg.mining.training_data import TrainingData
from reasoner.kg.rules.matrices import Samples, encode
from reasoner.kg.rules.rule import Rule, make_rule
from reasoner.runtime.workers import Workers
from tests.reasoner.kg.oracle import bodies, data_of, fact_sets, groundings

RULES = [make_rule(0, [(0, relation, 1)]) for relation in range(1, 9)]
WALKS = Corpus(np.zeros(4, int), encode(RULES[:4], 2), np.arange(4.0, 0, -1), np.zeros(4))


@given(fact_sets(), bodies(4))
def test_a_rule_with_support_is_never_ruled_out(facts, body):
    assume(any((x, 0, y) in facts for x, y in groundings(facts, body)))
    assert is_possible(data_of(facts), Rule(0, body))


def test_a_rule_whose_arcs_never_meet_is_ruled_out():
    assert not is_possible(data_of({(0, 0, 1), (2, 1, 1)}), RULES[0])


@pytest.mark.parametrize(
    ("walks", "expected", "origins"),
    [
        (True, [[7, 0], [5, 1], [2, 3]], "diffusion walk diffusion walk walk walk"),
        (False, [[7, 0], [5], []], "diffusion diffusion diffusion"),
    ],
)
def test_each_rule_is_offered_once_and_keeps_its_first_source(walks, expected, origins):
    """The model draws rule 0 too, but a walk offers it first."""
    data = TrainingData(Dataset.from_triples([("a", str(relation), "b") for relation in range(9)]))
    supply, config = Supply(data.graph, []), MiningSettings()
    samples = [Samples(np.zeros(6), encode([RULES[index] for index in (5, 0, 0, 7, 7, 7)], 2))]
    found = {"walk": [WALKS.commonest_first(r, 7) for r in range(9)]} if walks else {}
    for indices in expected:
        sources = {"diffusion": sampled_rules(Workers(data, 1), samples, config)} | found
        assert supply.take(np.full(9, 2), sources)[0] == [RULES[index] for index in indices]
    assert list(supply.offered[0].values()) == origins.split()
