import pytest

from tests.launch.jobs import SMALL, run


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A small run of launch.grid: its folder, its standard output and its standard error."""
    home = tmp_path_factory.mktemp("home")
    return home / "runs/demo-full-standard-0", *run("grid", *SMALL, cwd=home)
