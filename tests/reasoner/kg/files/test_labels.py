"""The tables that commands take beside a graph: labels, queries, and facts to check."""

import pytest

from reasoner import InputError
from reasoner.kg.data.vocabulary import Vocabulary
from reasoner.kg.files.labels import label_table
from reasoner.logic.labels import Labels
from reasoner.run.folder import Folder
from reasoner.run.questions import read_facts, read_negatives, read_queries
from reasoner.runtime import storage

NUMBERED = ["0", "1", "2"], ["0", "1"]


def load_labels(paths, *ids):
    return Labels(label_table(paths, *ids), *ids)


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (tmp_path / name).write_text(content)
        return str(tmp_path / name)

    return write


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tsv", "q0\tname\nq1\tAnn\ta remark\nq2\tBob"),
        ("a.csv", "qid,english\nq1,Ann"),
        ("a.tsv", "id\tcategory\tname\nq1\tperson\tAnn"),
        ("a.csv", ":LABEL,name,personId:ID(P)\nPerson,Ann,q1"),
        ("a.csv", ",geneId,kind,gene_name\n0,q1,x,Ann"),
        ("a.csv", "name,label,note\nq1,Ann,x"),
        ("a.csv", "Label,Id\nAnn,q1"),
        ("a.jsonl", '{"name": ["Ann", "Annie"], "id": "q1"}'),
        ("entity2id.txt", "1\nAnn\tq1"),
    ],
)
def test_labels_come_from_the_name_column(write, name, content):
    assert load_labels([write(name, content)], ["q1"], ["r"]).table == {"q1": "Ann"}


@pytest.mark.parametrize("content", ["id,kind,note\nq1,x,y", ":ID,:LABEL\nq1,Person"])
def test_a_table_without_a_name_column_is_refused(write, content):
    with pytest.raises(InputError, match="which column has the labels"):
        load_labels([write("a.csv", content)], ["q1"], ["r"])


def test_ids_that_types_keep_apart_have_their_own_labels(write):
    paths = write("a.csv", "id:ID(P),name\n1,Ann"), write("b.csv", "id,type,name\n1,F,Up")
    assert load_labels(paths, ["P:1", "F:1"], []).table == {"P:1": "Ann", "F:1": "Up"}


def test_numbered_entities_and_relations_keep_their_own_labels(write, tmp_path):
    entities = write("entities.dict", "0\tann\n1\tbob")
    relations = write("relations.dict", "0\tknows\n1\tlikes")
    assert load_labels([entities], *NUMBERED).of_fact("001") == ["ann", "0", "bob"]
    labels = load_labels([entities, relations], *NUMBERED)
    storage.write_json(tmp_path / "labels.json", {"labels": labels.table})
    for each in (labels, Labels(Folder(tmp_path).labels(), *NUMBERED)):
        assert each.facts(["001"]) == "knows(ann, bob)"
        assert (each.entities.id("bob", ""), each.relations.id("knows", "")) == ("1", "0")
        assert each.entities.id_or_same("knows") == "knows"


def test_numbers_that_may_be_either_are_asked_about(write):
    people, verbs = write("a.tsv", "0\tann\n2\tcy"), write("b.tsv", "0\tknows")
    with pytest.raises(InputError, match=f"--labels=relations:{verbs}"):
        load_labels([people, verbs], *NUMBERED)
    assert load_labels([people, f"relations:{verbs}"], *NUMBERED).facts(["002"]) == "knows(ann, cy)"


def test_a_name_that_is_both_has_one_label(write):
    labels = load_labels([write("entities.tsv", "P1\tis a")], ["P1"], ["P1"])
    assert labels.of_fact(["P1"] * 3) == ["is a"] * 3


def test_rows_cut_from_our_table_still_name_the_graphs_entities(write):
    labels = Labels({}, ["@a", "=b", "'=b"], ["r"])
    path = write("a.tsv", "'@a\tr\t'=b\n'@new\tr\t''=b")
    assert list(read_facts(path, labels)) == [("@a", "r", "'=b"), ("'@new", "r", "'=b")]


def test_false_rows_are_checked_and_asked_and_are_the_only_negatives(write):
    names = Vocabulary(("a", "b"), ("r",), {"b": "Bob"})
    labels = names.labels
    path = write("a.csv", "head,relation,tail,label\na,r,a,1\na,r,Bob,0")
    both = [("a", "r", "a"), ("a", "r", "b")]
    assert list(read_facts(path, labels)) == read_queries(path, names) == both
    assert list(read_negatives(path, labels)) == both[1:]
    assert list(read_negatives(write("b.csv", "a,r,a\na,r,b"), labels)) == both
    with pytest.raises(InputError, match="none of them is"):
        read_negatives(write("c.csv", "head,relation,tail,label\na,r,a,1"), labels)
