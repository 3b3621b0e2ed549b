"""What the manual of release 390a1f5 shows keeps working: its examples, names and flags."""

import importlib
import re
from pathlib import Path

import pytest

import grid_jax
import horn_jax
from reasoner.hooks import Hooks
from reasoner.kg import Dataset, evaluate, load_dataset, load_predictor, read_rules
from reasoner.prover import Program, Prover
from tests.launch.commands import printed, run

NAMES = {
    "reasoner": "InputError LimitError",
    "reasoner.logic": "Atom Clause Real Text Var parse_clauses parse_query",
    "reasoner.kg": "Answer Calibration Check Dataset Prediction Predictor Reason RuleSet Suspect"
    " calibrate evaluate load_dataset load_predictor read_rules select_rulebook",
    "reasoner.prover": "Guide Miss Program Proof Prover Result check_proof",
    "grid_jax": "Config learn",
    "horn_jax": "Config learn",
}
JOB = """ workdir effort mode format output checkpoint_seconds keep_checkpoints profile stage step
distributed coordinator num_processes process_id precision seed"""
FLAGS = {
    "grid": """dataset file_format columns data_dir rules labels rulebook_size resplit method source
    graph_like search relation l1 l2 constant_rules proximity types ridge candidates linked
    regenerate workers samples sample_batch_size min_support max_rules score alpha guidance
    constrained kind_width max_variables reward min_facts min_gain rivals rule_memory rule_work"""
    + JOB,
    "horn": "kb grid_run min_confidence size layered max_nodes balanced_triplets hard_samples"
    " repeated_terms" + JOB,
    "predict": """workdir query queries top_k include_known reasons rulebook missing relation
    suspect check negatives columns file_format spread graph evaluate labels export format beam""",
    "rules": "workdir relation all top_k format labels veto add facts columns rulebook_size output",
    "prove": """kb facts header grid_run min_confidence query queries all top_k rulebook why_not
    strategy guide max_nodes max_depth max_memory max_seconds labels format""",
    "reproduce": "table list workdir seeds datasets effort data_dir",
    "bench": "only dataset rules scale effort kb repeats",
}


@pytest.mark.parametrize("package", NAMES)
def test_its_names_are_public(package):
    module = importlib.import_module(package)
    assert all(name in module.__all__ and getattr(module, name) for name in NAMES[package].split())


@pytest.mark.parametrize("command", FLAGS)
def test_its_flags_are_offered(command):
    offered = re.findall(r"^  --(\w+)$", run(command, "--helpfull")[0], re.MULTILINE)
    assert set(FLAGS[command].split()) <= set(offered)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("readme", r"\('ada', 'lives_in', 'city3'\) 1.0 lives_in\(X, Y\) :- born_in.*'Who': 'ada'"),
        (
            "notebook",
            r"born_in\(X, Y\)\. +mine.*\(ada, lives_in, city3\) +0\.9.*no entity 'bob'.*\(p7, ",
        ),
        ("proving", "^$"),  # It asserts.
    ],
)
def test_its_examples_run(name, expected, tmp_path):
    code = (Path(__file__).parent / "manual" / f"{name}.txt").read_text()
    wide = "import pandas\npandas.options.display.width = 200\n" * (name == "notebook")
    assert re.search(expected, printed(wide + code, tmp_path), re.DOTALL)


def test_a_folder_gives_a_predictor(home):
    for options in ({}, {"rulebook": True}):
        (best,) = load_predictor(home / "run", **options).answer("007", "citizen", None, top_k=1)
        assert best.fact[2] == "p_land1"


class Parts(Hooks):
    """A caller's own store, which knows only arrays."""

    def __init__(self):
        self.parts, self.saved = {}, 0

    def save_part(self, stage, index, arrays):
        assert all(array.dtype != object for array in arrays.values())
        self.parts.setdefault(stage, {})[index] = arrays
        self.saved += 1

    def load_parts(self, stage, number):
        return self.parts.get(stage, {})


def test_a_learner_takes_imported_rules_and_resumes_from_a_callers_hooks(tmp_path):
    rows = [f"p{i},{r},city{i % 9}\n" for i in range(200) for r in ("born_in", "lives_in")]
    (tmp_path / "facts.csv").write_text("".join(["a,b,c\nada,born_in,city3\n", *rows]))
    (tmp_path / "mine.pl").write_text("born_in(X, Y) :- lives_in(X, Y).")
    dataset, hooks = load_dataset("facts.csv", tmp_path, columns=["a", "b", "c"]), Parts()
    assert isinstance(dataset, Dataset)
    config = grid_jax.Config(source="walks", candidates=20, queries=90)
    mine = read_rules(tmp_path / "mine.pl", dataset.vocabulary)

    learned = grid_jax.learn(dataset, config, imported=mine, hooks=hooks, workers=1)
    saved = hooks.saved
    again = grid_jax.learn(dataset, config, imported=mine, hooks=hooks, workers=1)

    assert (list(again), hooks.saved) == (list(learned), saved)
    assert evaluate(dataset, learned, workers=1)["tail"]["mrr"] > 0.7
    (own,) = (each for each in learned.records() if each["origin"] == "imported")
    assert own["rule"] == "born_in(X, Y) :- lives_in(X, Y)."


def test_a_guide_is_learned_for_a_program():
    program = Program.parse("p(X) :- q(X). " + " ".join(f"q(c{i})." for i in range(9)))
    config = horn_jax.Config(num_queries=4, triplets=64, epochs=1, scorer_steps=2)
    prover = Prover(program, guide=horn_jax.learn(program, config))
    assert len(prover.prove("p(Who)", all_answers=True).answers) == 9
