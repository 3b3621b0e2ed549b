import gzip
import tracemalloc

import pytest

from reasoner.errors import LimitError
from reasoner.runtime import text


def test_a_small_file_takes_little_memory(tmp_path):
    (tmp_path / "a.txt").write_text("a")
    tracemalloc.start()
    assert text.read_text(tmp_path / "a.txt") == "a"
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**21


def test_the_limit_is_on_the_unpacked_text(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "MAX_BYTES", 3 * 2**20)
    (path := tmp_path / "a.gz").write_bytes(gzip.compress(b"a" * text.MAX_BYTES))
    assert len(text.read_text(path)) == text.MAX_BYTES
    path.write_bytes(gzip.compress(b"a" * (text.MAX_BYTES + 1)))
    with pytest.raises(LimitError):
        text.read_text(path)
