import json
import re
import shutil
import signal
from collections import Counter

import filelock
import numpy as np
import psutil
import pytest

from launch.jobs.run_folder import saved_steps
from reasoner.runtime import storage
from tests.launch.commands import (
    SMALL,
    SMALL_PAPER,
    contents,
    finish,
    kill_when,
    run,
    start,
    start_afresh,
    wait_for,
)


def test_a_run_reports_metrics_rules_and_files(finished):
    workdir, output, log = finished
    metrics = json.loads((workdir / "metrics.json").read_text())
    assert "demo (synthetic)" in output
    assert f"{metrics['standard']['mrr']:.3f}" in output
    assert "(X, Y) :- " in output
    assert "runs/demo-full-standard-0/rules.jsonl" in output
    assert metrics["standard"]["queries"] == 2 * metrics["paper"]["queries"] > 0
    assert metrics["resumed_from"] is None
    assert metrics["devices"] >= 1
    assert metrics["data"]["relations"] == 15
    stages = {line.partition(":")[0] for line in log.splitlines() if ": done in " in line}
    assert stages == metrics["seconds"].keys() - {"load"}


def kill(workdir, pattern, *arguments, seconds=60, number=signal.SIGKILL, flags=SMALL):
    job = start(
        "grid", *flags, *arguments, f"--workdir={workdir}", f"--checkpoint_seconds={seconds}"
    )
    return kill_when(job, workdir / "checkpoints", pattern, number)


def test_a_run_killed_in_each_stage_resumes_and_writes_the_same_rules(finished, tmp_path):
    kill(tmp_path, "parts/corpus-*", "--workers=1")
    kill(tmp_path, "pretrain/[3-9]", "--workers=2", seconds=0)
    log = kill(tmp_path, "reinforce/[2-5]", "--workers=1", seconds=0, number=signal.SIGINT)
    assert re.search("pretrain: restored step [3-9]\n", log)
    assert log.endswith("interrupted by SIGINT; the same command carries on\n")
    for stage in (
        "weigh-1",
        "generate-2",
        "search-1",
        "weigh-2",
        "validate",
        "count",
        "rulebook",
        "calibrate",
        "evaluate",
    ):
        kill(tmp_path, f"parts/{stage}-*", "--workers=1")
    assert not (tmp_path / "metrics.json").exists()

    metrics = json.loads(run("grid", *SMALL, f"--workdir={tmp_path}", "--format=jsonl")[0])

    assert metrics["resumed_from"]["stage"] == "evaluate"
    assert metrics["standard"] == storage.read_json(finished[0] / "metrics.json")["standard"]
    for name in ("rules.jsonl", "rules.priors.jsonl", "calibration.json", "rulebook.jsonl"):
        assert (tmp_path / name).read_bytes() == (finished[0] / name).read_bytes()
    records = map(json.loads, (tmp_path / "training.jsonl").read_text().splitlines())
    assert [r["step"] for r in records if r["stage"] == "pretrain"] == list(range(25, 201, 25))


def test_a_job_is_evaluated_as_it_trains_and_saves_on_sigterm(tmp_path):
    arguments = [*SMALL, f"--workdir={tmp_path}", "--pretrain_steps=1000000", "--workers=1"]
    job = start("grid", *arguments, "--checkpoint_seconds=2", "--keep_checkpoints=99", "--profile")
    try:
        wait_for(job, tmp_path, "checkpoints/pretrain/host-*")
        assert psutil.Process(job.pid).net_connections() == []
        while not (steps := saved_steps(tmp_path / "checkpoints/pretrain")):
            assert job.poll() is None
        choice = ["--stage=pretrain", f"--step={steps[0]}", "--candidates=30", "--workers=1"]
        run("grid", "--mode=eval", f"--workdir={tmp_path}", *choice)
    finally:
        job.terminate()
    finish(job, 128 + signal.SIGTERM)

    metrics = storage.read_json(tmp_path / f"eval/pretrain-{steps[0]}-candidates=30/metrics.json")
    assert metrics["resumed_from"] == {"stage": "pretrain", "step": steps[0]}
    *_, (_, last) = storage.read_json_lines(tmp_path / "training.jsonl")
    assert saved_steps(tmp_path / "checkpoints/pretrain")[-1] >= last["step"]
    assert any(tmp_path.glob("profile/pretrain/**/*.xplane.pb"))


