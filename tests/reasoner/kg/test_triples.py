import pytest

from reasoner import InputError
from reasoner.kg.triples import read_triples

FACTS = [("007", "works at", "Camden,_Maine"), ("Å\x85a", "r", "\\u0022b\xa0c")]
CLEAN = "".join("\t".join(fact) + "\n" for fact in FACTS)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.rstrip(),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "\n" + CLEAN.replace("\n", "\n\t\t\n"),
        CLEAN.replace("\t", " \t "),
        "".join("\t".join(f'"{name}"' for name in fact) + "\n" for fact in FACTS),
        "Head\tRelation\tTail\n" + CLEAN,
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    (tmp_path / "train.txt").write_bytes(text.encode())
    assert read_triples(tmp_path / "train.txt") == FACTS


@pytest.mark.parametrize(
    ("line", "cause"),
    [(b"a\tb", "expected head"), (b"a\t\tc", "expected head"), (b"caf\xe9\tb\tc", "not UTF-8")],
)
def test_a_bad_line_is_named(tmp_path, line, cause):
    (tmp_path / "train.txt").write_bytes(CLEAN.encode() + line)
    with pytest.raises(InputError, match=rf"train.txt:3: .*{cause}"):
        read_triples(tmp_path / "train.txt")
