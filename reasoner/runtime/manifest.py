"""The checksums of the files that a run wrote, and how a file differs from its own."""

import hashlib
import io
import logging
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from reasoner.errors import InputError
from reasoner.runtime import migration, storage

MANIFEST = "manifest.json"

_REMEDY = "repeat the run's command to restore it"

_log = logging.getLogger(__name__)


class Files(NamedTuple):
    """What a command writes into its run folder."""

    inputs: tuple[str, ...]
    learned: tuple[str, ...]  # made together; a run may have only the first
    results: tuple[str, ...]  # which follow from the learned ones
    selected: tuple[str, ...] = ()  # from the learned ones, and like them made together


class Fault(NamedTuple):
    lost: bool  # missing or broken; if not, it may have been edited on purpose
    cause: str

    @property
    def message(self) -> str:
        return f"{self.cause}; {_REMEDY if self.lost else 'it is used as it is'}"


def record(workdir: Path, *names: str) -> None:
    """Notes these files as they are now. One that is absent is struck off."""
    entries = {name: entry for name, entry in _entries(workdir).items() if name not in names}
    entries |= {n: _describe((workdir / n).read_bytes()) for n in names if (workdir / n).exists()}
    storage.write_json(workdir / MANIFEST, {"files": entries})


def unrecorded(workdir: Path, names: Iterable[str]) -> list[str]:
    """The sound files that the manifest should have, and lacks."""
    if migration.predates_manifests(workdir):
        return []
    paths = (workdir / name for name in set(names) - _entries(workdir).keys())
    return sorted(path.name for path in paths if path.exists() and not find_fault(path))


def verify(path: Path) -> None:
    """Before a file of a run is read: refuses a missing one, and warns of one that has changed."""
    if fault := find_fault(path):
        if not path.exists():
            raise InputError(fault.message)
        _log.warning("warning: %s", fault.message)
    elif _entry(path) is not None and unrecorded(path.parent, [path.name]):
        _log.warning("warning: %s: is missing or incomplete; %s", path.with_name(MANIFEST), _REMEDY)


def is_as_written(path: Path) -> bool:
    """Whether a manifest vouches for it."""
    checksum = _entries(path.parent).get(path.name, {}).get("sha256")
    return path.exists() and checksum == _describe(path.read_bytes())["sha256"]


def find_fault(path: Path) -> Fault | None:
    """How a file differs from what its run wrote. None, too, for a file that is of no run."""
    if (written := _entry(path)) is None:
        return None
    if not path.exists():
        return Fault(True, f"{path}: is missing from its run")
    found = _describe(data := path.read_bytes())
    if found["sha256"] == written.get("sha256"):
        return None
    shorter = found["lines"] < written.get("lines", 0) and path.suffix != ".npz"
    size = f": it has {found['lines']:,} of {written['lines']:,} lines" if shorter else ""
    if _is_broken(path, data):
        return Fault(True, f"{path}: is cut short or damaged{size}")
    if "sha256" in written or shorter:
        return Fault(False, f"{path}: has changed since its run wrote it{size}")
    return None


def _describe(data: bytes) -> dict[str, Any]:
    checksum = hashlib.sha256(data).hexdigest()
    return {"bytes": len(data), "lines": data.count(b"\n"), "sha256": checksum}


def _is_broken(path: Path, data: bytes) -> bool:
    """Whether no edit would leave a file of this kind so."""
    if path.suffix == ".npz":
        try:
            return zipfile.ZipFile(io.BytesIO(data)).testzip() is not None
        except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError):
            return True
    if path.suffix == ".json":
        return not storage.read_json_if_sound(path)
    end = {".html": b"</html>", ".jsonl": b"}"}.get(path.suffix, b"")
    return not data or b"\0" in data or not data.rstrip().endswith(end)


def _entry(path: Path) -> dict[str, Any] | None:
    return _entries(path.parent).get(path.name) or migration.implied_entry(path)


def _entries(workdir: Path) -> dict[str, dict[str, Any]]:
    files = storage.read_json_if_sound(workdir / MANIFEST).get("files")
    return {n: e for n, e in files.items() if type(e) is dict} if type(files) is dict else {}