def test_the_papers_method_resumes_within_reinforce(finished_paper, tmp_path):
    whole, broken = finished_paper, tmp_path
    (broken / "checkpoints").mkdir(parents=True)
    shutil.copy(whole / "config.json", broken)
    shutil.copytree(whole / "checkpoints/pretrain", broken / "checkpoints/pretrain")
    kill(broken, "reinforce/[2-5]", seconds=0, flags=SMALL_PAPER)

    _, log = run("grid", *SMALL_PAPER, f"--workdir={broken}")

    assert re.search("reinforce: restored step [2-5]\n", log)
    assert (broken / "rules.jsonl").read_bytes() == (whole / "rules.jsonl").read_bytes()
    assert not (whole / "rules.priors.jsonl").exists()


def test_eval_needs_only_a_moved_folder_and_writes_only_under_eval(finished, tmp_path):
    workdir = shutil.copytree(finished[0], tmp_path / "moved")
    before = contents(workdir)
    trained = json.loads((workdir / "metrics.json").read_text())
    arguments = ["--mode=eval", f"--workdir={workdir}", "--format=jsonl"]

    stored = json.loads(run("grid", *arguments)[0])
    fresh = json.loads(run("grid", *arguments, "--regenerate", "--seed=5", "--samples=4000")[0])

    assert stored["standard"] == trained["standard"]
    assert fresh["resumed_from"] == {"stage": "reinforce", "step": 6}
    assert fresh["tail"]["mrr"] > 0.5
    assert (workdir / "eval/regenerated-5-samples=4000/rules.jsonl").read_bytes() != before[
        workdir / "rules.jsonl"
    ]
    after = contents(workdir)
    assert {
        path: data for path, data in after.items() if workdir / "eval" not in path.parents
    } == before


@pytest.mark.parametrize(
    ("argument", "difference"),
    [("--l1=3", "l1 is 2.0 there and 3.0 now"), ("--resplit", "checksum is")],
)
def test_other_settings_or_data_are_refused(finished, argument, difference):
    before = contents(finished[0])
    _, error = run("grid", *SMALL, f"--workdir={finished[0]}", argument, status=2)
    assert difference in error
    assert contents(finished[0]) == before


def test_a_flag_without_effect_does_not_make_it_another_run(finished):
    before = contents(finished[0])
    _, log = run("grid", *SMALL, f"--workdir={finished[0]}", "--alpha=0.5")
    assert "--alpha has no effect" in log
    assert "keeps the settings that it began with: alpha=0.1" in log
    assert contents(finished[0]) == before


@pytest.mark.parametrize("argument", ["--resplit", "--effort=quick", "--samples=5"])
def test_eval_refuses_flags_that_contradict_the_run(finished, argument):
    _, error = run("grid", "--mode=eval", f"--workdir={finished[0]}", argument, status=2)
    assert "holds another run" in error


def test_eval_lists_the_checkpoints_if_the_chosen_one_is_missing(finished):
    _, error = run("grid", "--mode=eval", f"--workdir={finished[0]}", "--step=7", status=2)
    assert "it has pretrain 200; reinforce 6" in error


def test_a_run_records_its_versions_and_devices(finished):
    ((_, job),) = storage.read_json_lines(finished[0] / "jobs.jsonl")
    assert job["versions"] == storage.read_json(finished[0] / "config.json")["versions"]
    assert (job["versions"]["numpy"], job["processes"]) == (np.__version__, 1)


def test_a_finished_run_is_only_shown_again(finished):
    before = contents(finished[0])
    assert run("grid", *SMALL, cwd=finished[0].parents[1])[0] == finished[1]
    assert contents(finished[0]) == before


