"""Runs the commands as users do, in processes of their own."""

import os
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]


def start(command, *arguments, cwd=ROOT):
    return subprocess.Popen(
        [sys.executable, "-m", f"launch.{command}", *map(str, arguments)],
        cwd=cwd,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
    )


def run(command, *arguments, status=0, cwd=ROOT):
    """Standard output and standard error."""
    process = start(command, *arguments, cwd=cwd)
    output, errors = process.communicate(timeout=600)
    assert process.returncode == status, errors
    return output, errors


def kill_when(process, folder, pattern):
    """Kills the job, with no chance to tidy up, as soon as it has written a matching file.

    Returns its log.
    """
    while not any(folder.glob(pattern)):
        assert process.poll() is None, process.communicate()
        time.sleep(0.005)
    process.kill()
    return process.communicate(timeout=60)[1]  # Returns only once the workers are gone too.


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
