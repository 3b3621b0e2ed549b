"""Real processes, joined on 127.0.0.1."""

import json
import os
import shutil
import signal
from contextlib import nullcontext
from unittest import mock

import pytest

from launch.cli.flags import Flags
from launch.jobs import cluster
from launch.jobs.run_folder import saved_steps
from reasoner.runtime import storage
from reasoner.runtime.team import Team
from tests.grid_jax.ranker import clubs
from tests.launch.commands import SMALL, SMALL_PAPER, finish, run, start_team, wait_for

ENDLESS = [*SMALL_PAPER, "--pretrain_steps=1000000"]


def losses(workdir):
    records = storage.read_json_lines(workdir / "training.jsonl")
    return [record["loss"] for _, record in records if record["stage"] == "pretrain"]


def test_two_processes_train_and_evaluate_as_one_does(finished, tmp_path):
    workdir, unseen = tmp_path / "run", tmp_path / "unseen"
    each = ([*SMALL, f"--workdir={path}", "--format=jsonl"] for path in (workdir, unseen))
    (output, _), (nothing, _) = map(finish, start_team("grid", *each))
    metrics, alone = json.loads(output), storage.read_json(finished[0] / "metrics.json")
    assert (metrics["devices"], metrics["processes"], nothing, unseen.exists()) == (2, 2, "", False)
    # Training amplifies the rounding of sums, so only the first record is held close.
    assert losses(workdir)[0] == pytest.approx(losses(finished[0])[0], rel=1e-4)
    assert losses(workdir) == pytest.approx(losses(finished[0]), rel=2e-2)
    assert metrics["standard"]["mrr"] == pytest.approx(alone["standard"]["mrr"], abs=0.02)

    again = ["--mode=eval", f"--workdir={workdir}", "--format=jsonl", "--stage=reinforce"]
    (output, _), _ = map(finish, start_team("grid", again, again))
    assert json.loads(output)["standard"] == json.loads(run("grid", *again)[0])["standard"]


@pytest.mark.slow
def test_two_processes_train_the_network_as_one_does(tmp_path):
    (tmp_path / "facts.tsv").write_text("\n".join(map("\t".join, clubs.world())))
    flags = [f"--dataset={tmp_path / 'facts.tsv'}", "--effort=quick", "--relation=leads"]
    flags += ["--format=jsonl", "--workers=1", *(f"--{n}={v}" for n, v in clubs.FLAGS.items())]
    each = ([*flags, f"--workdir={tmp_path / name}"] for name in ("run", "unseen"))
    (output, _), _ = map(finish, start_team("grid", *each))
    together, alone = map(
        json.loads, (output, run("grid", *flags, f"--workdir={tmp_path / 'one'}")[0])
    )
    assert (together["devices"], together["network"]["used"]) == (2, True)
    assert together["standard"]["mrr"] == pytest.approx(alone["standard"]["mrr"], abs=0.02)


def test_a_signal_to_one_process_saves_a_run_that_other_devices_carry_on(tmp_path):
    arguments = [*ENDLESS, f"--workdir={tmp_path}"]
    team = start_team("grid", arguments, arguments)
    wait_for(team[0], tmp_path, "training.jsonl")
    team[1].terminate()
    for process in team:
        assert "interrupted by SIGTERM" in finish(process, 128 + signal.SIGTERM)[1]
    step = saved_steps(tmp_path / "checkpoints/pretrain")[-1]

    (tmp_path / "training.jsonl").unlink()
    team = start_team("grid", arguments, arguments, devices=3)
    wait_for(team[0], tmp_path, "training.jsonl")
    team[0].kill()
    assert f"pretrain: restored step {step}\n" in finish(team[0], -signal.SIGKILL)[1]
    errors = team[1].communicate(timeout=200)[1]
    assert team[1].returncode != 0
    assert "another process" in errors or "distributed service" in errors


def test_the_leader_says_so_when_another_process_dies(tmp_path):
    arguments = [*SMALL, "--source=walks", "--rounds=1000", f"--workdir={tmp_path}"]
    leader, other = start_team("grid", arguments, arguments)
    wait_for(leader, tmp_path, "training.jsonl")
    other.kill()
    finish(other, -signal.SIGKILL)
    assert "another process of the job has ended" in finish(leader, 3)[1]


def test_processes_with_other_settings_are_refused(tmp_path):
    each = ([f"--workdir={tmp_path}", flag] for flag in ("--workers=1", "--l1=1"))
    errors = [process.communicate(timeout=200)[1] for process in start_team("grid", *each)]
    assert "process 1 differs from process 0 in l1" in errors[0]
    assert not any(tmp_path.iterdir())


def test_processes_with_other_rules_are_refused(finished, tmp_path):
    folders = [shutil.copytree(finished[0], tmp_path / name) for name in "ab"]
    (folders[1] / "rules.priors.jsonl").write_text("")
    team = start_team("grid", *(["--mode=eval", f"--workdir={path}"] for path in folders))
    errors = [process.communicate(timeout=200)[1] for process in team]
    assert "process 1 differs from process 0 in rules.jsonl" in errors[0]


@pytest.mark.parametrize(("processes", "slurm", "cores"), [(1, "64", 8), (4, "64", 2), (1, "3", 3)])
def test_cores_are_shared_by_the_processes_of_a_host(processes, slurm, cores):
    team = Team()
    team.exchange = lambda message: [message] * processes
    with (
        mock.patch("loky.cpu_count", return_value=8),
        mock.patch.dict(os.environ, SLURM_CPUS_PER_TASK=slurm),
    ):
        assert cluster.granted_cores(team) == cores


@pytest.mark.parametrize(("arguments", "cached"), [([], True), (["--distributed"], False)])
def test_only_a_lone_process_gets_a_compilation_cache_of_its_own(arguments, cached, monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(cluster, "_joined", lambda *_: nullcontext(Team()))
    monkeypatch.setattr(cluster.signals, "catch", lambda: None)
    cluster.define_flags(values := Flags())
    values(["launch", *arguments])
    with cluster.job_team(values):
        assert ("JAX_COMPILATION_CACHE_DIR" in os.environ) == cached
