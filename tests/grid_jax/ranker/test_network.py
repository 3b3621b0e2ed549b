"""What the network sees, its pass in NumPy against Flax's, and its place in a run."""

import json
import subprocess
import sys
from dataclasses import replace

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grid_jax import Config, learn
from grid_jax.ranker.model import Inputs, Ranker
from grid_jax.ranker.training import with_network
from launch.jobs.plan import plan_of
from reasoner.hooks import Hooks
from reasoner.kg import Dataset, Predictor, RuleSet, evaluate
from reasoner.kg.data.arcs import arc_of, orient
from reasoner.kg.data.graph import Graph
from reasoner.kg.fitting.network_examples import Task, lessons
from reasoner.kg.grounding.grounder import Grounder
from reasoner.kg.grounding.hiding import Hidden
from reasoner.kg.mining.constants import constant_rules
from reasoner.kg.mining.training_data import TrainingData
from reasoner.kg.prediction.network import evidence
from reasoner.kg.prediction.network.forward import Pass, halved
from reasoner.kg.prediction.network.surroundings import Surroundings
from reasoner.kg.prediction.rows import Base
from reasoner.kg.prediction.scoring import Scorer
from reasoner.kg.prediction.sums import Sums
from reasoner.kg.rules.network import Window
from reasoner.kg.rules.weighting import Weighting
from reasoner.run import Run
from tests.conftest import once
from tests.grid_jax.ranker.clubs import FLAGS, dataset_of, world
from tests.launch.commands import ROOT, kill_when, run, start
from tests.reasoner.kg.oracle import ENTITIES, fact_sets, graph_of
from tests.reasoner.kg.scores import all_scores


@pytest.fixture(scope="session")
def dataset():
    return dataset_of(world())


@pytest.fixture(scope="session")
def rules(dataset):
    def make(home):
        config = Config.for_dataset(dataset, "quick", **FLAGS)
        learn(dataset, config, relations=["leads"], workers=1).save(home / "rules.jsonl")

    return RuleSet.load(once("network", make)[0] / "rules.jsonl", dataset.vocabulary)


