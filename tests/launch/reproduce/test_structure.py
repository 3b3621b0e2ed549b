import math

import numpy as np
import pytest

from launch.reproduce.structure import indicators
from reasoner.kg.data.graph import Graph


def test_indicators_of_a_graph_that_is_worked_out_by_hand():
    square = [(head, 0, tail) for head in (0, 1) for tail in (2, 3)]
    graph = Graph(np.array([*square, (3, 1, 4)]), 6, 3)  # Entity 5 and relation 2 have no facts.
    assert indicators(graph) == pytest.approx(
        {
            "Branching": 6 / 5,
            "Gini": 0.3,
            "NPMI": math.log(0.2 / (0.8 * 0.4)) / -math.log(0.2),
            "N-to-N": 0.5,
        }
    )
