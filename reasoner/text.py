"""Users' text files."""

from pathlib import Path

from reasoner.errors import InputError


def read_text(path: Path) -> str:
    """Reads UTF-8, without a byte-order mark and with every line ending as `\\n`."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: the file is not UTF-8; save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
