import tracemalloc
from unittest import mock

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from reasoner.kg.grounding import blocks, grounder
from reasoner.kg.grounding.grounder import Budget, Frontier, Grounder
from reasoner.kg.grounding.hiding import NOTHING, Hidden
from reasoner.kg.grounding.plan import Join, plan
from reasoner.kg.rules.rule import Rule
from tests.reasoner.kg.oracle import (
    ENTITIES,
    bodies,
    fact_sets,
    graph_of,
    groundings,
    with_constants,
)

pytestmark = pytest.mark.usefixtures("any_size")

BRIDGED_DIAMOND = ((0, 0, 2), (0, 1, 3), (2, 2, 3), (2, 1, 1), (3, 0, 1))


def path_of(body, start=0):
    return plan(Rule(0, body), start)


def ground(graph, path, budget):
    found = {}
    for rows, block, _ in Grounder(graph).sweep(path, np.arange(graph.num_entities), budget):
        block = block.as_sparse()
        pairs = zip((block.rows + rows.start).tolist(), block.entities.tolist(), strict=True)
        found |= zip(pairs, block.counts.tolist(), strict=True)
    return found


# Costs that make every product dense, every one sparse, and a mixture.
@pytest.mark.parametrize(("call_work", "dense_work"), [(8000, 0.1), (0, 1000), (0, 0.3)])
@settings(max_examples=200)
@given(fact_sets(), bodies(max_variables=7), st.sampled_from([0, 1]))
@example(frozenset({(0, 0, 1), (0, 1, 2), (1, 2, 2), (1, 1, 3), (2, 0, 3)}), BRIDGED_DIAMOND, 0)
def test_counts_match_enumeration(call_work, dense_work, facts, body, start):
    with mock.patch.multiple(grounder, _CALL_WORK=call_work, _DENSE_WORK=dense_work):
        found = ground(graph_of(facts), path_of(body, start), Budget(work=1e12))
    expected = groundings(facts, body)
    assert found == {pair[:: 1 - 2 * start]: count for pair, count in expected.items()}


@pytest.mark.parametrize(("call_work", "dense_work"), [(8000, 0.1), (0, 1000), (0, 0.3)])
@settings(max_examples=150)
@given(
    fact_sets(),
    st.lists(with_constants(bodies(5)), min_size=1, max_size=3),
    st.sampled_from([0, 1]),
)
def test_each_row_is_grounded_without_its_own_fact(call_work, dense_work, facts, several, start):
    own = sorted(fact for fact in facts if fact[1] == 0)[:4]
    ends = [(h, t)[:: 1 - 2 * start] for h, _, t in own] + [(NOTHING, NOTHING)]
    hidden = Hidden(start, *np.array(ends, np.int32).T)
    anchors = np.maximum(hidden.sources, 0)
    frontier = Frontier(Grounder(graph_of(facts)), anchors, Budget(work=1e12), hidden)
    for body in several:
        with mock.patch.multiple(grounder, _CALL_WORK=call_work, _DENSE_WORK=dense_work):
            ((_, block, _),) = frontier.sweep(path_of(body, start))
        expected = []
        for anchor, fact in zip(anchors, [*own, None], strict=True):
            found = groundings(facts - {fact}, body)
            expected.append([found[(anchor, e)[:: 1 - 2 * start]] for e in range(ENTITIES)])
        assert block.as_sparse().matrix().toarray().tolist() == expected


@given(fact_sets(), bodies(max_variables=5))
def test_scipy_and_numpy_make_the_same_sparse_products(facts, body):
    with mock.patch.multiple(grounder, _CALL_WORK=0, _DENSE_WORK=1000):
        by_scipy = ground(graph_of(facts), path_of(body), Budget(work=1e12))
        with mock.patch.object(blocks, "_CLEARED", 0):
            assert ground(graph_of(facts), path_of(body), Budget(work=1e12)) == by_scipy


def test_shared_steps_change_neither_a_count_nor_the_work():
    graph = graph_of({(i, i % 2, (i * i) % 50) for i in range(50)}, 50)
    frontier = Frontier(Grounder(graph), np.arange(50), Budget())
    for path in [(0, 1, 2), (0, 1, 3), (0, 1), (0, 1, 0), (0, 2), (1,)]:
        ((_, shared, work),) = frontier.sweep(path)
        ((_, alone, work_alone),) = Grounder(graph).sweep(path, np.arange(50), Budget())
        assert (shared.as_sparse().matrix() != alone.as_sparse().matrix()).nnz == 0
        assert work == work_alone


def test_chains_must_agree_on_a_shared_variable():
    body = ((0, 0, 2), (0, 1, 2), (2, 2, 1))
    facts = {(0, 0, 1), (0, 1, 2), (1, 2, 3), (2, 2, 3)}
    assert ground(graph_of(facts), path_of(body), Budget()) == {}
    assert ground(graph_of(facts | {(0, 1, 1)}), path_of(body), Budget()) == {(0, 3): 1}


def test_only_what_does_not_reduce_is_joined():
    assert isinstance(path_of(BRIDGED_DIAMOND)[0], Join)
    assert path_of(((0, 0, 2), (1, 1, 2))) == (0, 3)


def test_a_pair_joined_by_256_paths_is_kept():
    facts = {(0, 0, 2 + i) for i in range(256)} | {(2 + i, 0, 1) for i in range(256)}
    assert ground(graph_of(facts, 258), path_of(((0, 0, 2), (2, 0, 1))), Budget()) == {(0, 1): 256}


def test_a_small_budget_splits_the_rows_and_changes_no_count():
    facts = {(i, 0, i % 3) for i in range(300)}
    graph, path = graph_of(facts, 300), path_of(((0, 0, 2), (1, 0, 2)))
    small = Budget(memory=50_000)
    assert len(list(Grounder(graph).sweep(path, np.arange(300), small))) > 10
    assert ground(graph, path, small) == ground(graph, path, Budget())


def test_a_hub_stays_within_the_memory_budget():
    size = 20_000  # All pairs would take 1.6 GB.
    graph = graph_of({(i, 0, 0) for i in range(size)}, size)
    tracemalloc.start()
    runs = Grounder(graph).sweep(
        path_of(((0, 0, 2), (1, 0, 2))), np.arange(size), Budget(memory=2**24)
    )
    pairs = sum(int(block.row_sizes().sum()) for _, block, _ in runs)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert pairs == size**2
    assert peak < 2 * 2**24


def test_a_row_that_is_over_the_budget_is_given_up():
    graph = graph_of({(0, 0, 1)})
    runs = list(Grounder(graph).sweep((0,), np.arange(ENTITIES), Budget(work=0.5)))
    assert [block for _, block, _ in runs] == [None] * ENTITIES
