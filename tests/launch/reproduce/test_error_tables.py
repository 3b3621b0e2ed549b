from collections import Counter

import pytest

from launch.reproduce import error_tables, spoiling, value_table
from launch.reproduce.lab import Lab
from tests.reasoner.kg.constraints import geography as g


@pytest.fixture
def lab(tmp_path):
    lines = ("\t".join(fact) + "\n" for fact in [*g.links(), *g.values()])
    (path := tmp_path / "world.tsv").write_text("".join(lines))
    return Lab(tmp_path, "quick", datasets=[str(path)], seeds=[0])


def test_each_kind_of_error_is_planted_as_often():
    true = {*g.links(), *g.values()}
    facts, planted = spoiling.with_errors(g.dataset(g.links(), g.values()), 0)
    assert Counter(planted.values()) == dict.fromkeys(spoiling.KINDS, spoiling.EACH)
    assert set(facts) - true == planted.keys()
    assert len(true - set(facts)) == 4 * spoiling.EACH


def test_a_typo_changes_its_cell():
    table = [["a", "b"], *[["Rome", "x"]] * 500]
    typos = list(spoiling.typos(table, 0))
    assert len(typos) == 30
    assert all(text != table[row][column] and row for row, column, text in typos)


@pytest.mark.slow
def test_planted_errors_are_counted(lab, monkeypatch):
    monkeypatch.setattr(spoiling, "EACH", 2)
    (row,) = error_tables.errors(lab).rows
    assert 8 <= row["All"].mean <= 10


@pytest.mark.slow
def test_a_graph_is_run_with_its_values_and_without(lab, monkeypatch):
    learn = Lab.grid
    monkeypatch.setattr(Lab, "grid", lambda self, graph: learn(self, graph, source="walks"))
    monkeypatch.setattr(value_table.planting, "plant_tests", lambda *_: ([], []))
    without, own = value_table.values(lab).rows
    assert (without["Values"], without["Found of 6"], own["Found of 6"].mean) == (
        "without",
        None,
        0,
    )
    assert own["MRR"].mean == pytest.approx(without["MRR"].mean, abs=0.05)
