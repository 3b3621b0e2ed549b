"""Folders are on a file system."""

import re
from pathlib import Path

from reasoner.errors import InputError

_ADDRESS = re.compile(r"[^/]+:/")  # A `Path` keeps one slash of `gs://`.


def check_not_an_address(path: str | Path, place: str) -> None:
    """Or `gs://bucket/run` would become a local folder named `gs:`."""
    if _ADDRESS.match(str(path)):
        raise InputError(
            f"{place} is an address, not a path; give a folder here, or mount the storage"
        )
