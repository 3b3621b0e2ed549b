"""Every table is made from small runs that stand in for all those it asks for."""

import shutil
from dataclasses import asdict, replace
from functools import partial

import pytest

import grid_jax
import horn_jax
from horn_jax.layered import layered_program
from launch.reproduce import (
    audit_table,
    grid_tables,
    hop_table,
    horn_tables,
    probability_table,
    published,
    term_tables,
)
from launch.reproduce.__main__ import TABLES
from launch.reproduce.lab import Lab
from launch.reproduce.table import Mean
from reasoner.kg import load_dataset
from reasoner.run import Run
from reasoner.runtime import storage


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
    def stand_in(self, graph, resplit=False, **settings):
        config = grid_jax.Config.for_dataset(graph.dataset, self.effort, **settings)
        asked.append((resplit, *asdict(config).values()))
        folder = shutil.copytree(runs[config.method], tmp_path / str(len(asked)))
        stored = storage.read_json(path := folder / "config.json")
        stored["settings"] |= {"effort": self.effort} | asdict(config)
        storage.write_json(path, stored | {"dataset": "demo" + "-resplit" * resplit})
        return [folder]

    monkeypatch.setattr(Lab, "grid", stand_in)
    monkeypatch.setattr(grid_tables, "_ALPHAS", (0.1, 1.0))
    monkeypatch.setattr(term_tables, "_SIZES", (2,))
    return Lab(tmp_path, "quick", datasets=["demo"], seeds=[0])


@pytest.mark.parametrize(
    ("name", "rows", "distinct_runs"),
    [
        ("grid-main", 4, 4),
        ("grid-rule-types", 3, 1),
        ("grid-alpha", 2, 1),
        ("grid-rl", 6, 6),
        ("grid-sources", 4, 4),
        ("grid-noise", 4, 4),
        ("grid-size", 3, 3),
        ("grid-cost", 2, 2),
        ("grid-structure", 1, 1),
        ("grid-terms", 7, 7),
        ("grid-efforts", 3, 3),
        ("grid-rulebook", 2, 2),
    ],
)
def test_a_table_asks_for_runs_that_differ_and_is_written(lab, asked, name, rows, distinct_runs):
    TABLES[name](lab).write(lab.workdir, name, "Title", lab.effort, lab.seeds_used)
    assert len(set(asked)) == distinct_runs
    written = storage.read_json(lab.workdir / f"{name}.json")
    assert (len(written["rows"]), written["seeds"]) == (rows, {"demo": [0]})


def test_a_row_is_labelled_by_what_its_run_stored(lab, runs, monkeypatch):
    monkeypatch.setattr(Lab, "grid", lambda *_, **__: [runs["full"]])
    assert {(row["Noise"], row["Steps"]) for row in grid_tables.noise(lab).rows} == {
        ("marginal", 4)
    }


def test_the_papers_accuracy_stands_beside_the_run_that_compares(lab, monkeypatch):
    (demo,) = lab.graphs([])
    monkeypatch.setattr(Lab, "graphs", lambda *_: [replace(demo, name="umls")])
    (row,) = (row for row in grid_tables.accuracy(lab).rows if row["GRiD's MRR"])
    assert (row["Split"], row["Method"]) == ("9:1", "paper")
    assert row["GRiD's Hits@1"] == Mean(0.7489, 0.008, [])


def test_the_default_alpha_gives_the_runs_own_figure(lab, runs):
    mrr = {row["Alpha"]: row["standard"].mean for row in grid_tables.alpha(lab).rows}
    own = storage.read_json(runs["paper"] / "metrics.json")["standard"]["mrr"]
    assert mrr[0.1] == pytest.approx(own)
    assert mrr[1.0] != pytest.approx(own)


def test_each_type_has_as_many_rules(lab):
    (number,) = {row["Rules"] for row in grid_tables.rule_types(lab).rows}
    assert number > 0


