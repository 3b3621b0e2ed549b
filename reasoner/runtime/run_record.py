"""What a run folder says of its own run: `config.json`, and a manifest of the files it wrote."""

import hashlib
import io
import logging
import re
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from reasoner.errors import InputError
from reasoner.runtime import storage

MANIFEST = "manifest.json"

_REMEDY = "repeat the run's command to restore it"
# What the first release wrote, without a manifest.
_FORMAT_1 = {
    "grid": "graph.npz rules.jsonl rules.priors.jsonl calibration.json report.html metrics.json",
    "horn": "program.pl train_queries.txt test_queries.txt guide.npz report.html metrics.json",
}
_LEARNED_HEAD = re.compile(rb'^\{"rule": "([^(]*)\(.*"origin": "(?!imported)', re.MULTILINE)

_log = logging.getLogger(__name__)


class Fault(NamedTuple):
    lost: bool  # missing, cut short or damaged; if not, it may have been edited on purpose
    cause: str

    @property
    def message(self) -> str:
        return f"{self.cause}; {_REMEDY if self.lost else 'it is used as it is'}"


def read_config(workdir: Path, command: str) -> dict[str, Any]:
    """The `config.json` of a run of `python -m launch.<command>`."""
    if (workdir / MANIFEST).exists() and not (workdir / "config.json").exists():
        raise InputError(
            f"{workdir}: has lost its config.json; copy it from a run with the same data and flags"
        )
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
    """The sound files that the manifest lacks. It came with `given`, so older runs lack none."""
    if "given" not in _json(workdir / "config.json"):
        return []
    paths = (workdir / name for name in set(names) - _entries(workdir).keys())
    return sorted(path.name for path in paths if path.exists() and not find_fault(path))


def verify(path: Path) -> None:
    """Before a file of a run is read: refuses a missing one, and warns of one that has changed."""
    if fault := find_fault(path):
        if not path.exists():
            raise InputError(fault.message)
        _log.warning("warning: %s", fault.message)
    elif (
        path.with_name("metrics.json").exists()
        and _implied(path)
        and unrecorded(path.parent, [path.name])
    ):
        _log.warning("warning: %s: is missing or incomplete; %s", path.with_name(MANIFEST), _REMEDY)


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
    shorter = found["lines"] < written.get("lines", 0) and path.suffix != ".npz"
    size = f": it has {found['lines']:,} of {written['lines']:,} lines" if shorter else ""
    if _is_broken(path, data) or (shorter and not _ends_as_written(data, written)):
        return Fault(True, f"{path}: is cut short or damaged{size}")
    if "sha256" in written or shorter:
        return Fault(False, f"{path}: has changed since its run wrote it{size}")
    return None


def _describe(data: bytes) -> dict[str, Any]:
    return {
        "bytes": len(data),
        "lines": data.count(b"\n"),
        "sha256": hashlib.sha256(data).hexdigest(),
        "last_line_crc32": zlib.crc32(_last_line(data)),
    }


def _last_line(data: bytes) -> bytes:
    return data.rstrip().rpartition(b"\n")[2]


def _is_broken(path: Path, data: bytes) -> bool:
    """Whether no edit would leave a file of this kind so."""
    if path.suffix == ".npz":
        try:
            return zipfile.ZipFile(io.BytesIO(data)).testzip() is not None
        except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError):
            return True
    if path.suffix == ".json":
        return not _json(path)
    if path.suffix == ".html":
        return not data.rstrip().endswith(b"</html>")
    return b"\0" in data or (path.suffix == ".jsonl" and _last_line(data)[-1:] not in b"}")


def _ends_as_written(data: bytes, written: dict[str, Any]) -> bool:
    if written.get("last_relation"):
        return written["last_relation"].encode() in _last_line(data).partition(b":-")[0]
    return zlib.crc32(_last_line(data)) == written.get("last_line_crc32")


def _entries(workdir: Path) -> dict[str, dict[str, Any]]:
    files = _json(workdir / MANIFEST).get("files")
    return {n: e for n, e in files.items() if type(e) is dict} if type(files) is dict else {}


def _implied(path: Path) -> dict[str, Any] | None:
    """The entry for a file that the manifest lacks, as far as the run's other files tell it."""
    config = _json(path.with_name("config.json"))
    if path.name not in _FORMAT_1.get(str(config.get("command")), "").split():
        return None
    metrics, rules = _json(path.with_name("metrics.json")), path.with_name("rules.jsonl")
    if path.name == "rules.priors.jsonl":  # Under `full`, each relation that learned has a line.
        if config.get("settings", {}).get("method") != "full" or not rules.exists():
            return None
        relations = len(set(_LEARNED_HEAD.findall(rules.read_bytes())))
        return {"lines": relations} if relations else None
    if not (metrics or path.exists()):  # The run has not come so far.
        return None
    if path == rules:  # Rules and calibrations are both in the order of the relations.
        calibration = _json(path.with_name("calibration.json"))
        last = next(reversed(calibration.get("laws") or calibration.get("relations", [])), None)
        return {"lines": metrics.get("rules", 0), "last_relation": last}
    key = {"program.pl": "statements", "test_queries.txt": "queries"}.get(path.name)
    return {"lines": metrics.get("data", {}).get(key, 0)}


def _json(path: Path) -> dict[str, Any]:
    try:
        return storage.read_json(path)
    except InputError:
        return {}
