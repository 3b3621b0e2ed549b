from dataclasses import asdict, replace
from unittest import mock

import pytest

from grid_jax import Config, learn
from reasoner import InputError
from reasoner.hooks import Hooks
from reasoner.kg import Dataset, Predictor, evaluate
from reasoner.kg.files import demo
from reasoner.kg.files.user_rules import read_rules
from reasoner.kg.fitting.rounds import start_round
from reasoner.kg.fitting.settings import FitSettings
from reasoner.kg.mining.training_data import TrainingData
from reasoner.kg.rules.clauses import from_clause
from reasoner.kg.rules.weighting import ROUTES
from reasoner.logic import parse_clauses
from reasoner.runtime import storage
from reasoner.runtime.run_config import stored_settings
from reasoner.runtime.workers import Workers

WORLD = demo.generate()


@pytest.mark.slow
def test_the_model_recovers_the_planted_rules():
    planted = {from_clause(clause, WORLD.vocabulary) for clause in parse_clauses(demo.PLANTED)}
    rules = learn(WORLD, Config.for_dataset(WORLD, method="paper"))
    assert planted <= {each.rule for each in rules}
    assert evaluate(WORLD, rules)["tail"]["mrr"] > 0.9


@pytest.mark.slow
def test_fitted_weights_put_the_planted_rules_first():
    config = Config.for_dataset(WORLD, source="walks", rounds=2, candidates=1500, queries=300)
    rules = learn(WORLD, config)
    for clause in parse_clauses(demo.PLANTED):
        planted = from_clause(clause, WORLD.vocabulary)
        best = max(rules.of(planted.relation), key=lambda rule: rule.weights[0])
        assert best.rule == planted
    assert evaluate(WORLD, rules)["tail"]["mrr"] > 0.95


@pytest.mark.slow
@pytest.mark.parametrize("method", ["paper", "full"])
def test_neither_the_test_split_nor_the_workers_change_a_rule_or_a_weight(
    tmp_path, method, request
):
    """Against a run with the real test facts and two workers."""
    fixture = request.getfixturevalue("finished" if method == "full" else "finished_paper")
    workdir = fixture[0] if method == "full" else fixture
    config = stored_settings(Config, storage.read_json(workdir / "config.json")["settings"])
    decode = WORLD.vocabulary.decode
    test = [("aaa", "aaa", "ada_ash"), ("ada_ash", "friend_of", "zzz"), *decode(WORLD.test[::7])]
    other = Dataset.from_triples(decode(WORLD.train), decode(WORLD.valid), test)
    assert Config.for_dataset(other) == Config.for_dataset(WORLD)
    assert (config.method, config.source) == (method, "both")

    rules = learn(other, config, workers=1)
    rules.save(tmp_path / "rules.jsonl")

    assert len(rules) > 10
    assert "diffusion" in {each.origin for each in rules}
    for path in workdir.glob("rules.*"):
        assert path.read_text() == (tmp_path / path.name).read_text()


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


def test_each_kind_of_term_can_be_left_out():
    def kinds(**settings):
        config = Config(source="walks", **{"candidates": 4, "queries": 60, "l1": 0.1} | settings)
        rules = learn(WORLD, config, relations=["attends", "born_in", "funded_by"], workers=1)
        near = any(name in ROUTES for weights in rules.priors.values() for name in weights)
        found = {each.rule.shape if each.rule.is_unary else "joining" for each in rules}
        return found | ({"proximity"} if near else set())

    assert kinds(candidates=0, constant_rules=0) == {"type", "proximity"}
    assert kinds(types=False, proximity=False) == {"joining", "constant"}


@pytest.mark.parametrize(("is_last", "has_proximity"), [(False, False), (True, True)])
def test_proximity_waits_for_the_second_round_if_there_is_one(is_last, has_proximity):
    data, config = (
        TrainingData(WORLD),
        Config.for_dataset(WORLD, queries=120, l1=0.1, constant_rules=0),
    )
    relations, arcs = data.graph.num_relations, {arc: {} for arc in range(6)}
    with Workers(data, 1) as workers:
        found = start_round(workers, 1, arcs, [[]] * relations, config, is_last)()
    assert any(term in ROUTES for each in found for term in each.kept) == has_proximity


