"""Decisions last, teach, and bear on what is proposed."""

import json

import pandas as pd
import pytest

from grid_jax import learn_run
from reasoner import InputError
from reasoner.kg import Dataset, Prediction, load_dataset
from reasoner.run import Run
from reasoner.run.carrying import carried_over
from reasoner.run.decisions import REJECTED
from reasoner.run.editing import read_edit
from tests.launch.commands import run as command

PEOPLE = [(f"p{i}", r, f"c{i % 9}") for i in range(150) for r in ("born_in", "lives_in")]
NEW = [(f"n{i}", "lives_in", f"c{i % 9}") for i in range(12)]
MOVED, ODD = ("m", "lives_in", "c2"), ("m", "lives_in", "nowhere")
FACTS = [*PEOPLE, *((h, "born_in", t) for h, _, t in [*NEW, MOVED]), ODD]
COPY = "lives_in(X, Y) :- born_in(X, Y)."
QUICK = {"source": "walks", "workers": 1}


@pytest.fixture(scope="module")
def run():
    return learn_run(FACTS, "quick", **QUICK)


def proposed(run):
    return {each.fact: each for each in run.missing(30, "lives_in", reasons=1)}


def test_a_conflicting_fact_is_only_a_replacement_and_not_of_a_confirmed_one(run):
    found = {each.fact: each for each in run.missing(200, "lives_in", reasons=1)}
    assert {f: each.replaces for f, each in found.items() if each.replaces} == {MOVED: ODD}
    assert found[MOVED].replaced_because
    assert all(fact[2].startswith("c") for fact in found)
    assert run.suspects(1)[0].fact == ODD
    confirmed = run.accept([ODD])
    assert MOVED not in proposed(confirmed)
    assert ODD not in [each.fact for each in confirmed.suspects(1000, reasons=1)]
    assert confirmed.patch().count("\n") == 1


def test_the_search_for_missing_facts_ends_among_hopeless_ones(run, monkeypatch):
    sizes = []

    def second_homes(answerers, arcs, number, anchors, spread):
        sizes.append(number)
        assert len(sizes) == 1
        return [Prediction(("p0", "lives_in", "c1"), 0.0, 1e-4, False)] * number

    monkeypatch.setattr("reasoner.kg.prediction.predictor.likeliest_missing", second_homes)
    assert not run.missing(5, "lives_in")


def test_rejected_facts_stay_out_after_refits_and_lower_their_like(run, tmp_path):
    run.reject([*NEW[:8], ODD]).add_facts([("z", "born_in", "c1")]).save(tmp_path / "a")
    edited = Run.open(tmp_path / "a").accept([MOVED])
    assert not {*NEW[:8], ODD} & proposed(edited).keys()
    assert NEW[0] not in [each.fact for each in edited.query("lives_in(n0, X)")]
    assert "c0" not in [a.bindings["C"] for a in edited.query("lives_in(n0, C), born_in(p0, C)")]
    assert [each.probability for each in edited.check([NEW[0], ODD])] == [0, 0]
    assert proposed(edited)[NEW[9]].probability < 0.5 < proposed(run)[NEW[9]].probability
    assert edited.patch().splitlines()[1:] == [
        "remove\tm\tlives_in\tnowhere",
        "add\tm\tlives_in\tc2",
        "add\tz\tborn_in\tc1",
    ]
    assert "remove" not in edited.accept([ODD]).patch()


def test_a_mistyped_or_contradictory_decision_is_refused(run):
    with pytest.raises(InputError, match="no entity 'nO'"):
        run.reject([("nO", "lives_in", "c0")])
    with pytest.raises(InputError, match="both accepted and rejected"):
        run.edit(accept=[[MOVED]], reject=[[MOVED]])


def test_rejecting_a_rounded_value_warns(run, caplog):
    sizes = [("c0", "size", "912345678"), ("c1", "size", "7")]
    valued = Run.of(Dataset.from_facts(FACTS, values=sizes), run.rule_set)
    rejected = [("c0", "size", "9.12E+08"), ("c1", "size", "7.0")]
    edit = read_edit(valued, (), (), {REJECTED: [rejected]}, None, (), {})
    assert edit.decisions.removed == sizes[1:]
    assert caplog.text.count("so none is removed") == 1
    assert "fact 1: c0 has no size of 9.12E+08" in caplog.text


def test_a_row_that_is_marked_true_is_never_rejected(run, tmp_path):
    (path := tmp_path / "verdicts.csv").write_text("head,relation,tail,truth\np0,born_in,c0,yes\n")
    with pytest.raises(InputError, match="none of them is"):
        run.reject(path)


def test_a_row_without_a_mark_stays_undecided(run, tmp_path):
    rows = [(*fact, mark) for fact, mark in zip(NEW, ["yes", "no", ""], strict=False)]
    lines = map(",".join, [("head", "relation", "tail", "correct"), *rows])
    (path := tmp_path / "verdicts.csv").write_text("\n".join(lines))
    assert run.edit(accept=[path], reject=[path]).decisions.lessons == {NEW[0]: True, NEW[1]: False}


