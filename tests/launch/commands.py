"""Runs the commands as users do, in processes of their own."""

import multiprocessing
import os
import runpy
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).parents[2]
SMALL_HORN = (
    "--num_queries=20 --triplets=2000 --epochs=8 --hard_interval=3 --scorer_steps=500"
    " --max_nodes=2000"
).split()
_SMALL_MODEL = (
    "--max_variables=5 --width=16 --layers=1 --diffusion_steps=4 --walks=2000 --quality_labels=50"
    " --pretrain_steps=200 --learning_rate=0.02 --samples=3000"
).split()
SMALL = [  # for launch.grid
    *_SMALL_MODEL,
    *"--reinforce_steps=6 --rounds=2 --candidates=300 --queries=200 --rivals=16".split(),
    *"--search=300 --search_rounds=3".split(),
]
SMALL_PAPER = [*_SMALL_MODEL, "--method=paper", "--reinforce_steps=6"]
OWN_GRAPH = (
    "--dataset=facts.tsv --source=walks --candidates=60 --rules=mine.pl --workers=1 --workdir=run"
).split()

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    """launch.jobs.learning launch.jobs.checkpoints launch.report.grid grid_jax.generator
    grid_jax.runs horn_jax.learning launch.review.app reasoner.kg.fitting.editing""".split()
)

ODD = '=O\'Neil, "Ñ"'
MARKUP = "</script><img src=x>"


def world(prefix):
    """Everyone is a citizen where they were born, which the file omits for the first three."""
    people = [ODD, "007", "Paris", *(f"{prefix}{i}" for i in range(97))]
    rows = [(person, "born in", f"{prefix}_city{i % 20}") for i, person in enumerate(people)]
    rows += [(f"{prefix}_city{i}", "is", f"{prefix}_land{i % 10}") for i in range(20)]
    rows += [(p, "citizen", f"{prefix}_land{i % 10}") for i, p in enumerate(people) if i > 2]
    rows += [(land, MARKUP, city) for city, relation, land in rows if relation == "is"]
    return "".join("\t".join(row) + "\n" for row in rows)


class Fork:
    """A command in a fork of a process that has imported all it needs. It acts as a `Popen`."""

    def __init__(self, line, cwd):
        readers, writers = zip(*(_FORKS.Pipe(duplex=False) for _ in range(2)), strict=True)
        self._process = _FORKS.Process(target=_as_main, args=(line, cwd, dict(os.environ), writers))
        self._process.start()
        self.pid, self.terminate = self._process.pid, self._process.terminate
        for writer in writers:
            writer.close()
        pool = ThreadPoolExecutor(2)
        self._outputs = [pool.submit(_read_all, reader) for reader in readers]
        pool.shutdown(wait=False)

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def send_signal(self, number):
        os.kill(self.pid, number)

    def kill(self):
        if self.returncode is None:
            self._process.kill()

    def communicate(self, timeout=None):
        outputs = tuple(each.result(timeout) for each in self._outputs)
        self._process.join(timeout)
        return outputs


def _read_all(reader):
    with reader, os.fdopen(reader.fileno(), encoding="utf-8", closefd=False) as file:
        return file.read()


def _as_main(line, cwd, environment, writers):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment, PYTHONPATH=str(ROOT))
    for descriptor, writer in enumerate(writers, 1):
        os.dup2(writer.fileno(), descriptor)
    sys.stdout = os.fdopen(1, "w", encoding="utf-8", closefd=False)
    sys.stderr = os.fdopen(2, "w", 1, encoding="utf-8", closefd=False)
    sys.argv = ["gridhorn", *line]
    runpy.run_module("launch", run_name="__main__", alter_sys=True)


def start(command, *arguments, cwd=ROOT):
    return Fork([command, *map(str, arguments)], cwd)


def start_afresh(command, *arguments, cwd=ROOT, devices=1):
    """In a new interpreter, for what JAX reads from the environment as it is imported."""
    return subprocess.Popen(
        [sys.executable, "-m", f"launch.{command}", *map(str, arguments)],
        cwd=cwd,
        env=os.environ | {"PYTHONPATH": str(ROOT), "JAX_NUM_CPU_DEVICES": str(devices)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
    )


def start_team(command, *each, devices=1):
    """Two or more processes on 127.0.0.1, from the arguments of each."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    joining = ["--distributed", f"--coordinator=127.0.0.1:{port}", f"--num_processes={len(each)}"]
    return [
        start_afresh(command, *arguments, *joining, f"--process_id={index}", devices=devices)
        for index, arguments in enumerate(each)
    ]


def finish(process, status=0):
    """Standard output and standard error. Returns only once the workers are gone too."""
    try:
        output, errors = process.communicate(timeout=600)
    finally:
        process.kill()
    assert process.returncode == status, errors
    return output, errors


def run(command, *arguments, status=0, cwd=ROOT):
    return finish(start(command, *arguments, cwd=cwd), status)


def printed(code, folder):
    (folder / "example.py").write_text(code)
    command = [sys.executable, "example.py"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)
    assert not done.returncode, done.stderr
    return done.stdout


def wait_for(process, folder, pattern):
    while not any(folder.glob(pattern)):
        assert process.poll() is None, process.communicate()
        time.sleep(0.005)


def kill_when(process, folder, pattern, number=signal.SIGKILL):
    """Signals the job as soon as it has written a matching file, and returns its log."""
    wait_for(process, folder, pattern)
    process.send_signal(number)
    return finish(process, -number if number == signal.SIGKILL else 128 + number)[1]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
