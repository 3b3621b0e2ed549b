import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def compilation_cache(tmp_path_factory):
    """The jobs that tests start share one, which is not the user's."""
    os.environ["JAX_COMPILATION_CACHE_DIR"] = str(tmp_path_factory.mktemp("compiled"))


@pytest.fixture(scope="session")
def shared():
    """The folder of real data sets, programs and rule files, which the project does not ship."""
    folder = os.environ.get("GRIDHORN_SHARED")
    if not folder or not Path(folder).is_dir():
        pytest.skip("GRIDHORN_SHARED does not name a folder")
    return Path(folder).resolve()
