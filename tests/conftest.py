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


@pytest.fixture(scope="session")
def shared():
    """The folder of real data sets, programs and rule files, which the project does not ship."""
    folder = os.environ.get("GRIDHORN_SHARED")
    if not folder or not Path(folder).is_dir():
        pytest.skip("GRIDHORN_SHARED does not name a folder")
    return Path(folder).resolve()
