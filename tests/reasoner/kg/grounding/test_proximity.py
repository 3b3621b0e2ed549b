from hypothesis import given
from hypothesis import strategies as st

from reasoner.kg.grounding.proximity import best_path
from reasoner.kg.rules.weighting import ROUTES
from tests.reasoner.kg.oracle import ENTITIES, fact_sets, grounder_of, walkers


@given(fact_sets(), st.sampled_from(list(ROUTES)), st.integers(0, 1))
def test_a_best_path_leads_over_facts_to_the_candidate_without_a_detour(facts, name, inverse):
    grounder = grounder_of(facts)
    for candidate in range(1, ENTITIES):
        if walkers(facts, inverse, (0, candidate)[:: 1 - 2 * inverse], ROUTES[name]):
            path, visited = best_path(grounder, inverse, 0, name, candidate), [0]
            for head, _, tail in path:
                assert visited[-1] in (head, tail)
                visited.append(head + tail - visited[-1])
            assert facts.issuperset(path)
            assert len(path) <= len(ROUTES[name])
            assert visited[-1] == candidate
            assert len(set(visited)) == len(visited)


def test_the_best_path_avoids_a_hub():
    by_hub = {(0, 1, 1), (1, 1, 3), *((1, 2, other) for other in range(4, 20))}
    grounder = grounder_of(by_hub | {(0, 1, 2), (3, 2, 2)}, entities=20)
    assert best_path(grounder, 0, 0, "near_2", 3) == [(0, 1, 2), (3, 2, 2)]