def test_an_imported_long_rule_with_a_constant_head_gets_a_weight():
    facts = [(f"p{i}", "born_in", f"city{i}") for i in range(120)]
    facts += [(f"city{i}", "in", f"land{i % 4}") for i in range(120)]
    facts += [(f"p{i}", "speaks", f"language{i % 4}") for i in range(100)]
    dataset = Dataset.from_triples(facts)
    (clause,) = parse_clauses("speaks(X, language1) :- born_in(X, A), in(A, land1).")
    config = Config(source="walks", candidates=0, proximity=False)
    rules = learn(dataset, config, imported=[from_clause(clause, dataset.vocabulary)], workers=1)
    best = Predictor(dataset.train, rules).answer("p101", "speaks", None)[0]
    assert (best.fact[2], best.because[0].rule) == ("language1", str(clause))
    assert best.because[0].facts == (("p101", "born_in", "city101"), ("city101", "in", "land1"))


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


@pytest.mark.parametrize(
    "wrong", [{"alpha": 2}, {"width": 6}, {"reward": "x"}, {"seed": -1}, {"l1": None}]
)
def test_a_bad_setting_is_named(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        Config(**wrong)


def test_settings_that_are_none_follow_the_method_and_the_graph():
    assert Config().noise is Config().queries is None
    assert Config().resolved(WORLD).noise == "marginal"
    assert replace(Config(), method="paper").resolved(WORLD).noise == "uniform"
    with mock.patch("grid_jax.full.learn") as method:
        learn(WORLD, Config(seed=1))
        learn(WORLD, replace(Config(walks=100_000), seed=2))
        learn(WORLD, quick := Config.for_dataset(WORLD, "quick"))
    assert [call.args[1] for call in method.call_args_list] == [
        Config.for_dataset(WORLD, seed=1),
        Config.for_dataset(WORLD, seed=2, walks=100_000),
        quick,
    ]


def test_the_link_priors_can_be_turned_off():
    """Every pair has one relation, as in Kinship, so a link speaks against another."""
    pairs = [(a, b) for a in range(20) for b in range(20) if a != b]
    dataset = Dataset.from_facts([(a, f"r{(a * a + 7 * b * a + b) % 3}", b) for a, b in pairs])

    def priors(linked):
        config = Config(source="walks", candidates=3, walks=100, linked=linked)
        rules = learn(dataset, config, relations="r0", workers=1)
        return set().union(*rules.priors.values())

    assert priors(True) - priors(False) >= {"linked"}
    assert priors(False).isdisjoint({"linked", "linked_back"})


def test_rules_that_are_too_costly_are_counted(tmp_path, caplog):
    facts = [(f"p{i}", "is_a", "person") for i in range(9000)]
    dataset = Dataset.from_triples(facts + [(f"p{i}", "knows", f"p{i ^ 1}") for i in range(40)])
    (tmp_path / "mine.pl").write_text("knows(X, Y) :- is_a(X, A), is_a(Y, A).")
    imported, hooks = read_rules(tmp_path / "mine.pl", dataset.vocabulary), Hooks()
    hooks.record = mock.Mock()
    config = Config(source="walks", rounds=1, candidates=2, queries=20, rule_memory=1e5)
    rules = learn(dataset, config, imported=imported, hooks=hooks, workers=1)
    assert imported[0] not in {each.rule for each in rules}
    stage, _, counts = hooks.record.call_args.args
    assert (stage, counts["dropped"], counts["candidates"] >= 1) == ("too_costly", 1, True)
    assert "1 rules are too costly to count" in caplog.text


@pytest.mark.parametrize("method", ["paper", "full"])
def test_resolving_fills_every_setting_and_keeps_those_that_are_given(method):
    config = Config(method=method, search=0, noise="uniform").resolved(WORLD, "quick")
    assert (config.search, config.noise) == (0, "uniform")
    assert {type(value) for value in asdict(config).values()} == {int, float, str, bool}
    assert config.resolved(WORLD, "thorough") == config


def test_the_fits_own_settings_resolve_as_a_runs_do():
    own = asdict(FitSettings().resolved(WORLD))
    assert own.items() <= asdict(Config.for_dataset(WORLD)).items()
    assert None not in own.values()
