import json
import re
import shlex

import pytest

from reasoner import InputError
from reasoner.kg import load_dataset
from reasoner.kg.data.fact_table import as_negatives, as_triples
from reasoner.kg.files.triples import open_facts

GRAPHML = """<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="k" for="edge" attr.name="relation"><default>r</default></key>
<graph edgedefault="undirected"><node id="a"/><edge source="a" target="b"/>
<edge source="b" target="c" directed="true"><data key="k">s</data></edge></graph></graphml>"""
APOC = [
    {"type": "node", "id": "0", "labels": ["P"], "properties": {"type": "x"}},
    {"type": "relationship", "id": "0", "label": "R", "start": {"id": "0"}, "end": {"id": "1"}},
]
CYTOSCAPE = {
    "data": [],
    "directed": False,
    "elements": {"edges": [{"data": {"source": "a", "target": "b"}}]},
}
SPARQL = {
    "head": {"vars": [*"spo"]},
    "results": {"bindings": [{v: {"value": v * 2} for v in "spo"}]},
}


def facts_of(source, **options):
    dataset = load_dataset(source, **options)
    return ", ".join(sorted(map(" ".join, dataset.vocabulary.decode(dataset.facts))))


@pytest.mark.parametrize(
    ("extension", "content", "facts"),
    [
        ("csv", "id:START_ID(P),:END_ID(F),type,:TYPE\n1,1,x,R\n2,3,y,R", "P:1 R F:1, P:2 R F:3"),
        ("csv", ":START_ID(P),:END_ID(F),:TYPE\n1,2,R", "1 R 2"),
        ("csv", "_id,_labels,type,_start,_end,_type\n0,:P,x,,,\n,,,0,1,R", "0 R 1"),
        ("json", "\n".join(map(json.dumps, APOC)), "0 R 1"),
        ("tsv", "subject\trelation\tobject\tpredicate\na\t\tb\tr", "a r b"),
        ("tsv", "node1\tlabel\tnode2\trank\na\tr\tb\tnormal\na\tr\tc\tdeprecated", "a r b"),
        ("csv", "Source,Target,Type,Label\na,b,Undirected,r\nb,c,Directed,", "a r b, b g c, b r a"),
        ("graphml", GRAPHML, "a r b, b r a, b s c"),
        ("json", '{"directed": false, "links": [{"source": 1, "target": 2}]}', "1 g 2, 2 g 1"),
        ("json", '{"directed": true, "edges": [{"source": 1, "target": 2}]}', "1 g 2"),
        ("json", json.dumps(SPARQL), "ss pp oo"),
        ("jsonl", '{"head": "a", "relation": "r", "tail": ["b", 7]}', "a r 7, a r b"),
        ("txt", "protein1 protein2 fusion combined_score\np q 0 150", "p g q"),
        ("tsv", "#node1\tnode2\tnode1_string_id\tcombined_score\np\tq\t9.x\t.5", "p g q, q g p"),
        ("kg", "head_id:token\trelation_id:token\ttail_id:token\n1\t1\t2", "1 1 2"),
        ("inter", "user_id:token\titem_id:token\trating:float\n1\t1\t5", "user:1 g item:1"),
        ("csv", ",drug,disease\n0,d,flu", "d g flu"),
        ("csv", ",0,1,2\n0,a,r,b", "a r b"),
        ("csv", "Unnamed: 0,who,how,whom\n5,a,r,b", "a r b"),
        ("csv", "head,head_type,relation,tail,tail_type\nx,P,r,x,F\ny,P,r,z,F", "P:x r F:x, y r z"),
        ("csv", "relation,x_id,x_type,y_id,y_type\nr,1,gene,1,drug", "gene:1 r drug:1"),
        ("csv", "source_id,target_id,source,type\na,b,press,r", "a r b"),
        (
            "csv",
            "head,relation,tail\na,at,Acme Inc.\nb,at,Bolt Ltd.",
            "a at Acme Inc., b at Bolt Ltd.",
        ),
        ("csv", "from,to,directed\na,b,true\nb,c,Undirected", "a g b, b g c, c g b"),
        ("csv", "from,to,undirected\na,b,false\nb,c,true", "a g b, b g c, c g b"),
        ("csv", "from,to,labelE\na,b,r", "a r b"),
        ("json", json.dumps(CYTOSCAPE), "a g b, b g a"),
        ("csv", "head,relation,tail,class\na,r,b,0\na,r,c,1\na,r,d,2", "a r b, a r c, a r d"),
        ("csv", "head,relation,tail,known\na,r,b,false", "a r b"),
    ],
)
def test_a_known_layout_keeps_its_meaning(tmp_path, extension, content, facts):
    (path := tmp_path / f"g.{extension}").write_text(content)
    assert facts_of(path) == facts


