import numpy as np
import pytest

from reasoner.hooks import Hooks
from reasoner.kg import Dataset
from reasoner.kg.mining.search import search_definitions
from reasoner.kg.mining.settings import SearchSettings
from reasoner.kg.mining.training_data import TrainingData
from reasoner.kg.rules.clauses import from_clause
from reasoner.logic.parser import parse_clause
from reasoner.runtime.workers import Workers


@pytest.fixture(scope="module")
def world():
    """Someone `meets` those they know, if they know anyone with a prize, and the other cooks."""
    rng = np.random.default_rng(0)
    knows = {(a, b) for a, b in rng.integers(200, size=(600, 2)).tolist() if a != b}
    facts = [(a, "knows", b) for a, b in knows] + [(p, "won", "prize") for p in range(0, 200, 7)]
    facts += [(p, "cooks", "soup") for p in range(130)]
    facts += [(p, f"other{k}", "thing") for k in range(5) for p in rng.choice(200, 150).tolist()]
    proud = {a for a, b in knows if b % 7 == 0}
    return Dataset.from_triples(
        facts + [(a, "meets", b) for a, b in knows if a in proud and b < 130]
    )


def searched(world, **settings):
    def rule(text):
        return from_clause(parse_clause(text, "test"), world.vocabulary)

    head = world.vocabulary.relation("meets")
    seeds = [rule("meets(X, Y) :- knows(X, Y), meets(X, _)."), rule("meets(X, Y) :- knows(X, Y).")]
    with Workers(TrainingData(world, heads=[head]), 1) as workers:
        config = SearchSettings(max_variables=6, **settings)
        found = search_definitions(workers, {"walk": {head: iter(seeds)}}, config, Hooks())
    true = rule("meets(X, Y) :- knows(X, Y), cooks(Y, _), knows(X, A), won(A, _).")
    return list(found.origins), true, found.grounded


def test_a_definition_is_found_through_an_atom_that_changes_nothing_by_itself(world):
    best, true, grounded = searched(world, search=100)
    assert best[0] == true
    assert not any(rule.is_recursive for rule in best)
    assert grounded < 120


def test_an_estimate_from_a_few_rows_is_no_definition(world):
    """So little work covers only some of the rows."""
    assert searched(world, search=100, rule_work=1e5)[0] == []


def test_guidance_saves_groundings(world):
    best, true, _ = searched(world, search=60)
    assert true in best
    assert true not in searched(world, search=60, guidance=False)[0]
