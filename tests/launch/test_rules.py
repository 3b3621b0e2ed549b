"""Reading a run's rulebook, and editing the run."""

import json
import shutil
import subprocess
import sys
from collections import Counter

import pytest

from reasoner.kg import read_rules
from reasoner.kg.files.demo import PLANTED
from reasoner.kg.rules.clauses import from_clause
from reasoner.kg.rules.containment import Vetoes
from reasoner.logic import parse_clauses
from reasoner.run import Run
from tests.launch.commands import OWN_GRAPH, ROOT, contents, run

BORN = "citizen(X, Y) :- 'born in'(X, A), 'is'(A, Y)."
LABELS = "citizen,subject of\np_land1,Oz\np_land2,Oz\n007,Bond\n"


@pytest.fixture
def own(home, tmp_path):
    shutil.copytree(home / "run", tmp_path / "run")
    for name in ("facts.tsv", "mine.pl"):
        shutil.copy(home / name, tmp_path)
    return tmp_path


def rules(own, *arguments, status=0, **files):
    for name, text in files.items():
        (own / name).write_text(text, encoding="utf-8")
    flags = [f"--{name}={name}" for name in files]
    return run("rules", *arguments, *flags, cwd=own, status=status)[bool(status)]


def lines(text):
    return list(map(json.loads, text.splitlines()))


@pytest.mark.slow
def test_the_demos_rulebook_begins_with_the_planted_rules(tmp_path):
    flags = ["--source=walks", "--rulebook_size=4", "--format=jsonl", f"--workdir={tmp_path}"]
    metrics, found = json.loads(run("grid", *flags)[0]), Run.open(tmp_path)
    book = found.rulebook.rule_set
    for clause in parse_clauses(PLANTED):
        rule = from_clause(clause, book.vocabulary)
        assert book.of(rule.relation)[0].rule == rule
    assert max(Counter(each.rule.relation for each in book).values()) == 4
    assert metrics["rulebook"]["rules"] == len(book)
    assert metrics["rulebook"]["standard"]["mrr"] > metrics["standard"]["mrr"] - 0.05


def test_what_is_printed_is_a_rule_file_and_its_examples_are_facts(own):
    stored = Run.open(own / "run")
    names, facts = stored.dataset.vocabulary, stored.dataset.train
    for flags, expected in [((), stored.rulebook.rule_set), (["--all"], stored.rule_set)]:
        (own / "printed").write_text(rules(own, "--workdir=run", *flags), encoding="utf-8")
        assert set(read_rules(own / "printed", names)) == {each.rule for each in expected}
    (best,) = lines(
        rules(own, "--workdir=run", "--relation=citizen", "--top_k=1", "--format=jsonl")
    )
    assert best["rule"].startswith("citizen(X, Y) :- 'born in'(X, A)")
    shown = [best["example"]["fact"], *best["example"]["because"]]
    assert set(map(tuple, shown)) <= set(names.decode(facts))


def test_predict_can_use_the_rulebook_alone(own):
    flags = ["--workdir=run", "--rulebook", "--query=citizen(007, X)", "--format=jsonl"]
    best = json.loads(run("predict", *flags, cwd=own)[0])["answers"][0]
    book = Run.open(own / "run").rulebook.rule_set
    assert (best["entity"], best["probability"] > 0.5) == ("p_land1", True)
    assert set() < {each["rule"] for each in best["because"]} - {None} <= set(map(book.text, book))


def test_a_veto_bans_longer_rules_too_and_outlasts_the_next_refit(own):
    before = contents(own / "run")
    changes = json.loads(rules(own, "--workdir=run", "--output=a", "--format=jsonl", veto=BORN))
    rules(
        own, "--workdir=a", "--output=b", facts="".join(f"n{i},citizen,p_land1\n" for i in range(9))
    )

    old = Run.open(own / "run").rule_set
    assert BORN in changes["banned"]
    assert list(changes["refitted"]) == ["citizen"]
    assert contents(own / "run") == before
    for folder in map(Run.open, (own / "a", own / "b")):
        names = folder.dataset.vocabulary
        vetoes = Vetoes(read_rules(own / "veto", names), names)
        assert not any(vetoes.ban(e.rule) for e in (*folder.rule_set, *folder.rulebook.rule_set))
    new, other = Run.open(own / "a").rule_set, old.vocabulary.relation("born in")
    assert (new.of(other), new.priors[2 * other]) == (old.of(other), old.priors[2 * other])
    assert "add:2:1: a veto bans" in rules(
        own, "--workdir=b", "--output=c", add=f"\n{BORN[:-1]}, citizen(_, Y).", status=2
    )
    assert "holds another run" in run("grid", *OWN_GRAPH, "--workdir=a", cwd=own, status=2)[1]