@pytest.mark.parametrize(
    ("title", "true", "false"),
    [
        ("negated", "", "True"),
        ("label", "1", "-1"),
        ("Truth", "yes", "0"),
        ("qualifier", "", "NOT"),
        ("qualifier", "not stated", "NOT|enables"),
    ],
)
def test_a_row_that_is_marked_false_is_a_negative_and_no_fact(tmp_path, caplog, title, true, false):
    caplog.set_level("INFO", "reasoner")
    (path := tmp_path / "g.csv").write_text(f"x,y,z,{title}\na,r,b,{true}\na,r,c,{false}")
    table = open_facts(path, ["x", "y", "z"])
    assert list(table) == [(2, ("a", "r", "b"))]
    assert table.negatives() == [("a", "r", "c")]
    assert len(list(table.with_gaps())) == 2
    assert "left out 1 row marked false" in caplog.text


def test_a_mark_that_is_neither_true_nor_false_is_refused(tmp_path):
    (path := tmp_path / "g.csv").write_text("head,relation,tail,negated\na,r,b,\na,r,c,maybe")
    with pytest.raises(InputError, match=r"g.csv:3: negated is 'maybe'"):
        load_dataset(path)
    assert facts_of(path, columns=["head", "relation", "tail", "_"]) == "a r b, a r c"


@pytest.mark.parametrize(
    ("extension", "content", "cause"),
    [
        ("csv", "s,p,o,label\na,r,b,true\na,r,c,false\na,r,d,unsure", ":4: label is 'unsure'"),
        ("csv", "s,p,o,label\na,r,b,positive\na,r,c,negative", ":2: label is 'positive'"),
        ("csv", "s,p,o,directed\na,r,b,true\na,r,c,both", ":3: directed is 'both'"),
        ("csv", "0,1,2\na,r,b\nb,r,c", "numbers the columns"),
        ("txt", "a b 0.5\nb c 0.5\na d 0.5", "edges with weights"),
        ("txt", "".join(f"{n // 2} {n + 1} {n % 4}\n" for n in range(12)), "relations or weights"),
        ("txt", '"from" "to"\n"1" "a" "b"\n"2" "b" "c"', "row.names=FALSE"),
        ("json", '{"head": {"0": "a"}, "tail": {"0": "b"}}', 'orient="records"'),
        ("gexf", '<?xml version="1.0"?>\n<gexf></gexf>', "is GEXF"),
        ("net", "*Vertices 2\n1 a\n2 b", "Pajek"),
        ("mtx", "%%MatrixMarket matrix coordinate pattern general\n2 2 1\n1 2", "Matrix Market"),
    ],
)
def test_a_refusal_names_its_cause(tmp_path, extension, content, cause):
    (path := tmp_path / f"g.{extension}").write_text(content)
    with pytest.raises(InputError, match=cause):
        load_dataset(path)


def test_graphml_is_not_taken_for_rdf(tmp_path):
    (path := tmp_path / "g.xml").write_text(f'<?xml version="1.0"?>\n<!-- yEd -->\n{GRAPHML}')
    with pytest.raises(InputError, match="--file_format=graphml"):
        load_dataset(path)


