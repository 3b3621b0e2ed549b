from dataclasses import replace

import pytest

from grid_jax import Config, learn
from reasoner import InputError
from reasoner.kg import Dataset, evaluate
from reasoner.kg.files import demo
from reasoner.kg.rules.clauses import from_clause
from reasoner.logic import parse_clauses

WORLD = demo.generate()


def test_the_model_recovers_the_planted_rules():
    # Three of the rules are about one sample in 30,000, so the default budget finds them by chance.
    rules = learn(WORLD, Config.for_dataset(WORLD, method="paper", samples=240_000))
    found = {rule.rule: rule for rule in rules}
    for clause in parse_clauses(demo.PLANTED):
        assert found[from_clause(clause, WORLD.vocabulary)].origin == "diffusion"
    assert evaluate(WORLD, rules)["tail"]["mrr"] > 0.9


def test_fitted_weights_put_the_planted_rules_first():
    config = Config.for_dataset(WORLD, source="walks", rounds=2, candidates=1500, queries=300)
    rules = learn(WORLD, config)
    for clause in parse_clauses(demo.PLANTED):
        planted = from_clause(clause, WORLD.vocabulary)
        best = max(rules.of(planted.relation), key=lambda rule: rule.weights[0])
        assert (best.rule, best.origin) == (planted, "walk")
    assert evaluate(WORLD, rules)["tail"]["mrr"] > 0.95


SMALL = Config(max_variables=5, width=16, layers=1, walks=2000, quality_labels=50, samples=2000)


@pytest.mark.parametrize(
    "config",
    [
        replace(SMALL, method="paper", pretrain_steps=150, reinforce_steps=2),
        replace(SMALL, source="walks", rounds=2, candidates=200, queries=60, rivals=16),
    ],
    ids=["paper", "full"],
)
def test_neither_the_test_split_nor_the_workers_change_a_rule_or_a_weight(tmp_path, config):
    decode = WORLD.vocabulary.decode
    test = [("aaa", "aaa", "ada_ash"), ("ada_ash", "friend_of", "zzz"), *decode(WORLD.test[::7])]
    other = Dataset.from_triples(decode(WORLD.train), decode(WORLD.valid), test)
    assert Config.for_dataset(other) == Config.for_dataset(WORLD)

    learn(WORLD, config, workers=1).save(tmp_path / "a/rules.jsonl")
    learn(other, config, workers=2).save(tmp_path / "b/rules.jsonl")

    assert len((tmp_path / "a/rules.jsonl").read_text().splitlines()) > 10
    for path in (tmp_path / "a").iterdir():
        assert path.read_text() == (tmp_path / "b" / path.name).read_text()


def test_a_rare_relation_is_weighed_by_confidence():
    facts = [(f"a{i}", "knows", f"b{i}") for i in range(5)]
    dataset = Dataset.from_triples(facts + [(h, "likes", t) for h, _, t in facts[:3]])
    rules = learn(dataset, Config.for_dataset(dataset, source="walks"), workers=1)
    rule = {rules.text(r): r for r in rules}["likes(X, Y) :- knows(X, Y)."]
    assert rule.weights == pytest.approx((10 * 3 / (5 + 5),) * 2)


def test_a_rare_relation_gets_no_branch():
    facts = [(f"a{i}", "knows", f"b{i}") for i in range(9)]
    facts += [fact for h, _, t in facts[:4] for fact in ((h, "likes", t), (h, "owns", "car"))]
    dataset = Dataset.from_triples(facts)
    rules = learn(dataset, Config.for_dataset(dataset, source="walks"), workers=1)
    assert len(rules) > 0
    assert {each.rule.shape for each in rules}.isdisjoint({"branching", "hybrid"})


def test_a_constant_is_learned_where_no_path_says_as_much():
    facts = [(f"p{i}", "studied_at", f"school{i % 8}") for i in range(160)]
    facts += [(f"p{i}", "speaks", f"language{i % 8}") for i in range(120)]
    dataset = Dataset.from_triples(facts, test=[("p120", "speaks", "language0")])
    rules = learn(
        dataset, Config.for_dataset(dataset, source="walks", max_walk_length=2), workers=1
    )
    rule = {rules.text(r): r for r in rules}["speaks(X, language0) :- studied_at(X, school0)."]
    assert (rule.rule.shape, rule.origin, rule.counts[:2]) == ("constant", "constant", (15, 20))
    assert evaluate(dataset, rules, workers=1)["standard"]["mrr"] > 0.6


def test_a_prior_does_not_take_the_place_of_a_rule():
    facts = [(f"p{i}", "married_to", f"p{i ^ 1}") for i in range(200)]
    dataset = Dataset.from_facts(facts)
    rules = learn(dataset, Config.for_dataset(dataset, source="walks"), workers=1)
    best = max(rules, key=lambda rule: rule.weights[0])
    assert rules.text(best) == "married_to(X, Y) :- married_to(Y, X)."


def test_one_tail_for_everyone_does_not_stall_the_run():
    size = 20_000  # A path through the hub joins 400 million pairs.
    facts = [(f"p{i}", "is_a", "person") for i in range(size)]
    facts += [(f"p{i}", "knows", f"p{i ^ 1}") for i in range(size)]
    dataset = Dataset.from_facts(facts)
    config = Config.for_dataset(dataset, source="walks", rounds=1, candidates=20, queries=100)
    rules = learn(dataset, config, workers=1)
    assert "knows(X, Y) :- knows(Y, X)." in map(rules.text, rules)


def test_a_graph_without_a_closed_walk_has_no_rules():
    assert len(learn(Dataset.from_triples([("a", "r", "b")]), workers=1)) == 0


@pytest.mark.parametrize("wrong", [{"alpha": 2}, {"width": 6}, {"reward": "x"}, {"seed": -1}])
def test_a_bad_setting_is_named(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        Config(**wrong)
