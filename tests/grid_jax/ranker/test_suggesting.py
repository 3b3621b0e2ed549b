"""Rules from the facts that matter to a network."""

from dataclasses import replace

import numpy as np
import pytest

from grid_jax import Config, learn
from reasoner.kg import Dataset, evaluate
from reasoner.kg.fitting.network_rules import suggested
from reasoner.kg.prediction.network.evidence import Evidence
from reasoner.kg.rules.rule import make_rule
from tests.grid_jax.ranker.clubs import FLAGS, dataset_of, world


def query(arc, facts):
    heads, relations, tails = np.array(facts).T
    ends, edges = np.c_[heads, tails][None], 2 * relations[None]
    return Evidence(np.array([arc]), None, np.zeros((1, 6)), None, None, ends, edges)


@pytest.mark.parametrize("end", [0, 1])
def test_a_body_is_the_way_of_most_effect_with_the_weightiest_fact_beside_it(end):
    facts = [(0, 1, 1), (0, 2, 2), (1, 3, 2), (2, 4, 3), (4, 5, 5), (0, -1, 0)]
    effects = np.array([-1, 0.5, 0.4, 0.6, 0.9, 0])
    way = [(end, 2, 2), (1 - end, 3, 2)]
    found = list(suggested(query(14 + end, facts), effects, 1))
    assert found == [make_rule(7, way), make_rule(7, [*way, (2, 4, 3)])]
    assert not list(suggested(query(14 + end, facts), effects, 4))


@pytest.mark.parametrize("one_source", [False, True])
def test_it_supplies_a_rule_that_no_walk_offered(one_source):
    facts = [fact for fact in world() if fact[1] != "leads" or int(fact[0][1:]) % 2]
    dataset = Dataset.from_facts(facts) if one_source else dataset_of(facts)
    settings = FLAGS | {"network_rules": 50, "types": False, "network_steps": 400}
    config = Config.for_dataset(dataset, "quick", **settings)
    rules = learn(dataset, config, relations=["leads"], workers=1)
    for each in (rules, rules.measured):
        texts = [each.text(own) for own in each if own.origin == "network"]
        assert "leads(X, Y) :- joins(X, Y), dock(Y, _)." in texts
    plain = learn(dataset, replace(config, network=False), relations=["leads"], workers=1)
    before, after = (evaluate(dataset, r.with_network(None), workers=1) for r in (plain, rules))
    assert after["by_relation"]["leads"]["mrr"] > before["by_relation"]["leads"]["mrr"]
