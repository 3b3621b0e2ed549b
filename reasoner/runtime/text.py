"""Users' files, as bytes and as text."""

import gzip
import io
import re
import zlib
from pathlib import Path

from reasoner.errors import InputError, LimitError

MAX_BYTES = 2**32
AS_COLUMNS, AS_ROWS = 4, 10  # bytes of memory that reading takes, for each one of a file

_UNPACK, _EXPORT = "unpack it first", "export it as CSV or Parquet"
_OTHER_KINDS = {  # how a file starts that is no text of ours, and what to do about it
    "a Git LFS pointer": (rb"version https://git-lfs", "fetch the file itself with: git lfs pull"),
    "an Excel workbook": (
        rb"PK\x03\x04.*(?:\[Content_Types\]\.xml|xl/|docProps/|_rels/)",
        "name it .xlsx, or give --file_format=xlsx",
    ),
    "an OpenDocument file": (rb"PK\x03\x04.*opendocument", "save it as .xlsx or CSV"),
    "an old or encrypted Office file": (rb"\xd0\xcf\x11\xe0", "save it as .xlsx or CSV"),
    "a ZIP archive": (rb"PK(?:\x03\x04|\x05\x06)", _UNPACK),
    "a tar archive": (rb".{257}ustar(?:\0|  \0)", _UNPACK),
    "a 7z or RAR archive": (rb"7z\xbc\xaf|Rar!\x1a", _UNPACK),
    "compressed with gzip": (rb"\x1f\x8b", "let its name end in .gz"),
    "compressed with bzip2": (rb"BZh\d1AY&SY", _UNPACK),
    "compressed with xz": (rb"\xfd7zXZ", _UNPACK),
    "compressed with Zstandard": (rb"\x28\xb5\x2f\xfd", _UNPACK),
    "a Parquet file": (rb"PAR1\x15", "name it .parquet, or give --file_format=parquet"),
    "an Arrow or Feather file": (rb"ARROW1\0", _EXPORT),
    "a SQLite database": (rb"SQLite format 3\0", _EXPORT),
    "a DuckDB database": (rb".{8}DUCK.\0\0", _EXPORT),
    "a NumPy or HDF5 file": (rb"\x93NUMPY|\x89HDF", _EXPORT),
    "a Python pickle": (rb"\x80[\x02-\x05]", _EXPORT),
    "a PDF or an image": (rb"%PDF-\d|\x89PNG|\xff\xd8\xff", "give the data itself"),
}


def check_room(source: Path | str, size: int, weight: int) -> None:
    """Refuses so many bytes of text if they are past the limit, or past the memory."""
    if size > MAX_BYTES:
        raise LimitError(f"{source}: holds more than the limit of {MAX_BYTES >> 30} GiB of text")
    if size > 2**24:
        from reasoner.runtime import memory  # Small files must not wait for psutil.

        reading = f"{source}: reading {size // 10**6:,} MB of text"
        memory.check_fits(reading, 0, weight * 10**6, size // 10**6, "MB")


def read_bytes(path: Path, *expected: str, weight: int = AS_ROWS) -> bytes:
    """Decompresses a file named `*.gz`. One of another kind is refused, unless it is `expected`."""
    try:
        size, data = path.stat().st_size, io.BytesIO()
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            data.write(start := file.read(512))
            _refuse_another_kind(path, start, expected)
            # `read(n)` allocates n bytes, whatever the file holds.
            check_room(path, size, weight)
            while data.write(file.read(2**20)):
                check_room(path, data.tell(), weight)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        with path.open("rb") as file:
            _refuse_another_kind(path, file.read(512), ("compressed with gzip",))
        raise InputError(f"{path}: is cut short, or not a gzip file") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    return data.getvalue()


def read_text(path: Path, newline: str | None = None, weight: int = AS_ROWS) -> str:
    """Reads UTF-8, without a byte-order mark. Lines end in `\\n`, or as they do if `newline=""`."""
    try:
        data = io.BytesIO(read_bytes(path, weight=weight))
        return io.TextIOWrapper(data, "utf-8-sig", newline=newline).read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: the file is not UTF-8; save it as UTF-8") from None


def _refuse_another_kind(path: Path, start: bytes, expected: tuple[str, ...]) -> None:
    for kind, (pattern, remedy) in _OTHER_KINDS.items():
        if kind not in expected and re.match(pattern, start, re.DOTALL):
            raise InputError(f"{path}: is {kind}; {remedy}")
