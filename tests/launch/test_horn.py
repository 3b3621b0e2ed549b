import json
import shutil

import numpy as np
import pytest

from reasoner.runtime import storage
from tests.launch.commands import SMALL_HORN as SMALL
from tests.launch.commands import contents, finish, kill_when, run, start, start_team


@pytest.fixture
def finished(finished_horn):
    return finished_horn


def nodes(metrics):
    return {name: row["nodes"] for name, row in metrics["strategies"].items()}


def test_a_run_compares_every_strategy_under_one_cap(finished):
    workdir, output = finished
    metrics = storage.read_json(workdir / "metrics.json")
    assert list(metrics["strategies"]) == [
        "standard",
        "min_goal",
        "fail_first",
        "unguided",
        "guided",
    ]
    for name, row in metrics["strategies"].items():
        assert max(row["nodes"]) <= metrics["max_nodes"] == 2000
        assert f"{name:10} {row['mean_nodes']:11,.1f}" in output
    assert metrics["strategies"]["guided"]["fails"] == 0


def test_prove_uses_the_runs_guide_program_and_queries(finished):
    arguments = ["--kb=program.pl", "--guide=.", "--queries=test_queries.txt", "--format=jsonl"]
    output, _ = run("prove", *arguments, cwd=finished[0])
    expected = nodes(storage.read_json(finished[0] / "metrics.json"))["guided"]
    assert [json.loads(line)["nodes"] for line in output.splitlines()] == expected


def test_a_killed_run_resumes_to_the_same_guide(finished, tmp_path):
    arguments = [*SMALL, f"--workdir={tmp_path}"]
    job = start("horn", *arguments, "--checkpoint_seconds=0")
    kill_when(job, tmp_path, "checkpoints/encoder/[45]")
    assert {path.name for path in tmp_path.glob("*/parts/*")} == {
        "examples-0.npz",
        "triplets-0.npz",
    }
    metrics = json.loads(run("horn", *arguments, "--format=jsonl")[0])
    assert metrics["resumed_from"]["stage"] == "encoder"
    resumed, whole = (storage.read_arrays(path / "guide.npz") for path in (tmp_path, finished[0]))
    np.testing.assert_equal(resumed, whole)


def test_two_processes_train_the_same_encoder_as_one(finished, tmp_path):
    team = start_team("horn", *[[*SMALL, f"--workdir={tmp_path}"]] * 2)
    assert [bool(finish(process)[0]) for process in team] == [True, False]
    two, one = (
        [r["loss"] for _, r in storage.read_json_lines(path / "training.jsonl")][:3]
        for path in (tmp_path, finished[0])
    )
    assert two == pytest.approx(one, rel=0.02)


def test_eval_of_the_last_checkpoint_gives_the_runs_guide(finished, tmp_path):
    workdir = shutil.copytree(finished[0], tmp_path / "copy")
    run("horn", "--mode=eval", f"--workdir={workdir}", "--stage=encoder")
    folders = workdir, workdir / "eval/encoder-8"
    np.testing.assert_equal(*(storage.read_arrays(path / "guide.npz") for path in folders))


def test_eval_passes_over_a_damaged_checkpoint(finished, tmp_path):
    workdir = shutil.copytree(finished[0], tmp_path / "copy")
    folder = workdir / "checkpoints/scorer"
    (folder / "600").mkdir()
    run("horn", "--mode=eval", f"--workdir={workdir}", "--stage=scorer")
    folders = workdir, workdir / "eval/scorer-500"
    np.testing.assert_equal(*(storage.read_arrays(path / "guide.npz") for path in folders))


def test_eval_of_a_moved_run_repeats_its_figures(finished, tmp_path):
    workdir = shutil.copytree(finished[0], tmp_path / "moved")
    before = contents(workdir)
    metrics = json.loads(run("horn", "--mode=eval", f"--workdir={workdir}", "--format=jsonl")[0])
    assert nodes(metrics) == nodes(storage.read_json(workdir / "metrics.json"))
    assert contents(workdir).keys() - before.keys() == {workdir / "eval/metrics.json"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", ": holds no query"), ("\na = a, b = b.", ":2: a query here"), ("p(a,", ":1:5: ")],
)
def test_eval_names_a_fault_in_the_queries(finished, tmp_path, text, cause):
    workdir = shutil.copytree(finished[0], tmp_path / "copy")
    (workdir / "test_queries.txt").write_text(text)
    _, error = run("horn", "--mode=eval", f"--workdir={workdir}", status=2)
    assert f"test_queries.txt{cause}" in error


def test_a_lost_guide_is_made_again(finished, tmp_path):
    workdir = shutil.copytree(finished[0], tmp_path / "copy")
    (workdir / "guide.npz").unlink()
    run("horn", *SMALL, f"--workdir={workdir}")
    np.testing.assert_equal(*(storage.read_arrays(p / "guide.npz") for p in (workdir, finished[0])))


def test_refusals(finished, tmp_path):
    workdir = f"--workdir={finished[0]}"
    assert (
        "hard_samples is True there"
        in run("horn", *SMALL, workdir, "--nohard_samples", status=2)[1]
    )
    assert "--mode=eval" in run("horn", *SMALL, workdir, "--max_nodes=9", status=2)[1]
    assert "launch.horn, not launch.grid" in run("grid", "--mode=eval", workdir, status=2)[1]
    (tmp_path / "facts.pl").write_text("p(a).")
    assert "too few facts" in run("horn", "--kb=facts.pl", status=2, cwd=tmp_path)[1]