def test_new_facts_bring_an_entity_and_a_rule_is_added_without_jax(own):
    (own / "facts").write_text("newcomer\tborn in\tp_city7\n")
    (own / "add").write_text("citizen(X, Y) :- 'born in'(A, X), citizen(A, Y).")
    flags = ["--workdir=run", "--facts=facts", "--add=add", "--output=new", "--workers=1"]
    command = [sys.executable, "-X", "importtime", "-m", "launch.rules", *flags]
    done = subprocess.run(
        command, cwd=own, env={"PYTHONPATH": ROOT}, capture_output=True, text=True
    )
    assert "Added 1 fact.\n\nNew entities\n  newcomer\n" in done.stdout, done.stderr
    assert "it earned no weight" in done.stdout
    assert " scipy\n" in done.stderr
    assert " jax\n" not in done.stderr
    answer = run("predict", "--workdir=new", "--query=citizen(newcomer, X)", cwd=own)[0]
    assert "1. citizen(newcomer, p_land7)" in answer
    written = contents(own / "new")
    assert rules(own, *flags) == done.stdout
    assert contents(own / "new") == written


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"veto": f"{BORN}\ncitizn(X, Y) :- is(X, Y)."}, "veto:2:1: the graph has no relation"),
        ({"veto": "1\t1\t1.0\tis(X,Y) <= citizen(X,Y)\n1\t1\t1\tis(X,Y) <= no(X,Y)"}, "veto:2"),
        ({"add": "citizen(X, Y) :- is(X, Y"}, "add:1"),
        ({"facts": "a\tcitizen\tb\nc\tcitizen\n"}, "facts:2"),
        ({"facts": "a\tcitizen\tb\nc\tcitizn\td\n"}, "facts:2: the graph has no relation"),
    ],
)
def test_a_bad_line_is_named_and_nothing_is_written(own, files, cause):
    assert cause in rules(own, "--workdir=run", "--output=new", status=2, **files)
    assert not (own / "new").exists()


def test_an_edit_needs_a_folder_of_its_own(own):
    shutil.copytree(own / "run", own / "twin")
    for flags, cause in [
        ([], "needs --output"),
        (["--output=run/new"], "outside --workdir"),
        (["--output=twin"], "holds another run"),
    ]:
        assert cause in rules(own, "--workdir=run", *flags, veto=BORN, status=2)


def test_labels_are_given_once_and_machines_keep_the_ids(own):
    (own / "labels.csv").write_text(LABELS)
    learned = (own / "run/rules.jsonl").read_bytes()
    assert "'subject of'(X, Y)" in run("grid", *OWN_GRAPH, "--labels=labels.csv", cwd=own)[0]
    assert (own / "run/rules.jsonl").read_bytes() == learned
    assert "<strong>subject of</strong>" in (own / "run/report.html").read_text(encoding="utf-8")

    query = "--query='subject of'('Bond', X)"
    for command in (
        ["predict", "--workdir=run"],
        ["prove", "--grid_run=run", "--min_confidence=.6"],
    ):
        text = run(*command, query, cwd=own)[0]
        assert "'subject of'('Bond', 'Oz (p_land1)')" in text
        assert "citizen" not in text
        assert '"citizen(X, ' in run(*command, query, "--format=jsonl", cwd=own)[0].replace("'", "")

    printed = rules(own, "--workdir=run", "--relation=subject of", "--top_k=1")
    assert "Banned: " in rules(own, "--workdir=run", "--output=new", veto=printed)
    assert "% 'subject of'" in rules(own, "--workdir=new")
    assert "write 'Bond'" in rules(
        own, "--workdir=run", "--output=b", status=2, veto="citizen(Bond, Y) :- is(_, Y)."
    )
    assert "another --output" in rules(
        own, "--workdir=run", "--output=new", status=2, veto="citizen(X, Y) :- is(Y, X)."
    )


def test_new_facts_may_use_labels_that_come_with_them(own):
    files = {"facts": "Bond,subject of,p_land3\nnew,citizen,p_land3\n", "labels": LABELS}
    changes = json.loads(rules(own, "--workdir=run", "--output=new", "--format=jsonl", **files))
    none = dict.fromkeys(["removed", "known", "barred", "held_out"], 0)
    assert changes["facts"] == {"added": 2, "entities": ["new"], **none}


def test_a_relation_without_queries_takes_a_rule(tmp_path):
    (tmp_path / "train.txt").write_text("a\tone\tb\nb\tnear\tc\n")
    run("grid", f"--dataset={tmp_path}", "--source=walks", "--workdir=run", cwd=tmp_path)
    assert "no rule to print" in run("rules", "--workdir=run", cwd=tmp_path)[1]
    assert "Added" in rules(
        tmp_path, "--workdir=run", "--output=new", add="one(X, Y) :- near(X, Y)."
    )
