import compileall
import importlib.metadata
import json
import os
import tempfile
from pathlib import Path

import filelock
import pytest
from hypothesis import HealthCheck, settings

from tests.databases import postgres_server
from tests.launch.commands import OWN_GRAPH, ROOT, SMALL, SMALL_HORN, SMALL_PAPER, run, world

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_configure(config):
    """All tests, and the jobs that they start, share one folder and one compilation cache."""
    if hasattr(config, "workerinput"):
        if hasattr(os, "sched_setaffinity"):  # Or XLA's threads spin while they wait for a core.
            cores = sorted(os.sched_getaffinity(0))
            number, count = (
                int(config.workerinput["workerid"][2:]),
                config.workerinput["workercount"],
            )
            os.sched_setaffinity(0, cores[number::count] or cores)
    else:
        for package in ("reasoner", "grid_jax", "horn_jax", "launch"):
            compileall.compile_dir(ROOT / package, quiet=2)
        folder = tempfile.TemporaryDirectory(prefix="gridhorn-tests-")
        config.add_cleanup(folder.cleanup)
        os.environ["GRIDHORN_TEST_RUNS"] = folder.name
        os.environ["JAX_COMPILATION_CACHE_DIR"] = f"{folder.name}/compiled"
        os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0.1"
        # Runs this small spend most of their time compiling.
        os.environ["XLA_FLAGS"] = (
            "--xla_backend_optimization_level=1 --xla_llvm_disable_expensive_passes=true"
        )
        if importlib.metadata.version("jaxlib").startswith(
            "0.10."
        ):  # XLA aborts on a flag it lacks.
            os.environ["XLA_FLAGS"] += " --xla_cpu_use_fusion_emitters=false"


def once(name, make):
    """A folder that `make` fills for all test processes, and what it returned, by way of JSON."""
    home = Path(os.environ["GRIDHORN_TEST_RUNS"], name)
    with filelock.FileLock(home.with_suffix(".lock")):
        if not (result := home.with_suffix(".json")).exists():
            home.mkdir(exist_ok=True)
            result.write_text(json.dumps(make(home)))
    return home, json.loads(result.read_text())


@pytest.fixture(scope="session")
def finished():
    """A small run of launch.grid: its folder, its standard output and its standard error."""
    home, printed = once("full", lambda home: run("grid", *SMALL, "--workers=2", cwd=home))
    return home / "runs/demo-full-standard-0", *printed


@pytest.fixture(scope="session")
def finished_paper():
    """The folder of the same run with --method=paper."""
    return once(
        "paper", lambda home: run("grid", *SMALL_PAPER, "--workers=2", f"--workdir={home}")
    )[0]


@pytest.fixture(scope="session")
def finished_horn():
    """A small run of launch.horn: its folder and its standard output."""
    home, (output, _) = once("horn", lambda home: run("horn", *SMALL_HORN, cwd=home))
    return home / "runs/horn-250-standard-0", output


@pytest.fixture(scope="session")
def home():
    """A folder with a user's facts and rules, and their `run`."""

    def learn(home):
        (home / "facts.tsv").write_text(world("p"), encoding="utf-8")
        (home / "mine.pl").write_text(
            "citizen(X, Y) :- is(Y, X).\ncitizen(X, p_land0) :- 'born in'(X, p_city0).\n"
            "citizen(X, Y) :- 'born in'(X, p_city3), is(p_city3, Y)."
        )
        return run("grid", *OWN_GRAPH, cwd=home)

    return once("own", learn)[0]


@pytest.fixture(scope="session")
def shared():
    """The folder of real data sets, programs and rule files, which the project does not ship."""
    folder = os.environ.get("GRIDHORN_SHARED")
    if not folder or not Path(folder).is_dir():
        pytest.skip("GRIDHORN_SHARED does not name a folder")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def postgres():
    """The URL of a server on 127.0.0.1, to which a database's name is added."""
    with postgres_server() as url:
        yield url
