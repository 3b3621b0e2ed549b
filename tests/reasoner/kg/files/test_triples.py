import csv
import gzip
import io
import json
import re

import pytest

from reasoner import InputError, LimitError
from reasoner.kg import load_dataset
from reasoner.kg.files.rdf import read_rdf_labels
from reasoner.kg.files.triples import read_triples
from reasoner.logic import Atom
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
        table(FACTS, delimiter="|"),
        "# exported today\n" + table(FACTS, delimiter=" "),
        CLEAN.replace("\n", " .\n"),
        CLEAN.replace("\n", "\t.\n"),
        table([["name:START_ID(P)", ":END_ID", ":TYPE"], *((h, t, r) for h, r, t in FACTS)]),
        table([["subj", "pred", "obj", "source"], *((*fact, "survey") for fact in FACTS)]),
        table([["id", "node1", "label", "node2"], *(("e", *fact) for fact in FACTS)]),
        table([["?o", "?p", "?s"], *(fact[::-1] for fact in FACTS)]),
        table(
            [["Source", "Target", "Type", "Label"], *((h, t, "Directed", r) for h, r, t in FACTS)]
        ),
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
    [(["Whom", "year", "Who", "Kind"], "who,kind,whom"), ([], "tail,_,head,relation")],
)
def test_columns_settle_other_tables(tmp_path, header, columns):
    content = table([header, *((t, "1999", h, r) for h, r, t in FACTS)])
    assert read(tmp_path, content, columns=columns.split(",")) == FACTS
    with pytest.raises(InputError, match="--columns"):
        read(tmp_path, content)


def test_a_first_row_like_no_other_is_asked_about(tmp_path):
    (path := tmp_path / "facts.csv").write_text("who,what,whom\n" + "a,r,b\n" * 20)
    with pytest.raises(InputError, match=r"who, what, whom looks like a header.*--noheader"):
        load_dataset(path)
    assert facts_of(path, header=True) == {("a", "r", "b")}
    assert facts_of(path, header=False) == {("a", "r", "b"), ("who", "what", "whom")}


def test_two_usual_names_make_a_header_unless_facts_use_them(tmp_path, caplog):
    caplog.set_level("INFO", "reasoner")
    assert read(tmp_path, "a,subject,object\nb,subject,maths")[0] == ("a", "subject", "object")
    assert read(tmp_path, "how,subject,object\nr,a,b") == [("a", "r", "b")]
    assert "relation: column 1 (how)" in caplog.text


def test_commas_in_names_do_not_hide_a_short_row_between_tabs(tmp_path):
    with pytest.raises(InputError, match=r"facts.txt:3: .*missing or empty"):
        read(tmp_path, "a, b, c\tr\td\ne, f, g\tr\th\ni, j, k\tr\n")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"a,b", "expected head, relation and tail in 3 cells, found 2"),
        (b'a,b,"c\nd,e,"f', "quote left open"),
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
    caplog.set_level("INFO", "reasoner")
    turtle = '\ufeff@prefix : <urn:x:> .\r\n:a :r :b, [ :r :a ] ; :name "A"@en .'
    (tmp_path / "facts.TTL").write_text(turtle, encoding="utf-8")
    dataset = load_dataset(tmp_path / "facts.TTL")
    assert sorted(dataset.vocabulary.decode(dataset.facts)) == [
        ("_:b0", "urn:x:r", "urn:x:a"),
        ("urn:x:a", "urn:x:r", "_:b0"),
        ("urn:x:a", "urn:x:r", "urn:x:b"),
    ]
    assert "left out 1 " in caplog.text
    labels = '<urn:a> <http://www.w3.org/2000/01/rdf-schema#label> "Ä"@de, "A"@en-GB, "À"@fr .'
    (tmp_path / "labels.ttl").write_text(labels + turtle[1:], encoding="utf-8")
    assert read_rdf_labels(tmp_path / "labels.ttl", "ttl", True) == {"urn:a": "A"}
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


def facts_of(path, **options):
    dataset = load_dataset(path, **options)
    return {*dataset.vocabulary.decode(dataset.facts), *dataset.vocabulary.value_facts()}


@pytest.mark.parametrize(
    ("name", "kind", "content"),
    [
        ("a.jsonl", "jsonl", "\n".join(json.dumps({"o": t, "s": h, "p": r}) for h, r, t in FACTS)),
        ("a.json", "json", json.dumps({"triples": FACTS})),
        ("a.pl", "prolog", "\n".join(f"{Atom(r, (h, t))}." for h, r, t in FACTS)),
        ("a.txt", "tuples", repr(FACTS)),
    ],
)
def test_the_extension_or_a_flag_names_the_format(tmp_path, name, kind, content):
    for each in (name, "other.csv"):
        (tmp_path / each).write_text(content, encoding="utf-8")
    assert facts_of(tmp_path / "other.csv", file_format=kind) == set(FACTS)
    assert name == "a.txt" or facts_of(tmp_path / name) == set(FACTS)


