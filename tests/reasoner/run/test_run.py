"""All that the commands do, as calls on one object."""

import html
from pathlib import Path

import pandas as pd
import pytest

from grid_jax import learn_run
from reasoner import InputError
from reasoner.logic import Atom, Var
from reasoner.run import Run
from tests.launch.commands import MARKUP, contents
from tests.launch.commands import run as command

FACTS = [(f"p{i}", r, f"c{i % 9}") for i in range(150) for r in ("born_in", "lives_in")]
FACTS += [("ada", "born_in", "c3"), ("p7", "lives_in", "c0")]
ADA = ("ada", "lives_in", "c3")
COPY = "lives_in(X, Y) :- born_in(X, Y)."


@pytest.fixture(scope="module")
def run():
    frame = pd.DataFrame(FACTS, columns=["subject", "predicate", "object"])
    labels = {"ada": "Ada L.", "c3": MARKUP, "lives_in": "home"}
    return learn_run(frame, "quick", labels=labels, source="walks", workers=1)


def test_a_frame_gives_calibrated_and_explained_answers(run):
    best = run.query("home('Ada L.', X)")[0]
    assert (best.fact, best.because[0].rule) == (ADA, COPY)
    assert best.probability > 0.9
    same = [run.query("lives_in(ada, c3)")[0], run.check([ADA])[0], run.rulebook.missing(1)[0]]
    assert [each.fact for each in same] == [ADA] * 3
    assert [each.probability for each in same[:2]] == pytest.approx([best.probability] * 2)
    assert run.suspects(1, "home")[0].fact == ("p7", "lives_in", "c0")
    assert run.query("lives_in(ada, C), born_in(p3, C)")[0].bindings == {"C": "c3"}


def test_results_show_labels_as_text_and_make_a_frame(run):
    asked = [ADA, ("bob", "lives_in", "c3")]
    several = run.query("lives_in(ada, C), born_in(p3, C)")
    for found in (run.missing(2), run.check(asked), several):
        assert MARKUP in repr(found)
        assert html.escape(MARKUP) in found._repr_html_()
        assert MARKUP not in found._repr_html_()
        assert pd.DataFrame(found)["probability"][0] == found[0].probability
    assert "the graph has no entity 'bob'" in repr(run.check(asked))
    assert "home(p7, c7), already known" in repr(run.suspects(1))
    assert repr(run.check([ADA] * 33)).endswith("and 3 more")
    assert repr(run.check([])) == "no results"


def test_a_rule_has_its_text_and_its_atoms(run):
    (rule,) = run.rulebook.rules("home", top_k=1)
    assert (rule.text, rule.support) == (COPY, 150)
    assert rule.body == (Atom("born_in", (Var("X"), Var("Y"))),)
    assert "home(X, Y) :- born_in(X, Y)." in repr(run.rules())


def test_edits_give_new_runs_and_a_veto_lasts(run, tmp_path):
    vetoed = run.veto(run.rulebook.rules("lives_in")[0])
    assert COPY in vetoed.changes["banned"]
    assert COPY in map(str, run.rules())
    vetoed.save(tmp_path / "run")
    for before in (vetoed, Run.open(tmp_path / "run")):
        grown = before.add_facts([("aaron", "born_in", "c1")])
        assert grown.changes["facts"]["entities"] == ["aaron"]
        assert COPY not in map(str, grown.rules())
        with pytest.raises(InputError, match="a veto bans this rule"):
            grown.add_rules("home(X, Y) :- born_in(X, Y).")


def test_a_saved_run_opens_the_same_and_the_commands_take_it(run, tmp_path):
    run.save(folder := tmp_path / "run")
    opened = Run.open(folder)
    assert (repr(opened.missing(3)), opened.metrics) == (repr(run.missing(3)), run.metrics)
    output, log = command("predict", f"--workdir={folder}", "--missing=1", "--rulebook")
    assert ("home('Ada L.'" in output, log) == (True, "")
    assert (
        f"{run.metrics['tail']['mrr']:.3f}"
        in command("grid", "--mode=eval", f"--workdir={folder}")[0]
    )
    before = contents(tmp_path)
    with pytest.raises(InputError, match="is not empty"):
        run.save(folder)
    assert contents(tmp_path) == before


def test_a_failed_save_leaves_nothing(run, tmp_path, monkeypatch):
    monkeypatch.setattr("reasoner.run.folder.Folder.write_metrics", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        run.save(tmp_path / "run")
    assert list(tmp_path.iterdir()) == []


def test_it_is_a_program_with_ones_own_clauses(run, tmp_path):
    (path := tmp_path / "mine.pl").write_text("local(X) :- home(X, c3).")
    for own in (path, Path.read_text(path)):
        assert run.prover(own).prove("local(ada)").answers == [{}]
    assert not run.prover(min_confidence=1).prove("lives_in(ada, X)").answers
    assert "fact(ada, born_in, c3)." in run.export("prolog")


def test_its_rules_apply_to_other_facts(run):
    other = run.rulebook.on([("eve", "born_in", "rome"), ("bo", "lives_in", "oslo")])
    assert other.query("home(eve, X)")[0].fact == ("eve", "lives_in", "rome")
