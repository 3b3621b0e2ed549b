import pytest

from launch.reproduce import network_table
from launch.reproduce.lab import Lab
from tests.grid_jax.ranker import clubs


@pytest.mark.slow
def test_the_same_rules_gain_from_a_network(tmp_path, monkeypatch):
    dataset = clubs.dataset_of(clubs.world())  # It asks only what a network can learn.
    (path := tmp_path / "clubs").mkdir()
    for split in ("train", "valid", "test"):
        facts = dataset.vocabulary.decode(getattr(dataset, split))
        (path / f"{split}.txt").write_text("\n".join(map("\t".join, facts)))
    learn, flags = Lab.grid, {n: v for n, v in clubs.FLAGS.items() if "network" not in n}
    monkeypatch.setattr(Lab, "grid", lambda self, graph, **own: learn(self, graph, **flags, **own))
    monkeypatch.setattr(network_table, "_SHARES", (0, 1))
    plain, whole = network_table.network(
        Lab(tmp_path, "quick", datasets=[str(path)], seeds=[0])
    ).rows
    assert plain["Steps"] == 0 < whole["Steps"]
    assert whole["MRR"].mean > plain["MRR"].mean + 0.05
