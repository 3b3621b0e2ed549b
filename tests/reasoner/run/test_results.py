import re

import pandas as pd
import pytest

from grid_jax import learn_run


@pytest.fixture(scope="module")
def run():
    rows = [(f"p{i}", r, f"city{i % 9}") for i in range(300) for r in ("born_in", "lives_in")]
    return learn_run([*rows, ("p7", "lives_in", "city0")], "quick", source="walks")


def test_a_suspect_prints_with_its_alternative(run):
    printed = str(run.suspects(1))
    assert re.search(r"lives_in\(p7, city0\) .* lives_in\(p7, city7\), already known", printed)


def test_a_rule_prints_as_a_clause(run):
    assert "lives_in(X, Y) :- born_in(X, Y)." in str(run.rulebook.rules("lives_in", top_k=1))


def test_missing_facts_go_into_a_frame_by_name(run):
    frame = pd.DataFrame(run.add_facts([("bob", "born_in", "city5")]).missing(2))
    assert ("bob", "lives_in", "city5") in frame["fact"].tolist()
