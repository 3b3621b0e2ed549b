import errno
import fcntl
import os

import pytest

from launch.jobs import locking
from reasoner.errors import InputError


@pytest.fixture(autouse=True)
def _without_flock(monkeypatch):
    def flock(*_):
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))

    monkeypatch.setattr(fcntl, "flock", flock)
    monkeypatch.setattr(locking, "_LEASE_SECONDS", 0.6)


def test_without_flock_a_living_job_keeps_others_out(tmp_path):
    with locking.lock(tmp_path), pytest.raises(InputError, match="another job"):
        locking.lock(tmp_path)


def test_without_flock_a_job_gets_in_after_one_on_another_host_was_killed(tmp_path, caplog):
    with locking.lock(tmp_path):
        left = (tmp_path / ".lease").read_text()
    (tmp_path / ".lease").write_text(left.replace(os.uname().nodename, "other-host"))
    with caplog.at_level("INFO", "launch"), locking.lock(tmp_path):
        assert "has no flock" in caplog.text