def test_the_horn_tables_share_their_runs(finished_horn, tmp_path, monkeypatch):
    ideas = []

    def stand_in(_, size, **switches):
        config = horn_jax.Config(**switches)
        ideas.append([name for name in horn_tables._IDEAS if getattr(config, name)])
        return [finished_horn[0]]

    monkeypatch.setattr(Lab, "horn", stand_in)
    lab = Lab(tmp_path, "quick", datasets=["250", "250"], seeds=[0])
    main, ablation = horn_tables.strategies(lab), horn_tables.ablation(lab)

    alone = [["hard_samples"], ["balanced_triplets"], ["repeated_terms"]]
    together = [name for (name,) in alone]
    assert ideas == [together, [], [], *alone, together]
    assert (len(main.rows), len(ablation.rows)) == (6, 5)
    for table in (main, ablation):
        assert "| 250 |" in table.write(tmp_path, "name", "Title", "quick", lab.seeds_used)


def test_each_encoder_is_tried_on_each_program(tmp_path, monkeypatch):
    def small(program, effort, **given):
        return horn_jax.Config(triplets=500, epochs=2, scorer_steps=20, example_steps=50, **given)

    monkeypatch.setattr(horn_jax.Config, "for_program", small)
    monkeypatch.setattr(horn_tables, "MAX_NODES", 50)
    lab = Lab(tmp_path, "quick", datasets=["250"], seeds=[0, 2])
    table = horn_tables.consistency(lab)

    assert [row["Encoder"] for row in table.rows] == [0, 2]
    assert all(2 <= row["Least"] < row["Mean nodes"] < row["Most"] <= 50 for row in table.rows)
    assert "0, 2 for size 250" in table.write(tmp_path, "name", "Title", "quick", lab.seeds_used)


def test_the_layered_table_has_each_steering(tmp_path, monkeypatch):
    def small(program, effort="quick", **given):
        tiny = {"triplets": 500, "epochs": 2, "scorer_steps": 20, "example_steps": 50}
        return horn_jax.Config(**given | tiny)

    monkeypatch.setattr(horn_jax.Config, "for_program", small)
    monkeypatch.setattr(horn_tables, "layered_program", partial(layered_program, number=3))
    monkeypatch.setattr(published, "ABLATION", {"all": 1})
    rows = horn_tables.layered(Lab(tmp_path, "quick", seeds=[0])).rows
    names = ["nothing", "guided", "usage, untrained", "scorer, ideas: all"]
    assert [(row["Steered by"], row["Fails"]) for row in rows] == [(name, 0) for name in names]


def test_the_hops_table_has_each_shape(lab, monkeypatch):
    monkeypatch.setattr(hop_table, "_QUERIES", 3)
    rows = TABLES["grid-hops"](lab).rows
    assert [row["Query"] for row in rows] == list(hop_table.SHAPES)
    assert sum(row["All rules"].mean - row["Popularity"].mean for row in rows) > 0


def test_the_audit_table_tells_planted_facts_from_true_ones(runs, tmp_path, monkeypatch):
    dataset = Run.open(runs["full"]).dataset
    facts = sorted(dataset.vocabulary.decode(dataset.train))
    citizens = [fact for fact in facts if fact[1] == "citizen_of"]
    lands = sorted({land for *_, land in citizens})
    false = [(who, r, lands[lands.index(land) - 1]) for who, r, land in citizens[:40]]
    monkeypatch.setattr(audit_table, "_negatives", lambda *_: false)
    monkeypatch.setattr(audit_table, "_PLANTED", 10)

    def with_the_same_rules(self, graph):
        folder = shutil.copytree(runs["full"], tmp_path / "run")
        load_dataset(graph.source).save(folder / "graph.npz")
        return [folder]

    monkeypatch.setattr(Lab, "grid", with_the_same_rules)
    rows = TABLES["grid-audit"](Lab(tmp_path, "quick", datasets=["demo"], seeds=[0])).rows
    popularity, rules, with_negatives = (row["AUC"].mean for row in rows)
    assert popularity < 0.7 < min(rules, with_negatives)


@pytest.mark.slow
def test_the_table_of_probabilities_compares_them_with_the_truth(tmp_path, monkeypatch):
    small = {"one": partial(probability_table.worlds.homes, people=200)}
    for name, value in {"_WORLDS": small, "_NOISES": [0], "_LACKING": [0.1]}.items():
        monkeypatch.setattr(probability_table, name, value)
    table = TABLES["grid-probabilities"](Lab(tmp_path, "quick", seeds=[0]))
    table.write(tmp_path, "name", "Title", "quick", {})
    ((*_, claimed, true),) = (row.values() for row in table.rows)
    assert claimed.mean == pytest.approx(true.mean, abs=0.1)
    assert true.mean > 0.9
