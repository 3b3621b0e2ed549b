"""A program written against release 677aca9 keeps working: its names, settings and flags."""

import dataclasses
import importlib
import inspect
import json
import pickle
import pkgutil
from pathlib import Path

import pytest

import grid_jax
import horn_jax
from reasoner import InputError, LimitError
from reasoner.hooks import Hooks
from reasoner.kg import (
    Calibration,
    Dataset,
    Prediction,
    Predictor,
    Reason,
    RuleSet,
    calibrate,
    evaluate,
    load_dataset,
    read_rules,
)
from reasoner.logic import Atom, Clause, Real, Var, parse_clauses, parse_query
from reasoner.prover import Guide, Program, Proof, Prover, Result, check_proof

# In the file, `name=` is a parameter with a default.
SIGNATURES = Path(__file__).with_name("677aca9.txt").read_text().splitlines()

GRID_SETTINGS = """
method=full seed=1 max_variables=3 max_atoms=4 max_walk_length=2 walks=300 quality_labels=5 width=8
layers=1 precision=float32 kind_width=4 diffusion_steps=2 noise=marginal pretrain_steps=2
batch_size=8 learning_rate=0.01 edge_weight=1.5 quality_weight=0.2 reinforce_steps=1
reinforce_batch_size=8 reinforce_learning_rate=0.001 reward=sum baseline_decay=0.5
entropy_weight=0.1 samples=50 sample_batch_size=50 screen_rows=50 rule_work=2e7 rule_memory=1e8
min_support=3 max_rules=9 score=quality alpha=0.2 source=walks graph_like=false rounds=1
candidates=20 queries=90 rivals=20 min_facts=5 min_gain=1.0 l1=1.5 l2=5.0
constant_rules=1.0
"""
HORN_SETTINGS = """
seed=1 num_queries=4 repeated_terms=false balanced_triplets=false hard_samples=false triplets=64
triplets_per_anchor=4 repeat_chance=0.2 num_variables=4 embedding_size=4 precision=float32
margin=0.5 epochs=1 hard_interval=2 batch_size=16 learning_rate=0.01 table_learning_rate=0.1
example_depth=2 example_steps=50 scorer_steps=2 scorer_batch_size=4 scorer_learning_rate=0.01
"""
JOB_FLAGS = """
workdir=run effort=quick mode=eval format=jsonl checkpoint_seconds=1.5 keep_checkpoints=3
profile=true stage=pretrain step=2 distributed=true coordinator=127.0.0.1:1 num_processes=2
process_id=1
"""
FLAGS = {
    "grid": "dataset=umls columns=a,b,c data_dir=d rules=r resplit=true regenerate=true workers=2"
    + JOB_FLAGS
    + GRID_SETTINGS,
    "horn": "kb=k grid_run=g min_confidence=0.5 size=9 max_nodes=9" + JOB_FLAGS + HORN_SETTINGS,
    "predict": "workdir=run query=q queries=q top_k=2 include_known=true reasons=2 missing=2"
    " relation=r evaluate=true export=prolog export=anyburl graph=g columns=a,b,c labels=l"
    " format=text format=jsonl format=tsv",
    "prove": "kb=k grid_run=g min_confidence=0.5 query=q queries=q all=true strategy=standard"
    " strategy=min_goal strategy=fail_first strategy=unguided strategy=guided guide=g max_nodes=9"
    " max_depth=9 format=jsonl",
    "reproduce.__main__": "table=t list=true workdir=w seeds=t datasets=a,b effort=thorough"
    " data_dir=d",
    "bench.__main__": "only=a,b dataset=umls columns=a,b,c data_dir=d rules=r scale=0.5"
    " effort=quick kb=k max_nodes=9 repeats=1 format=jsonl",
}


def settings(text):
    pairs = (pair.split("=") for pair in text.split())
    return {
        name: json.loads(value) if value in ("true", "false") or is_number(value) else value
        for name, value in pairs
    }


def is_number(text):
    return text.replace(".", "", 1).replace("e", "", 1).isdecimal()


@pytest.mark.parametrize("line", SIGNATURES)
def test_a_released_call_still_binds(line):
    name, called, text = line.removesuffix(")").partition("(")
    value = pkgutil.resolve_name(name)
    if not called:
        assert value is not None
        return
    namespace = {}
    exec(f"def released({text.replace('=', '=None')}): pass", namespace)
    old = list(inspect.signature(namespace["released"]).parameters.values())
    new = inspect.signature(value).parameters
    for place, parameter in enumerate(old):
        assert new[parameter.name].kind == parameter.kind
        assert parameter.kind >= parameter.KEYWORD_ONLY or list(new)[place] == parameter.name
    required = {p.name for p in new.values() if p.default is p.empty}
    assert required <= {p.name for p in old if p.default is p.empty}


