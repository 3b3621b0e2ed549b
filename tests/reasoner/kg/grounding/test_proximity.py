from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reasoner.kg.grounding.proximity import main_path
from reasoner.kg.rules.weighting import ROUTES
from tests.reasoner.kg.oracle import ENTITIES, fact_sets, grounder_of, walkers

pytestmark = pytest.mark.usefixtures("any_size")


@given(fact_sets(), st.sampled_from(list(ROUTES)), st.integers(0, 1))
def test_a_main_path_leads_over_facts_to_the_candidate_without_a_detour(facts, name, inverse):
    grounder, route = grounder_of(facts), ROUTES[name]
    for candidate in range(ENTITIES):
        if walkers(facts, inverse, (0, candidate)[:: 1 - 2 * inverse], route):
            path, visited = main_path(grounder, inverse, 0, name, candidate), [0]
            assert facts.issuperset(path)
            assert 0 < len(path) <= len(route)
            assert "r" not in route or any(relation == 0 for _, relation, _ in path)
            for head, _, tail in path:
                assert {head, tail} & set(visited)
                visited += [end for end in (head, tail) if end not in visited]
            assert candidate in visited
            if candidate and "r" not in route:
                assert visited[-1] == candidate
                assert [{head, tail} for head, _, tail in path] == list(map(set, pairwise(visited)))


def test_the_main_path_avoids_a_hub():
    by_hub = {(0, 1, 1), (1, 1, 3), *((1, 2, other) for other in range(4, 20))}
    grounder = grounder_of(by_hub | {(0, 1, 2), (3, 2, 2)}, entities=20)
    assert main_path(grounder, 0, 0, "near_2", 3) == [(0, 1, 2), (3, 2, 2)]
