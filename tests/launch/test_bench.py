import json
import shutil

import pytest

from launch.bench_timing import race
from tests.launch.jobs import run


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
        race({"a": lambda: 1, "b": lambda: 2}, "answers", 1)
