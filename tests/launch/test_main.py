"""The console script, and what `--help` shows."""

import subprocess
import sysconfig
from pathlib import Path

import pytest

from launch.__main__ import COMMANDS
from tests.launch.commands import run


@pytest.mark.parametrize("command", COMMANDS)
def test_help_starts_with_an_example_and_is_short(command):
    lines = run(command, "--help")[0].splitlines()
    assert lines[2].startswith(f"$ gridhorn {command} ")
    assert len(lines) < 40


def test_hyperparameters_are_under_helpfull():
    assert "--learning_rate" not in run("grid", "--help")[0]
    assert "--learning_rate" in run("grid", "--helpfull")[0]


def test_a_mistyped_command_gets_a_hint():
    assert "did you mean predict?" in run("predcit", status=2)[1]


def test_the_installed_script_runs_a_command(tmp_path):
    (tmp_path / "kb.pl").write_text("p(a).")
    script = Path(sysconfig.get_path("scripts"), "gridhorn")
    done = subprocess.run([script, "prove", "--kb=kb.pl", "--query=p(b)"], cwd=tmp_path)
    assert done.returncode == 1
