import bz2
import csv
import datetime
import gzip
import io
import json
import pickle
import subprocess
import sys
import tarfile
import zipfile

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reasoner import InputError
from reasoner.tables import read_table
from tests.launch.commands import ROOT

PAY = {"name": ["ann", "b, c"], "code": ["007", None]}


@pytest.fixture
def read(tmp_path):
    def read(name, content, **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, **options)

    return read


def named(table):
    return dict(zip(table.header, table.columns, strict=True))


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def saved(book):
    book.save(file := io.BytesIO())
    return file.getvalue()


def parquet(columns):
    pyarrow.parquet.write_table(pyarrow.table(columns), file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("pay.csv", 'name,code\nann,007\n"b, c",\n'),
        ("pay.csv", '\ufeffname , code,\r\r,,\r ann,007,\r"b, c" ,,'),
        ("pay.csv", "sep=;\r\nname;code\r\nann;007\r\nb, c;\r\n"),
        ("pay.csv", "sep=:\nname:code\nann:007\nb, c:\n"),
        ("pay.csv", "# from payroll\nname|code\n---|---\nann|007\nb, c|\n"),
        ("pay.tsv", "name\tcode\nann\t007\nname\tcode\nb, c\t\n"),
        ("pay.CSV.gz", gzip.compress(b"name;code\nann;007\nb, c;")),
        ("pay.json", '[{"name": "ann", "code": "007"}, {"name": "b, c", "code": NaN}]'),
        ("pay.json", '{"columns": ["name", "code"], "data": [["ann", "007"], ["b, c", null]]}'),
        ("pay.jsonl", '{"name": "ann", "code": "007"}\n\n{"name": "b, c"}'),
        ("pay.parquet", parquet(PAY)),
        ("pay.xlsx", saved(workbook(a=[[], ["name", "code"], ["ann", "007"], ["b, c", "#N/A"]]))),
    ],
    ids=lambda value: value if len(value) < 12 else "",
)
def test_every_format_gives_the_same_columns(read, name, content):
    table = read(name, content)
    assert (table.name, named(table)) == ("pay", PAY)


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_a_frame_is_read_by_its_columns_and_keeps_its_types(library):
    module, day = pytest.importorskip(library), datetime.date(2020, 1, 31)
    data = {"n": [1, None], "x": [0.5, float("nan")], "on": [day, None], "s": ["7", ""]}
    table = read_table((module.table if library == "pyarrow" else module.DataFrame)(data))
    assert table.typed
    assert table.columns == [[1, None], [0.5, None], ["2020-01-31", None], ["7", None]]


def test_only_a_named_index_is_data(tmp_path):
    frame = pytest.importorskip("pandas").DataFrame({"a": ["x", "y"], "b": [1, 2]}, index=[7, 3])
    for each, header, index in [(frame, ("a", "b"), 0), (frame.set_index("b"), ("b", "a"), 1)]:
        each.to_parquet(path := tmp_path / "t.parquet")
        for table in (read_table(each), read_table(path)):
            assert (table.header, table.index) == (header, index)


def test_a_row_knows_its_line_and_the_table_tells_what_was_left_out(read):
    table = read("t.csv", '% note\nid,name\n\n1,"two\nlines"\nid,name\n2,b\n')
    assert (list(table.lines), table.columns) == ([4, 7], [["1", "2"], ["two\nlines", "b"]])
    assert table.describe() == (
        "commas; header: id, name; 2 rows; left out 1 row at the top; left out 1 repeat of the"
        " header"
    )


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", "1,2\n2,3", "1 is a number"),
        ("t.csv", "ann,2020-01-31\nbob,2021-01-31", "2020-01-31 is a number or a date"),
        ("t.csv", "ann,bob\nbob,cy\ncy,dev", "other rows have bob"),
        ("t.csv", "ann,core\nbob,core", "other rows have core"),
        ("t.csv", "Pay,\nwho,much\nann,3", "empty cells"),
        ("t.tsv", "who\tmuch\nann\t3", "a word above a column of numbers"),
        ("t.tsv", "X\tY\nann\tbob", "capitals"),
    ],
)
def test_a_default_that_the_table_contradicts_is_refused(read, name, content, cause):
    with pytest.raises(InputError, match=f"{name}:1: .*{cause}.*--noheader"):
        read(name, content)
    rows = content.count("\n")
    assert len(read(name, content, header=True)) == rows
    assert len(read(name, content, header=False)) == rows + 1


def test_a_title_may_be_a_name_in_an_unrelated_column(read):
    assert read("t.csv", "user,role\nann,user\nbob,admin").header == ("user", "role")


