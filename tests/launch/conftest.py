import pytest

from tests.launch.commands import SMALL, SMALL_HORN, run


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A small run of launch.grid: its folder, its standard output and its standard error."""
    home = tmp_path_factory.mktemp("home")
    return home / "runs/demo-full-standard-0", *run("grid", *SMALL, cwd=home)


@pytest.fixture(scope="session")
def finished_paper(tmp_path_factory):
    """The folder of the same run with --method=paper."""
    workdir = tmp_path_factory.mktemp("paper")
    run("grid", *SMALL, "--method=paper", f"--workdir={workdir}")
    return workdir


@pytest.fixture(scope="session")
def finished_horn(tmp_path_factory):
    """A small run of launch.horn: its folder and its standard output."""
    home = tmp_path_factory.mktemp("home")
    return home / "runs/horn-250-standard-0", run("horn", *SMALL_HORN, cwd=home)[0]
