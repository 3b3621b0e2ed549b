from dataclasses import replace
from unittest import mock

import jax
import numpy as np
import pytest

from horn_jax import Config, diagnostics, embedding, learn, networks, scoring
from horn_jax.triplets import as_features, draw_triplets
from reasoner.hooks import Hooks
from reasoner.logic import Atom, Real, parse_query
from reasoner.prover import Guide, Program, Prover
from reasoner.prover.guide import Encoder, Lexicon

SMALL = Config(triplets=4000, epochs=6, hard_interval=2, batch_size=64, scorer_steps=500)
# The short rule is a trap: it never helps, and costs nodes.
TEXT = "goal(X) :- trap(X). goal(X) :- left(X), right(X). trap(X) :- link(Y, Z), never(X, Y, Z).\n"
TEXT += "never(X, Y, Z) :- link(X, X), link(Y, Z). link(1, 1.0). link('1', 2).\n"
PROGRAM = Program.parse(TEXT + "".join(f"left(c{i}). right(c{i}).\n" for i in range(40)))


@pytest.fixture(scope="module")
def guide():
    return learn(PROGRAM, SMALL, queries=[Atom("goal", (f"c{i}",)) for i in range(30)])


def test_the_guide_learns_to_avoid_a_trap_even_for_a_constant_it_never_saw(guide):
    program = Program.parse(
        TEXT + "left(new). right(new). left(c35). right(c35). more(a, b, c, d)."
    )
    for query in ("goal(c35)", "goal(new)"):
        nodes = {
            name: Prover(program, name, guide=replace(guide, heuristic="scorer")).prove(query).nodes
            for name in ("unguided", "guided", "min_goal")
        }
        assert nodes["guided"] == nodes["min_goal"] == 4 < nodes["unguided"]
    assert Prover(program, "min_goal", guide=guide).prove("more(A, B, C, D)").status == "proved"


def test_atoms_that_unify_end_up_closer(guide):
    near, far = diagnostics.distances(guide.encoder, SMALL)
    assert (near < far).mean() > 0.85


def test_a_guide_survives_its_file(guide, tmp_path):
    guide.save(tmp_path / "guide.npz")
    loaded = Guide.load(tmp_path)
    assert loaded.encoder.lexicon == guide.encoder.lexicon
    assert {1, Real(1.0), "1"} <= set(loaded.encoder.lexicon.constants)
    assert (loaded.usage, loaded.heuristic, loaded.trials) == (
        guide.usage,
        guide.heuristic,
        guide.trials,
    )
    (goal,), _ = PROGRAM.encode(parse_query("goal(X)"))
    assert loaded.scorer(PROGRAM)(goal, [0, 1]) == guide.scorer(PROGRAM)(goal, [0, 1])


def test_numpy_matches_flax_on_one_hot_inputs():
    lexicon = Lexicon.of(PROGRAM, 10)
    state = embedding.init(lexicon.num_features, SMALL)
    params = networks.SCORER.init(jax.random.key(0), np.zeros(150))
    encoder = Encoder(lexicon, np.asarray(state.table), networks.export(state.params))
    rows = [PROGRAM.encode(parse_query("goal(c1)"))[0][0], *PROGRAM.rows[2]]

    features = lexicon.translate(PROGRAM, rows)
    hidden = jax.nn.relu(np.eye(lexicon.num_features)[features].sum(1)[:, 1:] @ state.table[1:])
    np.testing.assert_allclose(
        networks.first_layer(state.table[features], features), hidden, atol=1e-6
    )
    goal, head, *body = networks.encoder_top(50).apply(state.params, hidden)
    expected = jax.nn.sigmoid(networks.SCORER.apply(params, np.r_[goal, head, sum(body)]))

    scores = Guide(encoder, networks.export(params)).scorer(PROGRAM)(rows[0], [0, 2, 5])
    np.testing.assert_allclose([scores.success[1], scores.ease[1]], expected, atol=1e-5)


def test_the_hardest_half_is_chosen_again_without_retracing():
    lexicon = Lexicon.of(PROGRAM, 10)
    config = replace(SMALL, seed=1, embedding_size=8)
    triplets = as_features(lexicon, draw_triplets(lexicon, config, 640, "train"))
    state = embedding.init(lexicon.num_features, config)
    losses = np.asarray(
        embedding.triplet_losses(state.params, state.table[triplets], triplets, config)
    )
    hardest = embedding.hardest_half(state, triplets, config)
    assert len(hardest) == 320
    assert losses[hardest].min() >= np.delete(losses, hardest).max() - 1e-6

    for switch, choices, traces in [(True, 2, 2), (False, 0, 1)]:
        with (
            mock.patch.object(embedding, "hardest_half", return_value=hardest) as choose,
            mock.patch.object(embedding, "triplet_losses", wraps=embedding.triplet_losses) as trace,
        ):
            embedding.train_encoder(
                lexicon, triplets, replace(config, hard_samples=switch), Hooks()
            )
        assert choose.call_count == choices
        assert trace.call_count <= traces  # one for all the triplets, and one for half


@pytest.mark.slow
def test_a_hundred_thousand_constants_fit():
    lexicon = Lexicon((("p", 1), ("q", 1)), tuple(range(100_000)), 10)
    config = replace(SMALL, epochs=1)
    triplets = as_features(lexicon, draw_triplets(lexicon, config, 500, "train"))
    encoder = embedding.train_encoder(lexicon, triplets, config, Hooks())
    moved = (encoder.table != np.asarray(embedding.init(lexicon.num_features, config).table)).any(1)
    assert len(moved) > 100_000
    assert set() < set(np.flatnonzero(moved)) <= set(triplets.ravel())


def test_classes_are_balanced():
    assert scoring.balance(np.array([1, 0, 1, 1])).tolist() == [1 / 6, 1 / 2, 1 / 6, 1 / 6]


def test_the_two_diagnostics():
    assert diagnostics.total_variation(np.array([0, 0, 1, 1]), np.array([1, 2])) == 0.5
    assert diagnostics.semantic_match({(3, -1), (3, 4)}, {(3, -1), (5,)}) == 0.5


def test_a_guide_learns_on_a_program_with_negation_and_arithmetic():
    rules = "goal(X, M) :- \\+ trap(X), M is N * 2, (left(X) ; right(X)), size(X, N).\n"
    program = Program.parse(
        rules + "".join(f"size(c{i}, {i}).\n" for i in range(40)) + str(PROGRAM)
    )
    guide = learn(program, replace(SMALL, triplets=500, epochs=1, scorer_steps=20))
    for name in ("guided", "min_goal"):
        assert Prover(program, name, guide=guide).prove("goal(c35, M)").answers == [{"M": 70}]
