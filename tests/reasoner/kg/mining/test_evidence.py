from itertools import product

import numpy as np
from hypothesis import given

from reasoner.kg.data.arcs import orient, relation_of
from reasoner.kg.mining import evidence
from tests.reasoner.kg.oracle import ENTITIES, RELATIONS, bodies, fact_sets, graph_of, groundings

PAIRS = np.array(list(product(range(ENTITIES), repeat=2)))[: evidence.BITS]


def holds(facts, body):
    found = groundings(facts, body)
    return np.array([tuple(pair) in found for pair in PAIRS.tolist()])


@given(fact_sets(), bodies(3))
def test_evidence_loses_no_pair_for_which_a_longer_body_holds(facts, body):
    graph = graph_of(facts)
    assert (evidence.covers(graph, body, PAIRS) >= holds(facts, body)).all()
    table = evidence.additions(graph.facts.T, RELATIONS, evidence.domains(graph, body, PAIRS))
    for (a, b, arc), bits in np.ndenumerate(table):
        if a != b and arc % 3 == 0:
            head, tail = orient(arc, a, b)
            kept = [int(bits) >> index & 1 for index in range(len(PAIRS))]
            assert (kept >= holds(facts, (*body, (head, relation_of(arc), tail)))).all()


@given(fact_sets())
def test_evidence_is_exact_for_a_branch_on_a_path(facts):
    graph, body = graph_of(facts), ((0, 1, 2), (1, 2, 2))
    table = evidence.additions(graph.facts.T, RELATIONS, evidence.domains(graph, body, PAIRS))
    for variable, arc in product(range(3), range(2 * RELATIONS)):
        head, tail = orient(arc, variable, 3)
        expected = holds(facts, (*body, (head, relation_of(arc), tail))).mean()
        assert evidence.share(table[variable, 3, arc], 0, len(PAIRS)) == expected
