"""Every table is made from small runs that stand in for all those it asks for."""

import shutil
from dataclasses import asdict

import pytest

import grid_jax
import horn_jax
from launch.reproduce import grid_tables, horn_tables
from launch.reproduce.__main__ import TABLES
from launch.reproduce.lab import Lab
from reasoner import storage


@pytest.fixture(scope="module")
def runs(finished, finished_paper, tmp_path_factory):
    home = tmp_path_factory.mktemp("runs")
    folders = {"full": finished[0], "paper": finished_paper}
    return {method: shutil.copytree(path, home / method) for method, path in folders.items()}


@pytest.fixture
def asked():
    return []


@pytest.fixture
def lab(runs, asked, tmp_path, monkeypatch):
    def stand_in(_, graph, resplit=False, **settings):
        asked.append(
            (resplit, *asdict(grid_jax.Config.for_dataset(graph.dataset, **settings)).values())
        )
        return [runs[settings["method"]]]

    monkeypatch.setattr(Lab, "grid", stand_in)
    return Lab(tmp_path, "quick", datasets=["demo"], seeds=[0])


@pytest.mark.parametrize(
    ("name", "rows", "distinct_runs"),
    [
        ("grid-main", 4, 4),
        ("grid-rule-types", 3, 1),
        ("grid-alpha", 7, 1),
        ("grid-rl", 6, 6),
        ("grid-sources", 4, 4),
        ("grid-noise", 4, 4),
        ("grid-size", 3, 3),
        ("grid-cost", 2, 2),
        ("grid-structure", 1, 1),
    ],
)
def test_a_table_asks_for_runs_that_differ_and_is_written(lab, asked, name, rows, distinct_runs):
    TABLES[name](lab).write(lab.workdir, name, "Title", lab.effort)
    assert len(set(asked)) == distinct_runs
    assert len(storage.read_json(lab.workdir / f"{name}.json")["rows"]) == rows


def test_the_default_alpha_gives_the_runs_own_figure(lab, runs):
    mrr = {row["Alpha"]: row["standard"].mean for row in grid_tables.alpha(lab).rows}
    own = storage.read_json(runs["paper"] / "metrics.json")["standard"]["mrr"]
    assert mrr[0.1] == pytest.approx(own)
    assert mrr[1.0] != pytest.approx(own)


def test_each_type_has_as_many_rules(lab):
    (number,) = {row["Rules"] for row in grid_tables.rule_types(lab).rows}
    assert number > 0


def test_the_horn_tables_share_their_guides(finished_horn, tmp_path, monkeypatch):
    trained = []

    def small(program, effort, **given):
        trained.append(given)
        return horn_jax.Config(triplets=500, epochs=2, scorer_steps=20, example_steps=50, **given)

    monkeypatch.setattr(horn_jax.Config, "for_program", small)
    monkeypatch.setattr(horn_tables, "_MAX_NODES", 50)
    monkeypatch.setattr(Lab, "horn", lambda *_: [finished_horn[0]])
    lab = Lab(tmp_path, "quick", datasets=["250"], seeds=[0])
    main, ablation, consistency = (TABLES[name](lab) for name in TABLES if "horn" in name)

    ideas = [[idea for idea, on in given.items() if on] for given in trained[:4]]
    assert ideas == [[], ["hard_samples"], ["balanced_triplets"], ["repeated_terms"]]
    nodes = {row["Strategy"]: row["Mean nodes"] for row in main.rows}
    assert ablation.rows[0]["Mean nodes"] == nodes["min_goal, earlier embedding"]
    assert ablation.rows[-1]["Mean nodes"] == nodes["min_goal"]
    assert 2 <= consistency.rows[0]["Mean nodes"] <= 50
    for table in (main, ablation, consistency):
        assert "| 250 |" in table.write(tmp_path, "name", "Title", "quick")