@pytest.mark.parametrize("command", FLAGS)
def test_every_released_flag_is_read(command):
    values = importlib.import_module(f"launch.{command}").FLAGS
    for flag in FLAGS[command].split():
        ((name, expected),) = settings(flag).items()
        values.unparse_flags()
        values(["launch", f"--{flag}"])
        found = values[name].value
        assert (",".join(found) if isinstance(found, list) else found) == expected
    values.unparse_flags()


@pytest.mark.parametrize(
    ("config", "text"), [(grid_jax.Config, GRID_SETTINGS), (horn_jax.Config, HORN_SETTINGS)]
)
def test_a_config_is_a_flat_frozen_dataclass(config, text):
    given = settings(text)
    made = config(**given)
    assert given.items() <= json.loads(json.dumps(dataclasses.asdict(made))).items()
    assert dataclasses.replace(config(), **given) == made == pickle.loads(pickle.dumps(made))
    assert config(**dataclasses.asdict(config())) in {config()}
    with pytest.raises(dataclasses.FrozenInstanceError):
        made.seed = 2
    with pytest.raises(InputError):
        config(seed=-1)


def test_the_method_of_a_default_config_can_be_replaced():
    assert dataclasses.replace(grid_jax.Config(seed=1), method="paper").reward == "geometric"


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


def test_a_program_that_learns_and_predicts(tmp_path):
    rows = [f"p{i},{r},city{i % 9}\n" for i in range(200) for r in ("born_in", "lives_in")]
    (tmp_path / "facts.csv").write_text("".join(["a,b,c\nada,born_in,city3\n", *rows]))
    (tmp_path / "mine.pl").write_text("born_in(X, Y) :- lives_in(X, Y).")
    load_dataset("facts.csv", tmp_path, columns=["a", "b", "c"], seed=1).save(tmp_path / "g.npz")
    dataset, hooks = Dataset.load(tmp_path / "g.npz"), Parts()
    config = grid_jax.Config.for_dataset(dataset, "quick", **settings(GRID_SETTINGS))
    mine = read_rules(tmp_path / "mine.pl", dataset.vocabulary)

    learned = grid_jax.learn(dataset, config, imported=mine, hooks=hooks, workers=1)
    saved = hooks.saved
    again = grid_jax.learn(dataset, config, imported=mine, hooks=hooks, workers=1)
    assert (list(again), hooks.saved) == (list(learned), saved)

    learned.save(tmp_path / "rules.jsonl")
    rules = RuleSet.load(tmp_path / "rules.jsonl", dataset.vocabulary)
    calibrate(dataset, rules, hooks=Hooks(), workers=1).save(tmp_path / "c.json")
    predictor = Predictor(dataset.usable, rules, Calibration.load(tmp_path / "c.json"))
    (best,) = predictor.answer("ada", "lives_in", None, top_k=1, include_known=False, reasons=2)
    assert (type(best), type(best.because[0])) == (Prediction, Reason)
    assert (best.fact, best.known) == (("ada", "lives_in", "city3"), False)
    assert best.because[0].facts == (("ada", "born_in", "city3"),)
    assert 0.5 < best.probability <= 1
    assert predictor.check(best.fact).score == pytest.approx(best.score)
    assert predictor.explain(predictor.missing(1, ["lives_in"])[0]).fact == best.fact
    assert evaluate(dataset, rules, hooks=Hooks(), workers=1)["tail"]["mrr"] > 0.7
    (own,) = (each for each in rules if each.origin == "imported")
    assert rules.text(own) == "born_in(X, Y) :- lives_in(X, Y)."
    assert own.counts.support > 0 < min(own.weights)
    with pytest.raises(LimitError):
        Dataset.from_triples([("a", number, "b") for number in range(10_001)])


def test_a_program_that_trains_a_guide_and_proves(tmp_path):
    rule = Clause(Atom("p", (Var("X"),)), (Atom("q", (Var("X"), Real(1.5))),))
    facts = parse_clauses(" ".join(f"q(c{i}, 1.5)." for i in range(9)))
    program = Program([rule, *facts])
    config = horn_jax.Config.for_program(program, "quick", **settings(HORN_SETTINGS))
    horn_jax.learn(program, config, queries=parse_query("p(c1)"), hooks=Hooks()).save(
        tmp_path / "guide.npz"
    )
    prover = Prover(program, "guided", guide=Guide.load(tmp_path), max_nodes=99, max_depth=5)
    result = prover.prove("p(Who)", all_answers=True)
    assert (type(result), type(result.proofs[0])) == (Result, Proof)
    assert sorted(answer["Who"] for answer in result.answers) == [f"c{i}" for i in range(9)]
    assert check_proof(result.proofs[0], program.clauses)
