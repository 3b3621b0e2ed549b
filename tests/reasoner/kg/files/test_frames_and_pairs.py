import sqlite3

import pandas as pd

from reasoner.kg import load_dataset
from reasoner.kg.files.queries.export import writer
from reasoner.logic.parser import parse_clause
from tests.databases import facts_of


def test_both_facts_of_one_row_share_a_split():
    ends = [(i, (i + step) % 50) for i in range(50) for step in (1, 7)]
    tables = {
        "country": pd.DataFrame({"code": [f"c{i}" for i in range(50)]}),
        "borders": pd.DataFrame(
            [(f"c{a}", f"c{b}") for a, b in ends], columns=["country1", "country2"]
        ),
    }
    edges = pd.DataFrame(
        [(*pair, "Undirected") for pair in ends], columns=["Source", "Target", "Type"]
    )
    for dataset in map(load_dataset, (tables, edges)):
        assert len(dataset.facts) == 2 * len(ends)
        for split in (dataset.valid, dataset.test):
            facts = dataset.vocabulary.decode(split)
            assert set(facts) == {fact[::-1] for fact in facts} != set()


def test_a_query_spells_a_frames_truth_values_as_the_graph_does():
    frame = pd.DataFrame({"id": range(8), "vip": [True, False] * 4})
    frame.to_sql("guest", database := sqlite3.connect(":memory:"), index=False)
    dataset = load_dataset({"guest": frame})
    query = writer(dataset, "sql").query(parse_clause("h(X, Y) :- vip(X, Y).", ""))
    assert set(database.execute(query)) == {fact[::2] for fact in facts_of(dataset)}
