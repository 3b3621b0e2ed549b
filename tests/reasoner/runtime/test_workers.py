import os
import time
from unittest import mock

import numpy as np
import pytest

from reasoner import LimitError
from reasoner.errors import Interrupted
from reasoner.hooks import Hooks
from reasoner.runtime.parts import from_arrays, to_arrays
from reasoner.runtime.workers import Workers


class Store(Hooks):
    def __init__(self, parts):
        self.parts = parts

    def load_parts(self, stage, number):
        return self.parts

    def save_part(self, stage, index, arrays):
        self.parts[index] = arrays


@pytest.mark.parametrize("count", [1, 2])
def test_results_come_in_order_and_errors_come_through(count):
    def divide(context, task):
        return {"value": context // task}

    with Workers(12, count) as workers:
        parts = workers.run_stage("", divide, [1, 2, 3, 4], loads=[1, 4, 2, 3])
        assert [part["value"] for part in parts] == [12, 6, 4, 3]
        with pytest.raises(ZeroDivisionError):
            workers.run_stage("", divide, [0], [1])


@pytest.mark.parametrize("count", [1, 2])
def test_a_task_is_split_by_its_size_and_its_pieces_come_together(count):
    def take(context, size, piece):
        return piece.taken(np.arange(size)).tolist()

    with Workers(None, count) as workers:
        found = workers.run_in_pieces("", take, [5, 0, 2], [5, 0, 2], most=2)
    assert found == [[[0, 1], [2, 3], [4]], [], [[0, 1]]]


def test_a_killed_worker_is_a_limit():
    with pytest.raises(LimitError, match="worker was killed"), Workers(None, 2) as workers:
        workers.run_stage("", lambda context, task: os._exit(1), [0], [1])


def test_stored_parts_are_not_made_again_and_heavy_ones_go_first():
    ran = []

    def task(context, number):
        ran.append(number)
        return {"value": np.array(number)}

    workers = Workers(None, 1, Store({1: to_arrays({"value": np.array(-1)})}))
    parts = workers.run_stage("stage", task, [10, 11, 12], loads=[1, 2, 3])
    assert [part["value"] for part in parts] == [10, -1, 12]
    assert ran == [12, 10]


def test_a_signal_keeps_what_was_finished_in_the_background():
    def task(context, seconds):
        time.sleep(seconds)
        return {"slept": seconds}

    def job():
        with Workers(None, 2, store) as workers:
            workers.start_stage("stage", task, [0, 600], loads=[1, 2])
            workers.run_stage(
                "", task, [0], [1]
            )  # The one free worker gets here after the short task.
            raise Interrupted(15)

    store = Store({})
    with pytest.raises(Interrupted):
        job()
    assert {index: from_arrays(part) for index, part in store.parts.items()} == {0: {"slept": 0}}


def test_a_stage_in_the_background_is_timed_until_its_last_task_ends(tmp_path):
    def task(context, path):
        time.sleep(0.3)
        path.touch()

    hooks, done = mock.Mock(wraps=Hooks(), team=Hooks.team), tmp_path / "done"
    with Workers(None, 2, hooks) as workers:
        started = time.monotonic()
        finish = workers.start_stage("stage", task, [done], [1])
        while not done.exists():
            time.sleep(0.01)
        ended = time.monotonic()
        time.sleep(1)
        finish()
    ((stage, seconds),) = (call.args for call in hooks.add_seconds.call_args_list)
    assert stage == "stage"
    assert 0.3 <= seconds < ended - started + 0.9


def test_a_task_without_load_is_neither_sent_nor_stored():
    with Workers(None, 2, store := Store({})) as workers:
        processes = workers.run_stage("stage", lambda *_: os.getpid(), [0, 1], [0, 1])
    assert [process == os.getpid() for process in processes] == [True, False]
    assert list(store.parts) == [1]
