"""Users' text files."""

import gzip
import io
import zlib
from pathlib import Path

from reasoner.errors import InputError, LimitError

MAX_BYTES = 2**30


def read_text(path: Path) -> str:
    """Reads UTF-8, without a byte-order mark and with every line ending as `\\n`.

    A file named `*.gz` is decompressed.
    """
    try:
        size, data = path.stat().st_size, io.BytesIO()
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            # `read(n)` allocates n bytes, whatever the file holds.
            while max(size, data.tell()) <= MAX_BYTES and data.write(file.read(2**20)):
                pass
        if max(size, data.tell()) > MAX_BYTES:
            raise LimitError(f"{path}: holds more than the limit of {MAX_BYTES >> 30} GiB of text")
        data.seek(0)
        return io.TextIOWrapper(data, "utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: the file is not UTF-8; save it as UTF-8") from None
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{path}: is cut short, or not a gzip file") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
