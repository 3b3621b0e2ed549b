"""Keeps a second job out of a run folder, and lets a job in again after it was killed."""

import errno
import logging
from contextlib import AbstractContextManager
from pathlib import Path

import filelock

from reasoner.errors import InputError

LOCK, _LEASE = ".lock", ".lease"

_NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)  # as on some Lustre and NFS mounts
_LEASE_SECONDS = 30.0

_log = logging.getLogger(__name__)


def lock(workdir: Path) -> AbstractContextManager[object]:
    """Raises InputError if another job holds it."""
    try:
        return _acquire(workdir)
    except filelock.Timeout:
        raise InputError(f"{workdir}: another job is writing to this folder") from None


def _acquire(workdir: Path) -> AbstractContextManager[object]:
    try:
        return filelock.FileLock(workdir / LOCK, fallback_to_soft=False).acquire(blocking=False)
    except OSError as error:
        if error.errno not in _NO_FLOCK:
            raise
    # The system frees no such lock, so its job renews it for as long as it lives.
    if (path := workdir / _LEASE).exists():
        _log.info(
            "%s: has no flock; waiting to see if the job that holds %s lives", workdir, _LEASE
        )
    lease = filelock.SoftFileLease(path, lease_duration=_LEASE_SECONDS)
    return lease.acquire(timeout=1.5 * _LEASE_SECONDS)
