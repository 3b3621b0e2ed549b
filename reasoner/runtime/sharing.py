"""An object that many processes read, with one copy of its large arrays in memory."""

import mmap
import os
import pickle
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
from loky.backend import resource_tracker

from reasoner.errors import LimitError

_LARGE = 2**16  # bytes
_ALIGNED = 64


class Shared(NamedTuple):
    """A temporary file, with the start and the end of each large array in it, then of the rest."""

    path: str
    spans: tuple[tuple[int, int], ...]

    @staticmethod
    def of(content: Any) -> "Shared":
        large: list[memoryview] = []

        def is_small(buffer: pickle.PickleBuffer) -> bool:
            if buffer.raw().nbytes >= _LARGE:
                large.append(buffer.raw())
            return buffer.raw().nbytes < _LARGE

        rest, spans = cloudpickle.dumps(content, 5, buffer_callback=is_small), []
        descriptor, path = tempfile.mkstemp(prefix="gridhorn-")
        resource_tracker.register(path, "file")  # It is removed even if this process is killed.
        try:
            with os.fdopen(descriptor, "wb") as file:
                for part in (*large, rest):
                    file.write(bytes(-file.tell() % _ALIGNED))
                    spans.append((file.tell(), file.tell() + len(part)))
                    file.write(part)
        except OSError as error:
            Shared(path, ()).remove()
            raise LimitError(f"{path}: {error.strerror}; let TMPDIR name another folder") from None
        return Shared(path, tuple(spans))

    @property
    def nbytes(self) -> int:
        return self.spans[-1][1]

    def load(self) -> Any:
        with Path(self.path).open("rb") as file:
            whole = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
        *large, rest = (whole[start:end] for start, end in self.spans)
        return pickle.loads(rest, buffers=large)

    def remove(self) -> None:
        Path(self.path).unlink(missing_ok=True)
        resource_tracker.unregister(self.path, "file")
