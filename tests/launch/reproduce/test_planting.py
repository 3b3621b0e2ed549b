from dataclasses import replace

import pytest

from grid_jax import Config
from launch.reproduce import planting, reinforce_table, search_tables
from launch.reproduce.lab import Lab
from reasoner.kg import load_dataset
from reasoner.kg.grounding.counting import count
from reasoner.kg.grounding.grounder import Budget, Grounder
from reasoner.kg.rules.containment import shortenings


def test_a_planted_rule_is_graph_like_and_no_shorter_rule_passes_for_it(monkeypatch):
    monkeypatch.setattr(planting, "ATOMS", (3, 4))
    dataset, rules = planting.plant(load_dataset("demo"), 0)
    grounder = Grounder(dataset.graph)
    assert [len(rule.body) for rule in rules] == [3, 4]
    for rule in rules:
        assert rule.shape != "linear"
        assert count(grounder, rule, Budget()).coverage > 0.9
        assert planting.number_found(grounder, rules, shortenings(rule)) == 0
    assert planting.number_found(grounder, rules, rules) == 2


def test_the_table_has_each_way_to_search(monkeypatch, tmp_path):
    monkeypatch.setattr(planting, "ATOMS", (3, 4))
    monkeypatch.setattr(search_tables, "_SEARCHES", [("edits", True, [2]), ("walks", False, [0.2])])
    lab = Lab(tmp_path, "quick", datasets=["demo"], seeds=[0])
    table = search_tables.planted(lab)
    table.write(tmp_path, "planted", "Title", lab.effort, lab.seeds_used)
    found = {(row["Changes by"], row["Guidance"]): row["Found"].mean for row in table.rows}
    assert len(found) == 2
    assert found["edits", "guided"] > found["walks", "blind"]


@pytest.mark.slow
def test_long_fine_tuning_has_curves_and_both_outcomes(monkeypatch, tmp_path):
    def small(dataset, effort="quick", **given):
        return scaled(dataset, effort, **given | tiny)

    tiny = {"pretrain_steps": 100, "walks": 2000, "width": 16, "layers": 1, "diffusion_steps": 2}
    scaled = Config.for_dataset
    monkeypatch.setattr(Config, "for_dataset", small)
    monkeypatch.setattr(planting, "ATOMS", (3,))
    for name, value in {"_STEPS": 4, "_WINDOW": 2, "_SAMPLES": 500}.items():
        monkeypatch.setattr(reinforce_table, name, value)
    lab = Lab(tmp_path, "quick", datasets=["demo"])
    twice = [graph := lab.graphs([])[0], replace(graph)]
    monkeypatch.setattr(Lab, "graphs", lambda *_: twice)
    table = reinforce_table.long_reinforce(lab)
    table.write(tmp_path, "reinforce", "Title", lab.effort, lab.seeds_used)
    assert [row["Steps"] for row in table.rows] == [0, 2, 4] * 2
    assert [i for i, row in enumerate(table.rows) if row["MRR"]] == [0, 2]
    assert [i for i, row in enumerate(table.rows) if row["Found"]] == [3, 5]
    assert all(0 < row["New"].mean <= row["Distinct"].mean <= 1 for row in table.rows[:3])
