import json
import shutil

import numpy as np
import pytest

from launch.bench.cores import schedules
from launch.bench.graph import scaled
from launch.bench.timing import race
from reasoner import InputError
from reasoner.kg.files import demo
from reasoner.runtime import storage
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


def test_a_run_on_paper_gains_only_where_it_waited(tmp_path, finished):
    # On two cores: 8 s of tasks that run beside 3 s of training, then 1 s alone, then a wait.
    steps = [("weigh", [4, 4, 4, 4], 100, 103, 108), ("count", [5, 1], 109, 109, 114)]
    keys = "stage", "tasks", "given", "awaited", "done"
    for step in steps:
        storage.append_json_line(tmp_path / "tasks.jsonl", dict(zip(keys, step, strict=True)))
    shutil.copy(finished[0] / "config.json", tmp_path)
    with pytest.raises(InputError, match="is unfinished"):
        schedules(tmp_path, [1])
    storage.write_json(tmp_path / "metrics.json", {"wall_seconds": 14, "seconds": {"load": 2}})
    found = schedules(tmp_path, (1, 2, 4, 64))
    assert found == [(1, 25, 19), (2, 16, 10), (4, 12, 6), (64, 12, 6)]


def test_a_run_keeps_the_times_of_its_tasks(finished):
    lines = run("bench", f"--on_paper={finished[0]}", "--format=jsonl")[0].splitlines()
    waits = [json.loads(line)["waited"] for line in lines]
    assert waits[0] > waits[-1] > 0
