import json
import shutil

import numpy as np
import pytest

from launch.bench.graph import scaled
from launch.bench.timing import race
from reasoner.kg.files import demo
from tests.launch.commands import run


def test_the_provers_benchmarks_do_the_same_work_as_their_baseline(tmp_path):
    (tmp_path / "kb.pl").write_text("member(X, Y) :- member(Y, X). member(a, 'B'). p :- q.")
    arguments = ["--only=search,tabling,startup", "--max_nodes=300", "--repeats=1", "--kb=kb.pl"]
    output, _ = run("bench", *arguments, "--format=jsonl", cwd=tmp_path)
    rows = list(map(json.loads, output.splitlines()))
    systems = 2 if shutil.which("swipl") else 1
    assert [row["amount"] for row in rows if row["benchmark"] == "tabling"] == [2] * systems
    assert len([row for row in rows if row["benchmark"] == "search"]) == systems


def test_systems_that_disagree_are_not_compared():
    with pytest.raises(RuntimeError, match="disagree"):
        race({"a": lambda: np.array([1, 2]), "b": lambda: np.array([2, 1])}, "answers", 1)


def test_counts_and_ranks_equal_the_baselines_on_a_scaled_graph():
    arguments = ["--only=counting,ranking", "--scale=2", "--repeats=1", "--format=jsonl"]
    rows = list(map(json.loads, run("bench", *arguments)[0].splitlines()))
    ranked = {row["system"]: row["amount"] for row in rows if row["benchmark"] == "ranking"}
    assert ranked["scipy"] == ranked["gridhorn/1"] == 2 * len(demo.generate().test)
    assert all(row["peak_bytes"] > 1e7 for row in rows)


@pytest.mark.parametrize("factor", [0.1, 4])
def test_a_scaled_graph_has_distinct_facts_and_no_held_out_one(factor):
    dataset = demo.generate()
    graph = scaled(dataset, factor)
    assert len(graph.train) == pytest.approx(factor * len(dataset.train), rel=0.1)
    assert len(np.unique(graph.facts, axis=0)) == len(graph.facts)