def test_a_row_that_is_marked_false_is_never_proposed(run, tmp_path):
    rows = [(*fact, "false") for fact in FACTS] + [(*NEW[0], "true")]
    lines = map(",".join, [("subject", "predicate", "object", "negated"), *rows])
    (path := tmp_path / "facts.csv").write_text("\n".join(lines))
    Run.of(load_dataset(path), run.rule_set).save(tmp_path / "run")
    assert set(NEW) - proposed(Run.open(tmp_path / "run")).keys() == {NEW[0]}


def test_constraints_are_added_and_vetoed_as_rules_are(run):
    (single,) = (c for c in run.constraints() if c.text.endswith("more than one lives_in."))
    edited = run.edit(veto=single, add="broken(X) :- lives_in(X, c4), \\+ born_in(X, c5).")
    own, *others = edited.constraints()
    assert (own.kind, own.exceptions) == ("own", 17)
    assert single.text not in [each.text for each in others]
    assert proposed(edited)[MOVED].replaces is None
    for text, cause in [
        ("lives_in(X, c44)", "c44"),
        ("lives(X, _)", "lives"),
        ("born_in(Y, _)", "head"),
    ]:
        with pytest.raises(InputError, match=f"<rules>:1.*{cause}"):
            run.add_rules(f"broken(X) :- {text}.")


def test_an_own_at_most_one_allows_a_replacement(run):
    edited = run.add_rules("broken(P) :- lives_in(P, A), lives_in(P, B), A \\= B.")
    assert proposed(edited)[MOVED].replaces == ODD


def test_carrying_over_brings_back_nothing_that_the_source_has_dropped(run, caplog):
    brought = "z", "born_in", "c1"
    edited = run.edit(accept=[[ODD, PEOPLE[0], NEW[0], NEW[1]]], facts=[[brought]])
    source = Dataset.from_facts([fact for fact in FACTS if fact != ODD and fact[0] != "n0"])
    decisions = carried_over(edited, source).decisions
    assert [each.fact for each in decisions.facts] == [NEW[1], PEOPLE[0], brought]
    assert "left out 2 decisions" in caplog.text


def test_the_commands_decide_and_a_new_run_carries_that_over(run, tmp_path):
    run.save(tmp_path / "a")
    (tmp_path / "facts.tsv").write_text("".join("\t".join(fact) + "\n" for fact in FACTS))
    (tmp_path / "no.tsv").write_text("\t".join(NEW[0]) + "\n" + "\t".join(ODD))
    (tmp_path / "yes.tsv").write_text("\t".join(NEW[1]))
    (tmp_path / "veto.pl").write_text("born_in(X, Y) :- lives_in(X, Y).")

    def printed(line):
        return command(*line.split(), cwd=tmp_path)[0]

    edit = "--reject=no.tsv --accept=yes.tsv --veto=veto.pl --output=b"
    assert "Removed 1 fact, and barred 1 more." in printed(f"rules --workdir=a {edit}")
    flags = "--dataset=facts.tsv --effort=quick --source=walks --workers=1 --workdir=c"
    printed(f"grid {flags} --decisions=b")
    assert "holds another run" in command("grid", *flags.split(), cwd=tmp_path, status=2)[1]
    assert printed("rules --workdir=c --changes=tsv") == Run.open(tmp_path / "b").patch()
    assert "born_in(X, Y) :- lives_in(X, Y)." not in printed("rules --workdir=c --all")
    missing = map(
        json.loads, printed("predict --workdir=c --missing=11 --format=jsonl").splitlines()
    )
    assert {(*each["fact"], each["replaces"]) for each in missing} == {
        (*fact, None) for fact in [*NEW[2:], MOVED]
    }

    listed = map(json.loads, printed("rules --workdir=a --constraints --format=jsonl").splitlines())
    broken = max(listed, key=lambda each: each["exceptions"])
    assert broken.keys() == {"text", "clause", "kind", "cases", "exceptions", "examples"}
    (tmp_path / "all.pl").write_text(printed("rules --workdir=a --constraints"))
    query = f"--query={broken['clause'].partition(' :-')[0]}"
    flags = "--grid_run=a --kb=all.pl --all --format=tsv".split()
    table = command("prove", *flags, query, cwd=tmp_path)[0].splitlines()
    assert len(table) - 1 == broken["exceptions"] > 0
    assert "1. " in printed("predict --workdir=a --duplicates=1")


def test_a_column_of_verdicts_is_not_ignored(run, tmp_path):
    (path := tmp_path / "mixed.csv").write_text(
        "head,relation,tail,verdict\np0,born_in,c0,accept\n"
    )
    with pytest.raises(InputError, match="'verdict' may say otherwise"):
        run.reject(path)


def test_a_frames_column_of_truths_means_what_a_files_does(run):
    rows = [(*NEW[0], "yes"), (*NEW[1], "no"), (*NEW[2], None)]
    frame = pd.DataFrame(rows, columns=["head", "relation", "tail", "correct"])
    decisions = run.edit(accept=[frame], reject=[frame]).decisions
    assert (decisions.having("accepted"), decisions.having("rejected")) == ([NEW[0]], [NEW[1]])
    with pytest.raises(InputError, match="'verdict' may say otherwise"):
        run.reject(frame.rename(columns={"correct": "verdict"}))
