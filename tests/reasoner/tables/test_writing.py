import csv
import io

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from reasoner.kg.files.triples import read_triples
from reasoner.tables import TableWriter, as_text, format_row, read_table

NAMES = st.text("a=+-@'\"\t\r\n ,;#.(\ufeff\x85", min_size=1, max_size=4)
FACTS = st.lists(st.tuples(NAMES, NAMES, NAMES), min_size=1, max_size=4)
QUICK = settings(max_examples=150, deadline=None, derandomize=True)


def written(path, header, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        TableWriter(file).writerows([header, *rows])
    return path


@QUICK
@given(FACTS)
@example([("a\t\t\t\t\t\nb", "'=r", " c\r"), ("(a,b)", "head", "\n\ufeff")])
def test_facts_read_back(tmp_path_factory, facts):
    header = "head relation tail score probability known".split()
    rows = [[*map(as_text, fact), "-1.5", "0.5", "false"] for fact in facts]
    assert read_triples(written(tmp_path_factory.getbasetemp() / "out.tsv", header, rows)) == facts


@QUICK
@given(FACTS, st.integers(1, 3))
@example([("X", "Y", "Z"), ("-", "-", "-")], 2)
def test_answers_read_back(tmp_path_factory, facts, width):
    rows = [map(as_text, fact[:width]) for fact in facts]
    path = written(tmp_path_factory.getbasetemp() / "out.tsv", "XYZ"[:width], rows)
    assert read_table(path, header=True).columns == [[f[at] for f in facts] for at in range(width)]


@QUICK
@given(st.lists(NAMES, min_size=1, max_size=3))
def test_another_reader_finds_one_row_and_no_formula(names):
    (row,) = csv.reader(io.StringIO(format_row(map(as_text, names)), newline=""), delimiter="\t")
    assert len(row) == len(names)
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in row)


@pytest.mark.parametrize("header", ["", "head\trelation\ttail\n", "Subject\tPredicate\tObject\n"])
def test_a_foreign_file_keeps_its_apostrophes(tmp_path, header):
    (path := tmp_path / "a.tsv").write_text(f"{header}'@ann\t'=r\t's-Hertogenbosch\n")
    assert read_triples(path) == [("'@ann", "'=r", "'s-Hertogenbosch")]


def test_titles_like_variables_do_not_make_a_table_ours(tmp_path):
    (path := tmp_path / "a.tsv").write_text("Name\tHandle\n'@ann\t@ann \n")
    assert read_table(path, header=True).columns == [["'@ann"], ["@ann"]]
