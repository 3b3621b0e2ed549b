import pytest

from reasoner.kg.mining.diagnosis import why_no_rules
from tests.reasoner.kg.oracle import graph_of


@pytest.mark.parametrize(
    ("facts", "cause"),
    [
        ({(i, 0, i // 2) for i in range(1, 20)}, "no fact joins"),
        ({(0, 0, 1), (1, 0, 2), (0, 1, 2)}, "only 2 facts"),
        ({(i, 0, (i + 1) % 20) for i in range(20)}, "of 20 facts, 1 close a cycle"),
    ],
)
def test_the_reason_fits_the_graph(facts, cause):
    assert cause in why_no_rules(graph_of(facts, 25))