def test_a_folder_in_use_or_with_other_files_is_refused(tmp_path):
    with filelock.FileLock(tmp_path / ".lock"):
        assert "another job" in run("grid", f"--workdir={tmp_path}", status=2)[1]
    (tmp_path / "thesis.tex").write_text("")
    assert "not a run's" in run("grid", f"--workdir={tmp_path}", status=2)[1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--datset=umls", "dataset"),
        ("umls", "unexpected argument"),
        ("--dataset=nowhere", "not a folder"),
        ("--samples=0", "samples must be at least 1"),
        ("--mode=eval", "needs --workdir"),
        ("--mode=eval --workdir=nowhere", "not a run folder"),
        ("--workdir=gs://bucket/run", "is an address"),
        ("--data_dir=s3://bucket/data", "is an address"),
        ("--regenerate", "needs --mode=eval"),
        ("--step=3", "needs --mode=eval"),
        ("--output=here", "needs --mode=eval"),
        ("--process_id=0", "needs --distributed"),
        ("--distributed --coordinator=127.0.0.1:9", "give all of"),
        ("--distributed --coordinator=127.0.0.1 --num_processes=1 --process_id=0", "HOST:PORT"),
        ("--distributed --coordinator=127.0.0.1:9 --num_processes=1 --process_id=1", "from 0"),
    ],
)
def test_bad_flags_get_one_line_and_make_no_folder(tmp_path, arguments, cause):
    output, error = run("grid", *arguments.split(), status=2, cwd=tmp_path)
    assert cause in error
    assert (output, error.count("\n"), list(tmp_path.iterdir())) == ("", 1, [])


def test_an_origin_is_the_source_that_offered_a_rule_first(tmp_path):
    """Round 1 offers only walks, so the model can be the origin only of what round 2 added."""
    few = "--candidates=80", "--search=0"  # Or the walks leave the model nothing to find.
    run("grid", *SMALL, *few, "--workers=1", f"--workdir={tmp_path}")
    rules = (rule for _, rule in storage.read_json_lines(tmp_path / "rules.jsonl"))
    origins = Counter(rule["origin"] for rule in rules if any(rule["weights"].values()))
    rounds = [r for r in storage.read_log(tmp_path / "training.jsonl") if r["stage"] == "weigh"]
    assert 0 < origins["diffusion"] <= rounds[1]["added"] < origins["walk"]


def test_one_relation_gets_the_whole_budget_and_its_definition_comes_first(tmp_path):
    flags = ["--source=edits", "--effort=quick", "--max_walk_length=2", f"--workdir={tmp_path}"]
    metrics = json.loads(run("grid", *flags, "--relation=attends", "--format=jsonl")[0])
    rules = [rule for _, rule in storage.read_json_lines(tmp_path / "rules.jsonl")]
    _, first = next(storage.read_json_lines(tmp_path / "rulebook.jsonl"))
    assert (
        {rule["rule"].partition("(")[0] for rule in rules}
        == {"attends"}
        == {*metrics["by_relation"]}
    )
    assert first["rule"].endswith("studies(X, A), works_at(X, B), about(Y, A), held_at(Y, B).")
    again = json.loads(run("grid", "--mode=eval", f"--workdir={tmp_path}", "--format=jsonl")[0])
    assert again["standard"] == metrics["standard"]
    assert "heads is ['attends'] there" in run("grid", *flags, status=2)[1]


def test_flags_without_an_effect_are_named(tmp_path):
    (tmp_path / "thesis.tex").write_text("")  # The refusal comes after the warnings.
    for flags, warning in [
        ("--max_rules=3 --alpha=1 --score=quality --l1=1", "--max_rules, --score, --alpha have no"),
        ("--method=paper --l1=1 --alpha=1", "--l1 has no effect under --method=paper"),
        ("--source=walks --width=8 --walks=9", "--width has no effect where no model"),
        ("--seed=1 --seed=2", "--seed is repeated; only 2 counts"),
    ]:
        first, error = run("grid", *flags.split(), f"--workdir={tmp_path}", status=2)[
            1
        ].splitlines()
        assert first.startswith(f"warning: {warning}")
        assert "not a run's" in error


def test_only_a_job_that_runs_a_model_opens_devices(finished, tmp_path, monkeypatch):
    assert "devices: 1 x cpu" in finished[2]
    monkeypatch.setenv("JAX_PLATFORMS", "cuda")  # Opening it would fail.
    flags = "--mode=eval", f"--workdir={finished[0]}", f"--output={tmp_path}"
    assert "devices: none" in finish(start_afresh("grid", *flags))[1]
