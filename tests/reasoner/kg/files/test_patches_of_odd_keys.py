"""Tables whose keys are also values, bytes, or one end of a link that goes both ways."""

import sqlite3
from contextlib import closing

import pytest

from reasoner.kg import Dataset, load_dataset
from tests.databases import sqlite_file
from tests.reasoner.kg.files.test_patches import edited, everything

CLUB = """
CREATE TABLE team(id BLOB PRIMARY KEY, name TEXT);
CREATE TABLE p(id INTEGER PRIMARY KEY, name TEXT, team BLOB REFERENCES team);
CREATE TABLE spouse(p1 INTEGER PRIMARY KEY REFERENCES p, p2 INTEGER NOT NULL REFERENCES p);
CREATE TABLE seat(block TEXT, place INTEGER, colour TEXT, PRIMARY KEY (block, place));
INSERT INTO team VALUES (X'01C8', 'red'), (X'02C8', 'blue');
WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 40)
INSERT INTO p SELECT i, 'n' || i, IIF(i % 2, X'01C8', X'02C8') FROM n;
INSERT INTO spouse SELECT id, id + 1 FROM p WHERE id % 2 AND id < 30;
INSERT INTO seat SELECT IIF(id % 2, 'x', 'y'), id, IIF(id % 3, 'u', 'v') FROM p;
"""


@pytest.fixture
def club(tmp_path):
    return sqlite_file(tmp_path / "club.sqlite", CLUB)


def not_applied(path, accept, reject):
    """The facts by which the patched source differs from the edited graph."""
    after, script = edited(dataset := load_dataset(path), accept, reject, "sql")
    again = load_dataset(sqlite_file(path, script), schema=dataset.schema)
    found = everything(again) ^ everything(after)
    assert script.count("-- Not applied") == len(found)
    return found


def test_a_link_that_goes_both_ways_may_have_one_end_for_a_key(club):
    def pair(a, b):
        return f"p:{a}", "spouse", f"p:{b}"

    accept = [pair(2, 40), pair(3, 39), pair(5, 7)]
    assert not_applied(club, accept, [pair(2, 1), pair(10, 9)]) == {pair(5, 7), pair(7, 5)}


def test_a_row_whose_key_has_a_number_can_change(club):
    old, new = (("seat:x/1", "colour", f"colour:{colour}") for colour in "uv")
    assert not not_applied(club, [new], [old])


def test_a_key_of_bytes_is_written_as_bytes(club):
    old, new = (("p:1", "team", f"team:0{n}C8") for n in (1, 2))
    assert not not_applied(club, [new], [old])
    with closing(sqlite3.connect(club)) as connection:
        assert not connection.execute("PRAGMA foreign_key_check").fetchall()


def test_a_source_without_tables_is_patched_as_one_table_of_facts():
    facts, new = [("a", "r", "b"), ("b", "r", "c")], ("a", "r", "c' :x %s")
    script = edited(Dataset.from_facts(facts), [new], facts[:1], "sql")[1]
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("CREATE TABLE facts(head, relation, tail)")
        connection.executemany("INSERT INTO facts VALUES (?, ?, ?)", facts)
        connection.executescript(script)
        assert connection.execute("SELECT * FROM facts").fetchall() == [facts[1], new]
