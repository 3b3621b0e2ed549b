import csv
import gzip
import io

import pytest

from reasoner import InputError, LimitError
from reasoner.kg import load_dataset
from reasoner.kg.files.rdf import read_rdf_labels
from reasoner.kg.files.triples import read_triples
from reasoner.runtime import text

FACTS = [
    ("007", "works at", "Camden,_Maine"),
    ("Å\x85a", "r;s", '"X"_(\\u0022b\xa0c)'),
    ("X", "r", "7"),
]
CLEAN = "".join("\t".join(fact) + "\n" for fact in FACTS)


def table(rows, **style):
    output = io.StringIO()
    csv.writer(output, **style).writerows(rows)
    return output.getvalue()


def read(tmp_path, content, name="facts.txt", **options):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_triples(tmp_path / name, **options)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "\n" + CLEAN.replace("\n", "\t\n\t\t\n"),
        CLEAN.replace("\t", " \t "),
        table(FACTS, delimiter="\t", quoting=csv.QUOTE_ALL),
        table(FACTS),
        table(FACTS, delimiter=";"),
        table(FACTS, quoting=csv.QUOTE_ALL).replace('","', '" , "'),
        table([["Our facts", "", ""], [], ["Head", "RELATION", "tail"], *FACTS]),
        ("Subject\tPredicate\tObject\n" + CLEAN).replace(
            "X\tr", "\ufeffSubject\tPredicate\tObject\nX\tr"
        ),
        table([["source", "target", "type"], *((h, t, r) for h, r, t in FACTS)]),
        table(
            [["source", "object", "subject", "relation"], *(("a\nb", t, h, r) for h, r, t in FACTS)]
        ),
    ],
)
def test_files_as_people_save_them(tmp_path, content):
    assert read(tmp_path, content) == FACTS
    assert read(tmp_path, gzip.compress(content.encode()), "facts.csv.gz") == FACTS


@pytest.mark.parametrize(
    ("header", "columns"),
    [(["To", "year", "From", "Kind"], "from,kind,to"), ([], "tail,_,head,relation")],
)
def test_columns_settle_other_tables(tmp_path, header, columns):
    content = table([header, *((t, "1999", h, r) for h, r, t in FACTS)])
    assert read(tmp_path, content, columns=columns.split(",")) == FACTS
    with pytest.raises(InputError, match="--columns"):
        read(tmp_path, content)


def test_a_first_row_like_no_other_gets_a_warning(tmp_path, caplog):
    (tmp_path / "facts.csv").write_text("who,what,whom\n" + "a,r,b\n" * 20)
    assert len(load_dataset(tmp_path / "facts.csv").facts) == 2
    assert "who, what, whom is read as a fact" in caplog.text


def test_two_usual_names_make_a_header_with_a_warning_unless_facts_use_them(tmp_path, caplog):
    assert read(tmp_path, "a,subject,object\nb,subject,maths")[0] == ("a", "subject", "object")
    assert not caplog.text
    assert read(tmp_path, "kind,subject,object\nr,a,b") == [("a", "r", "b")]
    assert "is read as a header, with the relation in column 1" in caplog.text


def test_commas_in_names_do_not_hide_a_short_row_between_tabs(tmp_path):
    with pytest.raises(InputError, match=r"facts.txt:3: .*missing or empty"):
        read(tmp_path, "a, b, c\tr\td\ne, f, g\tr\th\ni, j, k\tr\n")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"a,b", "expected head, relation and tail in 3 cells, found 2"),
        (b"a,,c", "the relation is empty"),
        (b"caf\xe9,b,c", "not UTF-8"),
        ("a,b,c".encode("utf-16-le"), "not UTF-8"),
        (b'a,b,"c\nd,e,f', "quote left open"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, cause):
    with pytest.raises(InputError, match=rf"facts.txt:4: .*{cause}"):
        read(tmp_path, table(FACTS).encode() + line)


def test_an_ambiguous_separator_and_a_cut_archive_are_refused(tmp_path):
    with pytest.raises(InputError, match="commas and semicolons"):
        read(tmp_path, "a,1;r;b,2")
    with pytest.raises(InputError, match="cut short"):
        read(tmp_path, gzip.compress(CLEAN.encode())[:-9], "facts.gz")


def test_the_limit_binds_the_decompressed_text(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "MAX_BYTES", 1000)
    with pytest.raises(LimitError):
        read(tmp_path, gzip.compress(CLEAN.encode() * 100), "facts.gz")


def test_rdf_keeps_resources_and_counts_literals(tmp_path, caplog):
    pytest.importorskip("pyoxigraph")
    caplog.set_level("INFO", "reasoner")
    turtle = '\ufeff@prefix : <urn:x:> .\r\n:a :r :b, [ :r :a ] ; :name "A"@en .'
    assert sorted(read(tmp_path, turtle, "facts.TTL")) == [
        ("_:b0", "urn:x:r", "urn:x:a"),
        ("urn:x:a", "urn:x:r", "_:b0"),
        ("urn:x:a", "urn:x:r", "urn:x:b"),
    ]
    assert "left out 1 " in caplog.text
    labels = '<urn:a> <http://www.w3.org/2000/01/rdf-schema#label> "Ä"@de, "A"@en-GB, "À"@fr .'
    (tmp_path / "labels.ttl").write_text(labels + turtle[1:], encoding="utf-8")
    assert read_rdf_labels(tmp_path / "labels.ttl") == {"urn:a": "A"}
    with pytest.raises(InputError, match=r"facts.nt:2: "):
        read(tmp_path, "<urn:a> <urn:r> <urn:b> .\n<urn:a> r <urn:b> .", "facts.nt")


@pytest.mark.parametrize(("size", "held_out"), [(1, 0), (9, 0), (50, 5)])
def test_one_file_is_split_whatever_its_order(tmp_path, size, held_out):
    lines = [f"a{i},r,b{i}\n" for i in range(size)]
    (tmp_path / "a.csv").write_text("".join(lines))
    (tmp_path / "b.csv").write_text("".join(lines[::-1] + lines))
    dataset = load_dataset(tmp_path / "a.csv")
    assert (len(dataset.facts), len(dataset.valid), len(dataset.test)) == (size, held_out, held_out)
    assert dataset.checksum == load_dataset(tmp_path / "b.csv").checksum