@pytest.mark.parametrize(
    ("content", "columns", "apart", "same"),
    [
        ("person_id,film_id\n1,1", None, "person:1 g film:1", "1 g 1"),
        ("userId,filmId,label\n1,1,1\n2,1,0", ["userId", "filmId"], "user:1 g film:1", "1 g 1"),
        ("user,film,negated\n1,1,no\n2,1,yes", ["user", "film"], "user:1 g film:1", "1 g 1"),
        ("source,source_label,target,target_label,type\n1,P,1,F,r", None, "P:1 r F:1", "1 r 1"),
    ],
)
def test_numbers_that_two_kinds_may_share_need_a_flag(tmp_path, content, columns, apart, same):
    (path := tmp_path / "g.csv").write_text(content)
    with pytest.raises(InputError, match="may be two things or one") as refusal:
        load_dataset(path, header=True, columns=columns)
    flags = re.findall(r"--columns=(\S*)", str(refusal.value))
    readings = [facts_of(path, header=True, columns=shlex.split(f)[0].split(",")) for f in flags]
    assert readings == [apart, same]


@pytest.mark.parametrize(
    "content",
    [
        "user1,user2\n1,2\n2,3",
        "FromNodeId,ToNodeId\n1,2\n2,3",
        "paper_id,cited_paper_id\n1,2\n2,3",
        "id,parentID\n1,2\n2,3",
        "person_id,film_id\n1,2\n3,4",
        "work,sequel\n1,2\n2,Dune\nDune,3",
        "user_id,friend_id" + "".join(f"\n{n},{n + 1}\n{n + 1},{n}" for n in range(5)),
    ],
)
def test_ends_that_are_of_one_kind_or_share_no_number_need_no_flag(tmp_path, content):
    (path := tmp_path / "g.csv").write_text(content)
    rows = sorted(row.replace(",", " g ") for row in content.split("\n")[1:])
    assert facts_of(path, header=True) == ", ".join(rows)


def test_the_key_of_a_multigraph_is_its_relation_unless_it_numbers_the_edges(tmp_path):
    def facts(*keys, **more):
        links = [{"source": "a", "target": "b", "key": key} | more for key in keys]
        (path := tmp_path / "g.json").write_text(json.dumps({"multigraph": True, "links": links}))
        return facts_of(path)

    assert facts("knows", "likes", weight=0.5) == "a knows b, a likes b"
    assert facts(0, 1) == "a g b"
    assert facts("x", "y", type="r") == "a r b"
    with pytest.raises(InputError, match="key may or may not be the relation"):
        facts("e0", "e1")


def test_naming_the_columns_keeps_the_spelling_of_their_id_spaces(tmp_path):
    (path := tmp_path / "g.csv").write_text(":START_ID(P),:END_ID(F)\n1,1")
    assert facts_of(path, columns=[":START_ID(P)", ":END_ID(F)"]) == "P:1 g F:1"


def test_ids_of_two_types_stay_apart_across_files(tmp_path):
    header = "head,relation,tail,head_type,tail_type\n"
    (tmp_path / "train.csv").write_text(header + "1,r,2,P,F")
    (tmp_path / "test.csv").write_text(header + "2,r,3,P,F")
    assert facts_of(tmp_path) == "P:1 r F:2, P:2 r F:3"
    asked = open_facts(tmp_path / "test.csv", entities={"P:2", "F:3"})
    assert list(asked) == [(2, ("P:2", "r", "F:3"))]


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_a_frame_means_what_its_file_would(library):
    module = pytest.importorskip(library)
    data = {"object": [1, 2, 3], "predicate": [*"rrr"], "subject": [*"abc"]}
    data["negated"] = [False, True, None]
    frame = (module.table if library == "pyarrow" else module.DataFrame)(data)
    assert facts_of(frame) == "a r 1, c r 3"
    assert list(as_triples(frame)) == [("a", "r", "1"), ("c", "r", "3")]
    assert as_negatives(frame) == [("b", "r", "2")]


def test_a_named_index_is_a_column_where_one_is_needed():
    frame = pytest.importorskip("pandas").DataFrame({"n": [5], "x": "a", "y": "r", "z": "b"})
    assert facts_of(frame.set_index("n")) == "a r b"
    frame.columns = "n", "head", "relation", "tail"
    assert facts_of(frame.set_index(["head", "relation"])) == "a r b"


def test_the_shared_graphs_give_their_facts(shared):
    folder = shared / "cases/graphs"
    names = "clauses.pl empty-cells.csv kgtk.tsv neo4j.csv openke pipes.txt provenance.csv"
    for name in f"{names} records.jsonl spaces.txt".split():
        assert facts_of(folder / name) == facts_of(folder / "facts.tsv"), name
