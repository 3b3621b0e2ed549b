import weakref

import numpy as np

from reasoner.kg.data.space import Space
from reasoner.kg.fitting.cells import Cells
from reasoner.kg.grounding.blocks import Dense


def test_a_dense_block_is_looked_up_and_its_space_is_not_kept():
    entities = np.array([[2, 0], [1, 2]])
    cells = Cells(entities, entities >= 0, 3)
    block = Dense(Space(np.array([1, 2]), 3), np.array([[5.0, 0], [6, 7]]))
    found, counts = cells.look_up(slice(0, 2), block)
    assert (found.tolist(), counts.tolist()) == ([0, 3], [6, 7])
    space = weakref.ref(block.space)
    del block
    assert space() is None
