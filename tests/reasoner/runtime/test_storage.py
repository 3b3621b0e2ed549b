import numpy as np
import pytest

from reasoner import InputError
from reasoner.runtime import storage


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "a.json"
    storage.write_json(path, {"a": 1})
    with pytest.raises(TypeError):
        storage.write_json_lines(path, [{"a": 2}, {"a": object()}])
    assert storage.read_json(path) == {"a": 1}
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"format_version": 99}', "upgrade"),
        ("{}", "no format version"),
        ("{", "not valid JSON"),
        ("[NaN]", "finite"),
        ("[1e999]", "finite"),
    ],
)
def test_foreign_and_newer_files_are_refused(tmp_path, text, cause):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        storage.read_json(tmp_path / "a.json")


def test_pickles_are_not_loaded(tmp_path):
    np.savez(tmp_path / "a.npz", format_version=1, a=np.array([{}], object))
    with pytest.raises(InputError, match="cannot be read"):
        storage.read_arrays(tmp_path / "a.npz")


def test_a_line_separator_in_a_name_does_not_end_a_record(tmp_path):
    records = [{"name": "a\u2028b\x85c\rd"}]
    storage.write_json_lines(tmp_path / "a.jsonl", records)
    assert [record for _, record in storage.read_json_lines(tmp_path / "a.jsonl")] == records


def test_appending_drops_a_line_that_was_cut_short(tmp_path):
    path = tmp_path / "log.jsonl"
    storage.append_json_line(path, {"step": 1})
    path.write_bytes(path.read_bytes() + b'{"step": 2, "lo')
    storage.append_json_line(path, {"step": 3})
    assert [record for _, record in storage.read_json_lines(path)] == [{"step": 1}, {"step": 3}]