@pytest.mark.parametrize(
    ("line", "kind"), [("('a', 'r', 'b')", "tuples"), ("r(a, b).", "prolog"), ('{"s": 1}', "jsonl")]
)
def test_another_format_is_not_read_as_a_table(tmp_path, line, kind):
    with pytest.raises(InputError, match=f"--file_format={kind}"):
        read(tmp_path, f"{line}\n" * 3)


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("a,b\nb,c", None),
        ("% a comment\na b\nb c", None),
        ("Source,Target,Weight\na,b,1\nb,c,2.5", None),
        ("a,b,1\nb,c,2", ["head", "tail", "_"]),
        ("x,y,z\nb,1,a\nc,2,b", ["z", "x"]),
        ("source,target\nb,a\nc,b", ["tail", "head"]),
    ],
)
def test_edges_are_named_after_their_file(tmp_path, content, columns):
    found = read(tmp_path, content, "knows.csv", columns=columns)
    assert found == [("a", "knows", "b"), ("b", "knows", "c")]


@pytest.mark.parametrize("header", ["who,predicate,object,source", "subject,relation,what,end"])
def test_a_column_of_another_meaning_is_not_taken_for_an_end(tmp_path, header):
    with pytest.raises(InputError, match="give --columns"):
        read(tmp_path, f"{header}\na,r,b,c")


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        ("a,r,b\nc,,d\ne,r,", "csv:2: the relation is empty; 2 such rows are left out"),
        ("a,born,1999-03-01\nb,born,2001\na,r,b", "all tails of born are numbers or dates"),
        ("Zo\xeb,r,a\nZoe\u0308,r,b", "'Zoe\\u0308' and 'Zo\\xeb'"),
        ('1,r,2\n2,s,3\n"Doc" Ivo,r,Ivo', None),
    ],
)
def test_what_was_probably_not_meant_gets_a_warning(tmp_path, caplog, content, warning):
    (tmp_path / "facts.csv").write_text(content, encoding="utf-8")
    facts = facts_of(tmp_path / "facts.csv")
    warnings = [record.message for record in caplog.records if record.levelname == "WARNING"]
    if warning:
        assert any(warning in each for each in warnings)
    else:
        assert (warnings, min(facts)) == ([], ('"Doc" Ivo', "r", "Ivo"))


@pytest.mark.parametrize(
    ("content", "cause", "first"),
    [
        ("a,b,r\nb,c,r\nc,a,r", "the third column looks like the relation", "a r b"),
        ("r,a,b\nr,b,c\nr,c,a", "the first column looks like the relation", "a r b"),
        ("a,b,.5\nb,c,.7\nc,a,.9", "edges with weights", "a g b"),
        ("".join(f"u{i % 2},f{i},{i}\n" for i in range(6)), "edges with weights", "u0 g f0"),
        ("1,a,x\n2,b,y\n3,a,z", "row numbers", "a g x"),
        ("a,r,b,1\na,r,a,-1", "4 columns", "a r b"),
        ("source,who,relation,target\npress,a,r,b", "where a fact is from", "a r b"),
        ("source,target,verb\na,b,r", "verb may or may not be the relation", "a r b"),
        ("source,target,type,label\na,b,r,x", "type or label", "a r b"),
        ("source,target,label\na,b,1\na,a,0", "whether a row is true", "a g b"),
        (",user,film,rating\n0,a,b,5", "how strong an edge is", "a g b"),
    ],
)
def test_a_refusal_starts_with_a_flag_that_reads_the_file(tmp_path, content, cause, first):
    (path := tmp_path / "g.csv").write_text(content)
    with pytest.raises(InputError, match=cause) as refusal:
        load_dataset(path)
    columns = re.search(r"give --columns=(\S*\w)", str(refusal.value))[1].split(",")
    assert " ".join(min(facts_of(path, columns=columns))) == first


