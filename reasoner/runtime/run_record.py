"""What a run folder says of its own run: `config.json`, and a manifest of the files it wrote."""

import hashlib
import io
import logging
import re
import zipfile
import zlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from reasoner.errors import InputError
from reasoner.runtime import storage

MANIFEST = "manifest.json"
_RULES, _PRIORS = "rules.jsonl", "rules.priors.jsonl"

_REMEDY = "repeat the run's command to restore it"

_log = logging.getLogger(__name__)


class Fault(NamedTuple):
    lost: bool  # missing, cut short or damaged; if not, it may have been edited on purpose
    cause: str

    @property
    def message(self) -> str:
        return f"{self.cause}; {'' if self.lost else 'delete it and '}{_REMEDY}"


def read_config(workdir: Path, command: str) -> dict[str, Any]:
    """The `config.json` of a run of `python -m launch.<command>`."""
    if (workdir / MANIFEST).exists() and not (workdir / "config.json").exists():
        raise InputError(f"{workdir}: has lost its config.json, which nothing can restore")
    if not (workdir / "config.json").is_file():
        raise InputError(f"{workdir}: not a run folder; it has no config.json")
    config = storage.read_json(workdir / "config.json")
    if config.get("command") != command:
        raise InputError(
            f"{workdir}: holds a run of launch.{config.get('command')}, not launch.{command}"
        )
    if not all(isinstance(config.get(section), dict) for section in ("data", "settings")):
        raise InputError(f"{workdir / 'config.json'}: has lost its data or settings")
    return config


def record(workdir: Path, *names: str) -> None:
    """Notes these files as they are now. One that is absent is struck off."""
    entries = {name: entry for name, entry in _entries(workdir).items() if name not in names}
    entries |= {n: _describe((workdir / n).read_bytes()) for n in names if (workdir / n).exists()}
    storage.write_json(workdir / MANIFEST, {"files": entries})


def unrecorded(workdir: Path, names: Iterable[str]) -> list[str]:
    """The files that the manifest should list, and does not. Format 1 began without one."""
    if "given" not in _json(workdir / "config.json"):
        return []
    return [name for name in names if name not in _entries(workdir) and (workdir / name).exists()]


def verify(path: Path) -> None:
    """Before a file of a run is read: refuses a missing one, and warns of one that has changed."""
    if fault := find_fault(path):
        if not path.exists():
            raise InputError(fault.message)
        warn_once(fault.message)
    elif unrecorded(path.parent, [path.name]) and path.with_name("metrics.json").exists():
        warn_once(f"{path.with_name(MANIFEST)}: is missing or incomplete; {_REMEDY}")


@cache
def warn_once(message: str) -> None:
    _log.warning("warning: %s", message)


def find_fault(path: Path) -> Fault | None:
    """How a file differs from what its run wrote. None, too, for a file that is of no run."""
    written = _entries(path.parent).get(path.name) or _implied(path)
    if written is None:
        return None
    if not path.exists():
        return Fault(True, f"{path}: is missing from its run")
    found = _describe(data := path.read_bytes())
    if found["sha256"] == written.get("sha256"):
        return None
    lines = written.get("lines", 0)
    size = f": it has {found['lines']:,} of {lines:,} lines" * (found["lines"] < lines)
    size = "" if path.suffix == ".npz" else size
    if _is_damaged(path, data, found, written):
        return Fault(True, f"{path}: is cut short or damaged{size}")
    if "sha256" in written or size:
        return Fault(False, f"{path}: has changed since its run wrote it{size}")
    return None


def _describe(data: bytes) -> dict[str, Any]:
    return {
        "bytes": len(data),
        "lines": data.count(b"\n"),
        "sha256": hashlib.sha256(data).hexdigest(),
        "last_line_crc32": zlib.crc32(data.rstrip().rpartition(b"\n")[2]),
    }


def _is_damaged(path: Path, data: bytes, found: dict[str, Any], written: dict[str, Any]) -> bool:
    if path.suffix == ".npz":
        try:
            return zipfile.ZipFile(io.BytesIO(data)).testzip() is not None
        except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError):
            return True
    if path.suffix == ".json":
        return not _json(path)
    if "sha256" in written:
        ends_elsewhere = found["last_line_crc32"] != written.get("last_line_crc32")
        return ends_elsewhere and found["bytes"] < written.get("bytes", 0)
    ending = {".jsonl": b"}", ".html": b"</html>"}.get(path.suffix, b".")
    return not data.rstrip().endswith(ending) and bool(data or written.get("lines", 1))


def _entries(workdir: Path) -> dict[str, dict[str, Any]]:
    files = _json(workdir / MANIFEST).get("files")
    return {n: e for n, e in files.items() if type(e) is dict} if type(files) is dict else {}


def _implied(path: Path) -> dict[str, Any] | None:
    """What the other files tell of one that the manifest lacks: that it exists, and its lines."""
    config = _json(path.with_name("config.json"))
    names = {
        "grid": ("graph.npz", _RULES, _PRIORS, "calibration.json"),
        "horn": ("program.pl", "train_queries.txt", "test_queries.txt", "guide.npz"),
    }.get(str(config.get("command")))
    if names is None or path.name not in (*names, "report.html", "metrics.json"):
        return None
    metrics, rules = _json(path.with_name("metrics.json")), path.with_name(_RULES)
    if path.name == _PRIORS:  # They are written before the rules.
        if config.get("settings", {}).get("method") != "full" or not rules.exists():
            return None
        pattern = rb'^\{"rule": "([^(]*)\(.*"origin": "(?!imported)'
        relations = len(set(re.findall(pattern, rules.read_bytes(), re.MULTILINE)))
        return {"lines": relations} if relations else None
    if not (metrics or path.exists()):  # The run has not come so far.
        return None
    return {"lines": metrics.get("rules", 0)} if path.name == _RULES else {}


def _json(path: Path) -> dict[str, Any]:
    try:
        return storage.read_json(path)
    except InputError:
        return {}
