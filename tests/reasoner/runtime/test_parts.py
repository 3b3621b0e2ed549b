from fractions import Fraction
from unittest import mock

import numpy as np
import pytest

from reasoner.hooks import Hooks
from reasoner.kg.rules.counts import Counts
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.rule_set import WeightedRule
from reasoner.runtime import storage
from reasoner.runtime.parts import from_arrays, run_once, to_arrays


def test_a_result_keeps_its_types_in_a_file(tmp_path):
    rule = Rule(0, ((0, 1, 1),))
    weighted = WeightedRule(rule, Counts(1, 2, 3, 4, 1), "walk", (0.1, -1 / 3))
    result = [
        {rule: (np.float32(0.5), None), "degree": [True]},
        weighted,
        np.eye(2, dtype=np.int16),
    ]
    storage.write_arrays(tmp_path / "part.npz", to_arrays(result))
    table, again, array = from_arrays(storage.read_arrays(tmp_path / "part.npz"))
    assert [table, again] == result[:2]
    assert (type(next(iter(table))), type(again.rule), array.dtype) == (Rule, Rule, np.int16)


def test_only_marked_classes_are_stored():
    with pytest.raises(TypeError, match="not storable"):
        to_arrays([Fraction(1, 2)])


def test_a_stage_of_one_task_is_run_again_only_under_another_key():
    stored, task = {}, mock.Mock(side_effect=["first", "second"])
    hooks = mock.Mock(wraps=Hooks(), team=Hooks.team)
    hooks.save_part = lambda stage, index, arrays: stored.update({index: arrays})
    hooks.load_parts = lambda stage, number: stored
    assert [run_once(hooks, "stage", task, key) for key in (1, 1, 2)] == [
        "first",
        "first",
        "second",
    ]
