import json

import pytest

from tests.launch.commands import run

LABELS = {
    "born in": "birthplace",
    "p_city1": "Oslo",
    "p_city2": "Twin",
    "p_city3": "Twin",
    "p_city4": "5",
    "p1": "Pat",
}


@pytest.fixture
def prove(home, tmp_path):
    (tmp_path / "labels.tsv").write_text("".join(f"{n}\t{label}\n" for n, label in LABELS.items()))

    def call(program, *arguments, status=0):
        (tmp_path / "kb.pl").write_text(program)
        flags = f"--grid_run={home / 'run'}", "--labels=labels.tsv", "--kb=kb.pl", "--format=jsonl"
        output, errors = run("prove", *flags, "--all", *arguments, status=status, cwd=tmp_path)
        return [json.loads(line)["answers"] for line in output.splitlines()], errors

    return call


def test_labels_stand_for_their_ids_in_a_program(prove):
    program = """watched('Oslo'). birthplace(City) :- birthplace(_, City).
    hit(P) :- watched(C), birthplace(P, C), \\+ birthplace(P, '5'), P == 007.
    size(N) :- aggregate_all(count, birthplace(_, 'Oslo'), N), N = 5.
    """
    queries = "hit(P)", "size(N)", "birthplace('Oslo'), birthplace('Pat', C)"
    found, errors = prove(program, *(f"--query={query}" for query in queries))
    assert found == [[{"P": "007"}], [{"N": 5}], [{"C": "p_city4"}]]
    assert "kb.pl" not in errors


@pytest.mark.parametrize(
    ("clause", "cause"),
    [
        ("q(b). q('Twin').", "kb.pl:2:7: 'Twin' is the label of p_city2, p_city3"),
        ("q(P) :- birthplace(P, 'Twin').", "kb.pl:2:1: 'Twin' is the label of"),
        ("q(P) :- birthplace(P, Oslo).", "kb.pl:2:1: Oslo is a variable here"),
    ],
)
def test_a_label_that_is_ambiguous_or_unquoted_is_an_error_at_its_place(prove, clause, cause):
    assert cause in prove(f"q(a).\n{clause}\n", "--query=q(X)", status=2)[1]


def test_a_name_that_the_graph_lacks_is_pointed_out(prove):
    _, errors = prove("q(P) :- birthplace(P, p_cty1).", "--query=q(P)", status=1)
    assert "kb.pl:1:1: warning: the graph has no entity 'p_cty1'; did you mean p_city1" in errors


def test_labels_work_in_a_program_without_a_run(tmp_path):
    (tmp_path / "labels.tsv").write_text("q1\tann\nq2\tbob\np7\tknows\n")
    (tmp_path / "kb.pl").write_text("p7(q1, q2).\nfriend(X) :- knows(ann, X).\n")
    output, _ = run("prove", "--kb=kb.pl", "--labels=labels.tsv", "--query=friend(X)", cwd=tmp_path)
    assert "X = bob." in output


def test_labels_stand_for_their_ids_in_a_table(prove, tmp_path):
    (tmp_path / "ban.csv").write_text("city,id,fine\nOslo,,5\nTwin,p_city2,12.0\n")
    query = "--query=ban(C, _, N), birthplace(_, C)"
    found, errors = prove("", "--facts=ban.csv", query)
    assert found == [[{"C": "p_city1", "N": 5}, {"C": "p_city2", "N": 12}]]
    assert "labels in column 1 stand for their ids" in errors
    (tmp_path / "ban.csv").write_text("city,id,fine\nOslo,,5\nTwin,,12\n")
    assert "ban.csv:3: 'Twin' is the label of" in prove("", "--facts=ban.csv", query, status=2)[1]


def test_entities_and_relations_may_both_be_numbered(shared):
    flags = "--kb=kb.pl", "--labels=entities.dict", "--labels=relations.dict", "--query=knows(X, Y)"
    assert "knows(ann, bob)" in run("prove", *flags, cwd=shared / "cases/tables/numbered")[0]
