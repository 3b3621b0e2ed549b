"""Versioned JSON and NPZ files. Each is written whole or not at all, and none holds a pickle."""

import json
import math
import os
import shutil
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np

from reasoner.errors import InputError, writing_to
from reasoner.runtime.paths import check_not_an_address
from reasoner.runtime.text import read_text

FORMAT_VERSION = 3

Arrays = dict[str, np.ndarray]


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Opens a file that takes the place of `path` once all of it is on the disk."""
    check_not_an_address(path, str(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with writing_to(path), partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yields a folder that, once it is full, takes the place of an absent or empty one."""
    check_not_an_address(path, str(path))
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path}: is not empty; choose another folder")
    path = path.resolve()
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        partial.mkdir(parents=True)
        yield partial
        partial.replace(path)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    with replacing(path) as file:
        file.write(_encode(content, indent=2))


def read_json(path: Path) -> dict[str, Any]:
    return decode(read_text(path), str(path))


def version_of(path: Path) -> int:
    """Of a file that `read_json` has accepted."""
    return int(_DECODER.decode(read_text(path))["format_version"])


def read_json_if_sound(path: Path) -> dict[str, Any]:
    """Empty for a file that is missing or damaged."""
    try:
        return read_json(path)
    except InputError:
        return {}


def write_json_lines(path: Path, records: Iterable[Mapping[str, Any]]) -> None:
    """Every line carries the version, so that lines picked from a file are still a file."""
    with replacing(path) as file:
        file.writelines(_encode(record) for record in records)


def append_json_line(path: Path, record: Mapping[str, Any], *, sync: bool = False) -> None:
    """Also drops a last line that a kill or a full disk left unfinished.

    With `sync`, it returns only once the line is on the disk.
    """
    with writing_to(path), path.open("a+b") as file:
        file.seek(max(file.tell() - 1, 0))
        if file.read() not in (b"", b"\n"):
            file.truncate(path.read_bytes().rfind(b"\n") + 1)
        file.write(_encode(record))
        if sync:
            file.flush()
            os.fsync(file.fileno())


def read_json_lines(path: Path, *, appended: bool = False) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yields each record after its place, `file:line`. One `appended` to may end mid-line."""
    if appended:
        lines = path.read_bytes().decode(errors="replace").split("\n")[:-1]
    else:
        lines = read_text(path).split("\n")
    for number, line in enumerate(lines, 1):
        if line.strip():
            place = f"{path}:{number}"
            yield place, decode(line, place)


def read_log(path: Path) -> Iterator[dict[str, Any]]:
    """The whole records of a file that is appended to, if there is one."""
    for line in path.read_bytes().split(b"\n") if path.exists() else ():
        with suppress(ValueError):
            yield decode(line.decode(), str(path))


def write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    """Large ones are not compressed: they would take long to write, and seconds to open."""
    is_large = sum(np.asarray(each).nbytes for each in arrays.values()) > 2**25
    with replacing(path) as file:
        save = np.savez if is_large else np.savez_compressed
        save(file, format_version=FORMAT_VERSION, **arrays)


def read_arrays(path: Path) -> Arrays:
    try:
        with path.open("rb") as file:
            arrays = dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error):
        raise InputError(f"{path}: cannot be read: it is damaged, or not gridhorn's") from None
    _check_version(arrays.pop("format_version", np.array(None)).item(), str(path))
    return arrays


def pack_json(value: Any) -> np.ndarray:
    """JSON as an array of bytes. NumPy's own strings pad every name to the longest."""
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def unpack_json(array: np.ndarray) -> Any:
    return json.loads(array.tobytes())


def _encode(content: Mapping[str, Any], indent: int | None = None) -> bytes:
    stamped = {**content, "format_version": FORMAT_VERSION}
    return (json.dumps(stamped, indent=indent, ensure_ascii=False, allow_nan=False) + "\n").encode()


def _finite(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ValueError(f"{text} is not a finite number")
    return value


_DECODER = json.JSONDecoder(parse_float=_finite, parse_constant=_finite)


def decode(text: str, place: str) -> dict[str, Any]:
    try:
        content = _DECODER.decode(text)
    except ValueError as error:
        raise InputError(f"{place}: not valid JSON: {error}") from None
    _check_version(content.pop("format_version", None) if type(content) is dict else None, place)
    return content


def _check_version(version: object, place: str) -> None:
    if not isinstance(version, int):
        raise InputError(f"{place}: has no format version, so gridhorn did not write it")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{place}: has format version {version}, and this release reads up to"
            f" {FORMAT_VERSION}; upgrade gridhorn"
        )
