import operator
import os

import numpy as np
import pytest

from reasoner import LimitError
from reasoner.hooks import Hooks
from reasoner.workers import Workers


@pytest.mark.parametrize("count", [1, 2])
def test_results_come_in_order_and_errors_come_through(count):
    with Workers(12, count) as workers:
        assert workers.map(operator.floordiv, [1, 2, 3, 4]) == [12, 6, 4, 3]
        with pytest.raises(ZeroDivisionError):
            workers.map(operator.floordiv, [0])


def test_a_killed_worker_is_a_limit():
    with pytest.raises(LimitError, match="worker was killed"), Workers(None, 2) as workers:
        workers.map(lambda context, task: os._exit(1), [0])


def test_stored_parts_are_not_made_again_and_heavy_ones_go_first():
    class Stored(Hooks):
        def load_part(self, stage, index):
            return {"value": np.array(-1)} if index == 1 else None

    ran = []

    def task(context, number):
        ran.append(number)
        return {"value": np.array(number)}

    parts = Workers(None, 1).run_stage(Stored(), "stage", task, [10, 11, 12], loads=[1, 2, 3])
    assert [part["value"] for part in parts] == [10, -1, 12]
    assert ran == [12, 10]