def seen(graph, arc, anchor, lost, hub=256):
    """With the same scores in every graph, and room for all nodes and facts."""
    usable = np.ones(2 * graph.num_relations, bool)
    gatherer = evidence.Gatherer(graph, arc, Weighting(), Window(2, 2 + ENTITIES, 200), usable)
    parts = [Sums(Base(s), 1, 99) for s in np.random.default_rng(0).random((3, ENTITIES), "f")]
    anchors, lost = np.array([anchor], np.int32), np.array([lost], np.int32)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(evidence, "HUB", hub)
        found = gatherer.gather(anchors, gatherer.leaders(anchors, parts, lost), lost)
    degrees = Surroundings(graph).degrees(found.nodes, found.arcs, found.lost).toarray()
    nodes, edges = found.nodes[0], zip(found.ends[0], found.edges[0], strict=True)
    described = {n: np.r_[f, d] for n, f, d in zip(nodes, found.features[0], degrees, strict=True)}
    return described, sorted((nodes[h], e // 2, nodes[t]) for (h, t), e in edges if e >= 0)


@settings(max_examples=60)
@given(fact_sets().filter(bool), st.integers(0, 99), st.sampled_from([0, 1]), st.integers(0, 8))
def test_a_hidden_fact_leaves_no_trace_and_all_others_are_edges(facts, index, end, hub):
    fact = sorted(facts)[index % len(facts)]
    anchor, answer = orient(arc := arc_of(fact[1], end), fact[0], fact[2])
    nodes, edges = seen(graph_of(facts), arc, anchor, answer, hub)
    same_nodes, same_edges = seen(graph_of(facts - {fact}), arc, anchor, -1, hub)
    assert edges == same_edges == sorted(f for f in facts - {fact} if {f[0], f[2]} <= nodes.keys())
    assert nodes.keys() == same_nodes.keys()
    for node, features in nodes.items():
        np.testing.assert_allclose(features, same_nodes[node], atol=2e-3)


def test_it_learns_what_no_rule_says_also_of_new_entities(dataset, rules):
    for own in (dataset, dataset_of(world("new_", 300))):
        plain, whole = (
            evaluate(own, each, workers=1) for each in (rules.with_network(None), rules)
        )
        assert whole["standard"]["mrr"] > plain["standard"]["mrr"] + 0.1


def test_scores_know_nothing_of_the_facts_that_evaluation_filters(dataset, rules):
    graph, arc = dataset.graph, arc_of(dataset.vocabulary.relation("leads"))
    anchors = dataset.test[:, 0]
    (scores,) = all_scores(Scorer(Grounder(graph), arc, [rules.weighting(arc)]), anchors)
    rivals = np.argsort(-scores)[:, :3]
    extra = [
        (h, r, other)
        for (h, r, t), own in zip(dataset.test, rivals, strict=True)
        for other in own
        if other != t
    ]
    filtering = replace(dataset, valid=np.array(extra, np.int32))
    expected = []
    for (head, _, tail), row in zip(dataset.test, scores, strict=True):
        left = np.delete(row, [t for h, _, t in extra if h == head])
        expected.append(((left > row[tail]).sum() + (left >= row[tail]).sum() + 1) / 2)
    assert [each.tail_rank for each in Run.of(filtering, rules).ranks()] == expected


def test_a_known_fact_is_scored_as_if_it_were_missing(dataset, rules):
    arc = arc_of(relation := dataset.vocabulary.relation("leads"))
    for head, _, tail in dataset.train[dataset.train[:, 1] == relation][:5]:
        others = dataset.train[(dataset.train != (head, relation, tail)).any(axis=1)]
        without = Graph(others, dataset.graph.num_entities, dataset.graph.num_relations)
        found, anchors = [], np.array([head])
        for graph, hidden in (
            (dataset.graph, Hidden(arc, anchors, np.array([tail]))),
            (without, None),
        ):
            scorer = Scorer(Grounder(graph), arc, [rules.weighting(arc)])
            found.append(all_scores(scorer, anchors, hidden))
        assert found[0][0, 0, tail] == pytest.approx(found[1][0, 0, tail], abs=0.05)


@pytest.fixture
def lesson(dataset, rules):
    data, arc = TrainingData(dataset), arc_of(dataset.vocabulary.relation("leads"))
    task = Task(arc, rules.with_network(None).weighting(arc), 60, 0, slice(0, 60))
    found = lessons(Config.for_dataset(dataset), rules.network.window, data, task)
    return found.evidence, Surroundings(data.graph)


def test_the_pass_in_numpy_and_its_slopes_are_those_of_flax(rules, lesson):
    (own, around), network = lesson, rules.network
    ranker = Ranker(len(network.own_arcs), FLAGS["network_width"], FLAGS["network_layers"])
    degrees = around.degrees(own.nodes, own.arcs, own.lost).toarray().reshape(*own.nodes.shape, -1)
    inputs = Inputs(own.arcs, own.features, degrees, own.log_shares, own.ends, own.edges)

    def term(strengths):
        raw = ranker.apply({"params": jax.device_put(network.parameters)}, inputs, strengths)
        scaled = network.scale * raw[0]
        return scaled[1] - jax.nn.logsumexp(scaled + own.log_shares[0]), raw

    slopes, raw = jax.jit(jax.grad(term, has_aux=True))(np.ones(own.edges.shape, np.float32))
    assert np.ptp(raw) > 1
    np.testing.assert_allclose(Pass(network, own, around).outputs, raw, atol=1e-3)
    found = Pass(network, own.at(slice(1)), around).slopes(np.array([1]))
    np.testing.assert_allclose(found[0], slopes[0], atol=1e-3)


def test_the_facts_that_are_shown_move_the_term_more_than_others(rules, lesson):
    """And nearly as much as those that are found by taking each fact away in turn."""
    (every, around), network, rng, moves = lesson, rules.network, np.random.default_rng(0), []
    for row in range(len(every.arcs)):
        own, size = every.at(slice(row, row + 1)), every.edges.shape[1]
        term, facts = Pass(network, own, around).terms[0, 0], np.flatnonzero(own.edges[0] >= 0)

        def moved(kept, own=own, term=term):
            after = Pass(network, own.at(np.zeros(len(kept), int)), around, kept).terms[:, 0]
            return (term - after) * np.sign(term)

        pushes = halved(network, own, around).slopes(np.array([0]))[0] * np.sign(term)
        shown = facts[np.argsort(-pushes[facts])]
        best = facts[np.argsort(-moved(~np.eye(size, dtype=bool)[facts]))]
        taken = shown[:3], best[:3], rng.permutation(shown[3:])[:3]
        moves.append(moved(np.array([~np.isin(np.arange(size), each) for each in taken])))
    shown, best, others = np.transpose(moves)
    assert shown.mean() > max(0.8 * best.mean(), np.abs(others).mean())


def test_it_is_one_term_of_a_sum_and_shows_real_facts(dataset, rules):
    predictor, facts = (
        Predictor(dataset.train, rules),
        set(dataset.vocabulary.decode(dataset.train)),
    )
    shown = []
    for head, relation, _ in dataset.vocabulary.decode(dataset.test[:8]):
        for each in predictor.answer(head, relation, None, top_k=2, reasons=20):
            assert each.score == pytest.approx(predictor.scores([each.fact])[0, 0], abs=1e-3)
            (reason,) = (reason for reason in each.because if reason.name == "network")
            shown += reason.facts
    assert shown
    assert set(shown) <= facts


def test_it_finds_a_wrong_fact_that_the_rules_take_for_any_other(dataset, rules):
    facts = set(dataset.vocabulary.decode(dataset.train))
    (true,) = (fact for fact in facts if fact[:2] == ("p3", "leads"))
    (wrong,) = {("p3", "leads", club) for h, r, club in facts if (h, r) == ("p3", "joins")} - {true}
    spoiled = Dataset.from_triples(facts - {true} | {wrong})
    predictor = Run.of(dataset, rules).on(spoiled).predictor
    assert predictor.suspects(200, ["leads"])[0].fact == wrong


def test_the_weights_of_rules_with_a_constant_give_their_coefficients_back():
    rng = np.random.default_rng(0)
    facts = [(f"p{n}", "speaks", f"l{(n + (rng.random() < 0.2)) % 9}") for n in range(900)]
    facts += [
        (f"p{n}", name, f"{name}{n % size}")
        for n in range(900)
        for name, size in (("a", 18), ("b", 27))
    ]
    data = TrainingData(Dataset.from_triples(facts))
    found, arc = (
        constant_rules(data, relation := data.dataset.vocabulary.relation("speaks"), 0.6)[0],
        arc_of(relation),
    )
    wanted = dict(zip(found.coefficients(arc, {}), [(1.0, 2.0), (0.5, 1.5)], strict=True))
    again = found.coefficients(arc, found.weighted(arc, wanted))
    np.testing.assert_allclose(list(again.values()), list(wanted.values()), atol=0.05)


def test_a_job_resumes_in_it_and_is_evaluated_compared_edited_and_asked_without_jax(tmp_path):
    (tmp_path / "facts.tsv").write_text("\n".join(map("\t".join, facts := world())))
    leads = [fact for fact in facts if fact[1] == "leads"]
    flags = [
        "--dataset=facts.tsv",
        "--effort=quick",
        "--relation=leads",
        "--workers=1",
    ]
    flags += [f"--{name}={value}" for name, value in FLAGS.items()]
    output, log = run("grid", *flags, "--workdir=whole", cwd=tmp_path)
    assert "The network is used" in output
    plan = list(plan_of(Config(rounds=1, **FLAGS), is_one_source=True))
    stages = [line.partition(":")[0] for line in log.splitlines() if ": done in " in line]
    assert [stage for stage in stages if stage in plan] == plan
    job = start("grid", *flags, "--workdir=run", "--checkpoint_seconds=0", cwd=tmp_path)
    kill_when(job, tmp_path, "run/checkpoints/network/[0-9]")

    def evaluated(*more):
        output = run("grid", "--mode=eval", "--format=jsonl", "--workers=1", *more, cwd=tmp_path)[0]
        return json.loads(output)

    assert 0 < evaluated("--workdir=run", "--stage=network")["network"]["steps"] < 300
    assert "no network yet" in run("rules", "--workdir=run", cwd=tmp_path)[1]
    assert "network: restored step" in run("grid", *flags, "--workdir=run", cwd=tmp_path)[1]
    assert evaluated("--workdir=run", "--compare=whole")["compared"]["interval"] == [0, 0]
    plain = evaluated("--workdir=run", "--nonetwork", "--compare=whole")
    assert plain["compared"]["interval"][1] < 0
    assert plain["rulebook"] == Run.open(tmp_path / "run").metrics["rulebook"]

    (tmp_path / "no.tsv").write_text("\t".join(leads[0]))
    run("rules", "--workdir=run", "--reject=no.tsv", "--output=new", "--workers=1", cwd=tmp_path)
    code = (
        f"import sys; from reasoner.run import Run; run = Run.open({str(tmp_path / 'new')!r});"
        f"found = run.query({leads[1]}, reasons=20)[0]; run.suspects(3);"
        "assert 'network' in [each.name for each in found.because] and found.probability > 0.3;"
        "assert 'jax' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)


def test_without_validation_facts_it_is_not_used(dataset, rules):

    config = Config.for_dataset(dataset, "quick", **FLAGS | {"network_steps": 2})
    bare = replace(dataset, valid=dataset.valid[:0])
    found = with_network(bare, rules, config, None, (), Hooks(), 1)
    assert (found.network.figures["used"], found.network.figures["steps"]) == (False, 0)
    assert found.weighting(arc_of(dataset.vocabulary.relation("leads"))).network is None