@pytest.mark.parametrize(
    ("content", "cause", "kind", "first"),
    [
        ("a,r,b.\nb,r,c.", "every tail ends with '.'", "table", ("a", "r", "b.")),
        ("a,r,b;\nb,r,c;\nc,r,d;", "every tail ends with ';'", "table", ("a", "r", "b;")),
        ('s,p,o,x\na,r,b,"1\nc,r,d,2"', "csv:2: a quoted cell takes in", "csv", ("a", "r", "b")),
        ("a,1;r;b,2", "commas and semicolons", "semicolons", ("a,1", "r", "b,2")),
        ("a b {'type': 'r'}\nb c {}", "NetworkX", "edgelist", ("a", "r", "b")),
    ],
)
def test_a_format_settles_marks_that_may_be_part_of_names(tmp_path, content, cause, kind, first):
    (path := tmp_path / "g.csv").write_text(content)
    with pytest.raises(InputError, match=f"{cause}.*--file_format={kind}"):
        load_dataset(path)
    assert min(facts_of(path, file_format=kind)) == first


def test_blank_nodes_of_two_files_stay_apart_and_no_context_is_fetched(tmp_path):
    for name in ("train", "test"):
        (tmp_path / f"{name}.nq").write_text(f"_:x <urn:r> <urn:{name}> <urn:graph> .")
    assert len({head for head, _, _ in facts_of(tmp_path)}) == 2
    with pytest.raises(InputError, match="never fetched"):
        read(tmp_path, '{"@context": "http://127.0.0.1:9/c", "@id": "urn:a"}', "a.jsonld")
    formula = "{ <urn:a> <urn:r> <urn:b> } <urn:says> 1 . <urn:c> <urn:r> <urn:d> ."
    assert read(tmp_path, formula, "a.n3") == [("urn:c", "urn:r", "urn:d")]


def test_openkes_folder_is_read_by_its_names(tmp_path):
    files = {"entity": "2\na b\t0\nc\t1", "relation": "1\nr 0", "train": "1\n1 0 0"}
    for name, content in files.items():
        (tmp_path / f"{name}2id.txt").write_text(content)
    assert facts_of(tmp_path) == {("c", "r", "a b")}
    with pytest.raises(InputError, match="give its folder"):
        load_dataset(tmp_path / "train2id.txt")
    (tmp_path / "test2id.txt").write_text("1\n1 2 0")
    with pytest.raises(InputError, match=r"test2id.txt:2: "):
        load_dataset(tmp_path)


def test_a_data_frame_follows_the_same_header_rules():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"note": 0, "Object": [7, None, 8], "subject": "a", "predicate": "r"})
    assert facts_of(frame) == {("a", "r", "7"), ("a", "r", "8")}
    assert facts_of(pd.DataFrame(FACTS)) == set(FACTS)
    assert facts_of(frame, columns=["note", "subject", "predicate"]) == {("0", "a", "r")}


@pytest.mark.parametrize(
    ("header", "row", "columns"),
    [
        ("source,target,label,type", "{h},{t},{r},x", "source,label,target"),
        ("edge_id,source,target,type", "{i},{h},{t},{r}", "source,type,target"),
        ("edge_id,source,target,type", "{i},{h},{t},{r}", "source,target,type"),
        ("source,target,relation", "{t},{h},{r}", "target,relation,source"),
        ("tail,relation,head", "{t},{r},{h}", "tail,relation,head"),
        ("subject_id,subject,predicate,object,object_id", "{i},{h},{r},{t},{i}", None),
        ("edge_id,source,target,type", "{i},{h},{t},{r}", None),
        ("relation_id,head,relation,tail", "{i},{h},{r},{t}", None),
        ("type,from,to,relationType", "relation,{h},{t},{r}", None),
        ("id,type,start,end,label", "{i},relationship,{h},{t},{r}", None),
        ("source,subject_uri,predicate,object", "wiki,{h},{r},{t}", None),
        ("head,relation,tail", "{h},{r},{t} .", None),
    ],
)
def test_named_columns_win_and_ids_yield_to_names(tmp_path, header, row, columns):
    facts = [(f"a{i}", f"r{i % 2}", f"b{i}") for i in range(5)]
    rows = (row.format(h=h, r=r, t=t, i=i) for i, (h, r, t) in enumerate(facts))
    (path := tmp_path / "g.csv").write_text("\n".join([header, *rows]))
    assert read_triples(path, columns and columns.split(",")) == facts


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        ("a,r,NULL\nb,r,c\n", "NULL is read as a name"),
        ("a,r,x;\nb,r,y;\nc,r,z;\n", "all tails end with a semicolon"),
        ('s,p,o,note\na,r,b,"5 inch\nb,r,c\nc,r,d,disk 3"\n', "takes in the next 2 rows"),
    ],
)
def test_stray_marks_get_a_warning(tmp_path, caplog, content, warning):
    (path := tmp_path / "g.csv").write_text(content)
    load_dataset(path)
    assert warning in caplog.text
