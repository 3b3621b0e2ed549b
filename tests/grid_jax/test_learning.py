from dataclasses import replace

import pytest

from grid_jax import Config, learn
from reasoner import InputError
from reasoner.kg import Dataset, demo, evaluate
from reasoner.kg.clauses import from_clause
from reasoner.logic import parse_clauses

WORLD = demo.generate()


def test_the_model_recovers_the_planted_rules():
    rules = learn(WORLD, Config.for_dataset(WORLD, method="paper"))
    found = {rule.rule: rule for rule in rules}
    for clause in parse_clauses(demo.PLANTED):
        assert found[from_clause(clause, WORLD.vocabulary)].origin == "diffusion"
    assert evaluate(WORLD, rules)["tail"]["mrr"] > 0.9


def test_neither_the_test_split_nor_the_workers_change_a_rule_or_a_weight(tmp_path):
    decode = WORLD.vocabulary.decode
    test = [("aaa", "aaa", "ada_ash"), ("ada_ash", "friend_of", "zzz"), *decode(WORLD.test[::7])]
    other = Dataset.from_triples(decode(WORLD.train), decode(WORLD.valid), test)
    assert Config.for_dataset(other) == Config.for_dataset(WORLD)
    config = Config(max_variables=5, width=16, layers=1, walks=2000, quality_labels=50)
    config = replace(config, pretrain_steps=150, reinforce_steps=2, samples=2000)

    learn(WORLD, config, workers=1).save(tmp_path / "a.jsonl")
    learn(other, config, workers=2).save(tmp_path / "b.jsonl")

    assert len((tmp_path / "a.jsonl").read_text().splitlines()) > 10
    assert (tmp_path / "a.jsonl").read_text() == (tmp_path / "b.jsonl").read_text()


def test_a_graph_without_a_closed_walk_has_no_rules():
    assert len(learn(Dataset.from_triples([("a", "r", "b")]), workers=1)) == 0


@pytest.mark.parametrize("wrong", [{"alpha": 2}, {"width": 6}, {"reward": "x"}, {"seed": -1}])
def test_a_bad_setting_is_named(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        Config(**wrong)
