"""A patch, applied to the source and read again, gives the edited graph."""

import pyoxigraph as ox
import pytest

from reasoner.kg import load_dataset
from reasoner.kg.constraints.facts import as_fact
from reasoner.kg.files.queries.patch import patch
from reasoner.kg.files.relational.cells_of_facts import cell_of
from reasoner.run.decisions import ACCEPTED, REJECTED, Decisions
from tests.databases import facts_of, sqlite_file, values_of

SHOP = """
CREATE TABLE team(id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE "per'son"(id INTEGER PRIMARY KEY, team INTEGER NOT NULL REFERENCES team,
  boss INTEGER REFERENCES "per'son", pay REAL, role TEXT);
CREATE TABLE likes(who INTEGER REFERENCES "per'son", team INTEGER REFERENCES team,
  PRIMARY KEY (who, team));
CREATE TABLE visit(colour TEXT, size TEXT);
INSERT INTO team VALUES (1, 'red'), (2, 'blue');
INSERT INTO "per'son" VALUES (1, 1, NULL, 10.5, 'cook'), (2, 1, 1, 20, 'cook'),
  (3, 2, 1, 30, 'host'), (4, 2, 1, NULL, 'host');
INSERT INTO likes VALUES (1, 1), (1, 2), (2, 2);
INSERT INTO visit VALUES ('a', 's'), ('a', 'l'), ('b', 'l'), ('b', 'l');
"""


def everything(dataset):
    return {as_fact(f, dataset.vocabulary) for f in facts_of(dataset) | values_of(dataset)}


def edited(dataset, accept, reject, form):
    verdicts = [(fact, ACCEPTED) for fact in accept] + [(fact, REJECTED) for fact in reject]
    decisions = Decisions().on_facts(verdicts, dataset)
    after = decisions.applied_to(dataset)
    return after, patch(after, decisions.added, decisions.removed, form)


@pytest.fixture
def shop(tmp_path):
    return sqlite_file(tmp_path / "shop.sqlite", SHOP)


def test_sql_changes_cells_and_link_rows_and_lists_what_does_not_fit(shop):
    dataset, role = load_dataset(shop), "role:o'x; DROP TABLE team; --\n:a %s"
    second, emptied = ("per_son:2", "boss", "per_son:3"), ("per_son:2", "per_son_team", "team:1")
    accept = [
        ("per_son:3", "per_son_team", "team:1"),
        ("per_son:4", "pay", "7"),
        ("per_son:2", "role", role),
    ]
    accept += [("per_son:3", "likes", "team:1"), ("visit:3", "colour", "colour:a"), second]
    reject = [("per_son:3", "per_son_team", "team:2"), ("per_son:2", "pay", "20"), emptied]
    reject += [("per_son:2", "role", "role:cook"), ("per_son:1", "likes", "team:2")]
    after, script = edited(dataset, accept, [*reject, ("visit:3", "colour", "colour:b")], "sql")
    assert script.count("-- Not applied") == 2
    assert "holds one value" in script
    assert "team cannot be empty" in script
    again = load_dataset(sqlite_file(shop, script), schema=dataset.schema)
    assert everything(again) == everything(after) - {second} | {emptied}


def test_a_fact_has_its_cell(shop):
    dataset = load_dataset(shop)
    cells = [
        tuple(cell_of(dataset, fact).values())
        for fact in [
            ("per_son:1", "pay", 10.5),
            ("per_son:1", "likes", "team:2"),
            ("visit:3", "colour", "colour:b"),
        ]
    ]
    assert cells == [
        ("per'son", [1], "pay", 10.5),
        ("likes", [1, 2], "team", 2),
        ("visit", [3], "colour", "b"),
    ]


def test_sparql_changes_links_and_values_in_any_graph(tmp_path):
    (path := tmp_path / "g.trig").write_text(
        "@prefix : <http://e/> . :a :p :b . :b :p :c . :g { :c :p :a . :a :n 1.50 } :b :n 2 ."
        ' :a :d "2001-02-03"^^<http://www.w3.org/2001/XMLSchema#date> .'
    )

    def named(*facts):
        return [tuple(f"http://e/{n}" if n.isalpha() else n for n in f.split()) for f in facts]

    accept = named("a p c", "c n 2.5", "a d 1999-01-01")
    reject = named("c p a", "a p b", "a n 1.5", "a d 2001-02-03")
    after, script = edited(load_dataset(path), accept, reject, "sparql")
    (store := ox.Store()).load(path=path)
    store.update(script)
    store.dump(path, ox.RdfFormat.TRIG)
    assert everything(load_dataset(path)) == everything(after)