def test_rows_above_a_known_header_are_not_lost(read):
    content = "a,r,b\nhead,relation,tail\nc,r,d"
    with pytest.raises(InputError, match=r"t.txt:2: .*rows stand above it"):
        read("t.txt", content)
    assert len(read("t.txt", content, header=False)) == 3


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", "a,b\nx,y\nx,y,z", "csv:3: has 3 cells, and the header has 2"),
        ("t.tsv", "x\nx\ty\nx\tz", "tsv:1: has 1 cell, and other rows have 2"),
        ("t.csv", 'a,b\nx,"y\nx,z', "csv:2: a cell does not end"),
        ("t.jsonl", '{"a": 1}\n{"a": [2]}', "jsonl:2: a holds a list"),
        ("t.jsonl", '{"a": 1}\n{"a"', "jsonl:2: is not valid JSON"),
        ("t.jsonl", '[\n{"a": 1}\n]', "--file_format=json"),
        ("t.json", "[" * 5000, "nested too deeply"),
        ("t.csv", "<!DOCTYPE html>\n<html>", "a web page"),
        ("t.csv", parquet(PAY), "--file_format=parquet"),
        ("t.csv", saved(workbook(a=[[1]])), "--file_format=xlsx"),
        ("t.csv", gzip.compress(b"a"), "end in .gz"),
        ("t.csv.bz2", bz2.compress(b"a"), "bzip2; unpack"),
        ("t.pkl", pickle.dumps(PAY), "a Python pickle"),
        ("t.parquet", parquet(PAY)[:-9], "cannot be read as Parquet"),
        ("t.xlsx", "a,b", "cannot be read as an Excel workbook"),
        ("t.xlsx", saved(workbook(a=[["n"], ["=1+1"]])), "formula in A2 has no stored result"),
        *(
            (name, "version https://git-lfs.github.com/spec/v1\nsize 1\n", "git lfs pull")
            for name in ("t.csv", "t.parquet", "t.json.gz")
        ),
    ],
    ids=lambda value: value if len(value) < 12 else "",
)
def test_a_refusal_names_its_cause(read, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read(name, content)


def test_an_archive_is_called_one(tmp_path):
    (member := tmp_path / "a.csv").write_text("a,b")
    with tarfile.open(tmp_path / "t.tar.gz", "w:gz") as archive:
        archive.add(member, "a.csv")
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.write(member, "a.csv")
    for name in ("t.tar.gz", "t.zip"):
        with pytest.raises(InputError, match="archive; unpack it first"):
            read_table(tmp_path / name)


def test_a_workbook_means_what_it_shows(read):
    book = workbook(notes=[["read me"]], pay=[["team", "code"], ["core", 7], [None, 12.5]])
    book["pay"].merge_cells("A2:A3")
    book["pay"]["B2"].number_format = "000"
    with pytest.raises(InputError, match="--sheet=notes or --sheet=pay"):
        read("t.xlsx", saved(book))
    assert read("t.xlsx", saved(book), sheet="pay").columns == [["core", "core"], ["007", 12.5]]


def test_json_keeps_spellings_late_keys_and_inner_keys(read):
    lines = ['{"n": 1.50}'] * 60 + [json.dumps({"at": {"x": True}})]
    table = read("t.jsonl", "\n".join(lines))
    assert (table.header, table.row(0), table.row(60)) == (("n", "at.x"), ["1.50"], ["", "true"])


def test_quotes_in_names_between_tabs_join_no_rows(read):
    rows = [['"Heroes', "a"], ['b"', "c"], ['"Al"_Y', '5"']]
    assert read("t.tsv", "\n".join(map("\t".join, rows))).columns == [
        *map(list, zip(*rows, strict=True))
    ]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(*[st.text('a,;"\n é', max_size=4)] * 2), min_size=1, max_size=4),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_the_csv_module_writes_is_read(tmp_path_factory, rows, quoting):
    rows = [[f"x{cell}x" for cell in row] for row in rows]
    with (path := tmp_path_factory.getbasetemp() / "any.csv").open("w", newline="") as file:
        csv.writer(file, quoting=quoting).writerows(rows)
    table = read_table(path, file_format="csv", header=False)
    assert list(map(table.row, range(len(table)))) == rows


def test_a_text_table_needs_no_large_library(tmp_path):
    (path := tmp_path / "t.csv").write_text("a\nb")
    code = f"import sys, reasoner.tables as t; t.read_table({str(path)!r}); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert {"numpy", "pyarrow", "openpyxl", "pandas"}.isdisjoint(modules)
