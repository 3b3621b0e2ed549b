"""A small program stands in for the launcher."""

import subprocess
import sys
from contextlib import nullcontext

import pytest

from launch.reproduce import lab
from launch.reproduce.lab import Lab
from reasoner.errors import InputError, LimitError
from reasoner.runtime import storage


@pytest.fixture
def attempt(tmp_path, monkeypatch):
    folder, popen = tmp_path / "runs" / "horn-quick-seed=0-size=250", subprocess.Popen
    storage.write_json(folder / "config.json", {})

    def run(code):
        program = [sys.executable, "-c", f"import os; {code}"]
        monkeypatch.setattr(subprocess, "Popen", lambda _, **given: popen(program, **given))
        return Lab(tmp_path, "quick", seeds=[0]).horn(250)[0]

    return run


@pytest.mark.parametrize(
    ("code", "error", "cause"),
    [
        ("os._exit(2)", InputError, "status 2"),
        ("os._exit(3)", LimitError, "status 3"),
        ("os._exit(4)", RuntimeError, "status 4"),
        ("os.kill(os.getpid(), 9)", LimitError, "ended from outside"),
    ],
)
def test_a_failed_run_keeps_its_kind_of_failure(attempt, code, error, cause):
    with pytest.raises(error, match=cause):
        attempt(code)


def test_the_peak_of_a_stopped_attempt_is_kept(attempt, monkeypatch):
    sizes = iter([[0, 700], [0, 300]])
    monkeypatch.setattr(lab, "watching_memory", lambda: nullcontext(next(sizes)))
    with pytest.raises(LimitError):
        attempt("os._exit(143)")
    assert storage.read_json(attempt("pass") / "memory.json")["peak_bytes"] == 700
