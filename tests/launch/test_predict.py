"""From a file of facts to predictions, exports and proofs."""

import html
import json
import re
import shutil
import subprocess

import numpy as np
import pytest

from reasoner.kg import Dataset, RuleSet, load_dataset, read_rules
from reasoner.kg.files.prolog import rule_clauses
from reasoner.kg.grounding.grounder import Grounder
from reasoner.kg.prediction.scoring import Scorer
from reasoner.kg.rules.clauses import from_clause
from reasoner.kg.rules.weighting import Weight, Weighting
from reasoner.logic import parse_clauses
from tests.launch.commands import MARKUP, ODD, run, world
from tests.reasoner.kg.scores import all_scores

USE = """
search.value = "<img";
search.dispatchEvent(new Event("input"));
const rows = [...document.querySelectorAll("#rules .rule")].filter(row => row.checkVisibility());
document.title = JSON.stringify([
  document.images.length,
  [...document.querySelectorAll("h2")].map(heading => heading.textContent),
  rows.map(row => [row.querySelector("code").textContent, row.querySelectorAll("path").length]),
  [...document.querySelectorAll(".fact summary")].map(fact => fact.textContent),
]);
"""


def predict(home, *arguments, status=0):
    return run("predict", "--workdir=run", *arguments, cwd=home, status=status)[bool(status)]


def lines(output):
    return list(map(json.loads, output.splitlines()))


def test_queries_are_answered_in_order_with_real_facts(home):
    (home / "q").write_text("007\tcitizen\t?\n?\tcitizen\tp_land0\nParis\tcitizen\tp_land2\n")
    tail, head, checked = lines(predict(home, "--queries=q", "--format=jsonl", "--top_k=2"))
    assert (tail["query"], tail["answers"][0]["entity"]) == (["007", "citizen", "?"], "p_land1")
    assert head["answers"][0]["entity"] == ODD
    assert checked["answers"][0]["because"][0]["facts"][0] == ["Paris", "born in", "p_city2"]
    facts = {tuple(line.split("\t")) for line in world("p").splitlines()}
    for answer in tail["answers"] + head["answers"]:
        assert sum(r["contribution"] for r in answer["because"]) == pytest.approx(answer["score"])
        assert {tuple(fact) for r in answer["because"] for fact in r["facts"]} <= facts


def test_labels_are_shown_and_understood(home):
    (home / "labels.csv").write_text("007,Bond\np_land1,Oz\ncitizen,subject of\n")
    assert "1. 'subject of'('Bond', 'Oz')" in predict(
        home, "--labels=labels.csv", "--query=citizen('Bond', X)"
    )
    twice = ["--labels=labels.csv", "--relation=citizen", "--relation=subject of", "--missing=3"]
    assert predict(home, *twice, "--format=tsv").count("Bond") == 1


def test_missing_facts_stay_text_in_a_table(home):
    rows = predict(home, "--missing=3", "--relation=citizen", "--format=tsv").splitlines()
    assert {row.split("\t")[0] for row in rows} == {"head", '"\'=O\'Neil, ""Ñ"""', "007", "Paris"}


def test_rules_carry_over_to_other_entities(home):
    (home / "other.tsv").write_text(world("q"), encoding="utf-8")
    (found,) = lines(
        predict(home, "--graph=other.tsv", "--query=citizen(007, X)", "--format=jsonl")
    )
    assert found["answers"][0]["entity"] == "q_land1"
    (metrics,) = lines(predict(home, "--graph=other.tsv", "--evaluate", "--format=jsonl"))
    assert metrics["standard"]["queries"] == 46


def test_facts_that_the_run_learned_from_are_not_test_facts(home):
    dataset, _ = stored(home)
    (home / "splits").mkdir()
    for name, facts in (
        ("train", dataset.train[5:]),
        ("test", np.r_[dataset.train[:5], dataset.test]),
    ):
        rows = ("\t".join(fact) + "\n" for fact in dataset.vocabulary.decode(facts))
        (home / f"splits/{name}.txt").write_text("".join(rows), encoding="utf-8")
    (metrics,) = lines(predict(home, "--graph=splits", "--evaluate", "--format=jsonl"))
    assert metrics["tail"]["queries"] == len(dataset.test)


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("--query=citizen(p_lnd1, X)", "did you mean p_land1"),
        ("--query=citizens(p1, X)", "did you mean citizen"),
        ("--query=citizen(Paris, X)", "write 'Paris'"),
        ("--query=citizen(X, Y)", "--missing"),
        ("--missing=1 --labels=others.csv", "no label for any"),
        ("--top_k=3", "give one of"),
    ],
)
def test_a_bad_query_is_explained(home, argument, cause):
    (home / "others.csv").write_text("q1,Ann\nq2,Bob\n")
    assert cause in predict(home, *re.split(" (?=--)", argument), status=2)


def stored(home):
    dataset = Dataset.load(home / "run/graph.npz")
    return dataset, RuleSet.load(home / "run/rules.jsonl", dataset.vocabulary)


def test_imported_rules_are_counted_even_without_a_weight(home):
    _, rules = stored(home)
    imported = {rules.text(each): each for each in rules if each.origin == "imported"}
    assert imported["citizen(X, p_land0) :- 'born in'(X, p_city0)."].counts.support > 0
    assert imported["citizen(X, Y) :- 'born in'(X, p_city3), 'is'(p_city3, Y)."].counts.support > 0
    useless = imported["citizen(X, Y) :- 'is'(Y, X)."]
    assert (useless.counts.support, useless.weights) == (0, (0, 0))


def test_the_anyburl_export_reads_back(home):
    dataset, rules = stored(home)
    (home / "out").write_text(predict(home, "--export=anyburl"), encoding="utf-8")
    expected = {
        each.rule
        for each in rules
        if each.rule.shape in ("linear", "constant")
        and not re.search("born in|<img", rules.text(each))
    }
    assert set(read_rules(home / "out", dataset.vocabulary)) == expected != set()


@pytest.mark.skipif(not shutil.which("swipl"), reason="needs SWI-Prolog")
def test_swi_prolog_makes_the_same_predictions_with_each_exported_rule(home):
    dataset, rules = stored(home)
    (home / "out.pl").write_text(predict(home, "--export=prolog"), encoding="utf-8")
    goal = "forall(distinct(predicts(N, _, X, _, Y)), (write_canonical(p(N, X, Y)), writeln(.)))"
    goal = "set_stream(user_output, encoding(utf8)), " + goal.replace("writeln(.)", "writeln('.')")
    swipl = subprocess.run(
        ["swipl", "-q", "-g", goal, "-t", "halt", "out.pl"],
        cwd=home,
        capture_output=True,
        encoding="utf-8",
    )
    graph, names = dataset.known, dataset.vocabulary
    expected = {
        (number, names.entities[x], names.entities[y])
        for number, clause in enumerate(rule_clauses(rules), 1)
        for rule in [from_clause(clause, names)]
        for scorer in [Scorer(Grounder(graph), 2 * rule.relation, [alone(rule)])]
        for x, y in np.argwhere(all_scores(scorer, np.arange(graph.num_entities))[0] > 0)
    }
    found = {clause.head.args for clause in parse_clauses(swipl.stdout)}
    assert swipl.stderr == ""
    assert {fact for fact in found if fact[1] != fact[2]} == expected != set()


def alone(rule):
    return Weighting({rule: Weight(1)})


def test_a_proof_that_uses_a_learned_rule_says_so(home):
    (home / "kb.pl").write_text("spy(007). agent_of(Y) :- spy(X), citizen(X, Y).")
    flags = ["--grid_run=run", "--kb=kb.pl", "--query=agent_of(p_land1)", "--query=spy(007)"]
    output, _ = run("prove", *flags, "--min_confidence=0.6", "--format=jsonl", cwd=home)
    learned, certain = lines(output)
    assert (learned["uncertain"], certain["uncertain"]) == (True, False)
    assert min(step.get("confidence", 1) for step in learned["proof"]["steps"]) < 1
    assert "rests on uncertain rules" in run("prove", *flags, "--min_confidence=0.6", cwd=home)[0]


def test_a_threshold_that_no_rule_reaches_gets_a_warning(home):
    flags = ["--grid_run=run", "--query=citizen(X, Y)"]
    assert "--min_confidence=1; the best" in run("prove", *flags, "--min_confidence=1", cwd=home)[1]
    assert not run("prove", *flags, "--min_confidence=0.6", cwd=home)[1]


def test_a_guide_is_trained_for_a_run_and_tested_on_its_test_facts(home):
    source = ["--grid_run=run", "--min_confidence=0.6"]
    small = ["--triplets=1000", "--epochs=1", "--scorer_steps=50", "--max_nodes=500"]
    run("horn", *source, *small, "--workdir=guide", cwd=home)
    dataset, _ = stored(home)
    asked = parse_clauses((home / "guide/test_queries.txt").read_text(encoding="utf-8"))
    assert {(h, r, t) for (r, (h, t)), _ in asked} == set(dataset.vocabulary.decode(dataset.test))
    program = parse_clauses((home / "guide/program.pl").read_text(encoding="utf-8"))
    assert set(program).isdisjoint(asked)
    run("prove", *source, "--guide=guide", "--query=citizen(007, p_land1)", cwd=home)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_report_searches_and_draws_rules_and_keeps_names_as_text(home):
    page = (home / "run/report.html").read_text(encoding="utf-8")
    (home / "used.html").write_text(
        page.replace("</body>", f"<script>{USE}</script>"), encoding="utf-8"
    )
    flags = [
        "--headless",
        "--no-sandbox",
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND",
    ]
    command = [
        "chromium",
        *flags,
        f"--user-data-dir={home / 'profile'}",
        "--dump-dom",
        (home / "used.html").as_uri(),
    ]
    shown = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120).stdout
    title = html.unescape(re.search("<title>(.*)</title>", shown)[1])
    images, headings, rows, missing = json.loads(title)
    assert images == 0
    assert headings == [
        "Rulebook",
        "Constraints",
        "Missing facts",
        "Suspect facts",
        "Accuracy",
        "Training",
    ]
    assert len(rows) > 1
    assert all(MARKUP in rule and arrows >= 2 for rule, arrows in rows)
    assert any("citizen('007', p_land1)" in fact and "since" in fact for fact in missing)


@pytest.mark.parametrize(
    ("arguments", "warning"),
    [
        (
            "--export=anyburl --top_k=1 --format=tsv",
            "--top_k, --format have no effect with --export",
        ),
        ("--missing=1 --include_known", "--include_known has no effect with --missing"),
        ("--missing=1 --graph=nowhere --graph=facts.tsv", "--graph is repeated; only 'facts.tsv'"),
    ],
)
def test_a_flag_without_an_effect_is_named(home, arguments, warning):
    assert warning in run("predict", "--workdir=run", *arguments.split(), cwd=home)[1]


def test_a_table_is_checked_in_order_whatever_its_names(home):
    (home / "asked.csv").write_text("007,citizen,p_land1\n=who,citizen,\np0,citizen,p_land3\n")
    new, unknown, known = lines(predict(home, "--check=asked.csv", "--format=jsonl"))
    assert (new["fact"], new["known"], known["known"]) == (
        ["007", "citizen", "p_land1"],
        False,
        True,
    )
    assert (unknown["score"], unknown["error"]) == (None, "the graph has no entity '=who'")
    (one,) = lines(predict(home, "--query=citizen('007', p_land1)", "--format=jsonl"))[0]["answers"]
    assert new["score"] == pytest.approx(one["score"], abs=1e-3)
    assert "\n'=who\tcitizen\t\t\t\tfalse\tthe" in predict(
        home, "--check=asked.csv", "--format=tsv"
    )


def test_a_wrong_fact_is_the_first_suspect(home):
    wrong = "p0\tcitizen\tp_land5\n"
    (home / "wrong.tsv").write_text(world("p") + wrong, encoding="utf-8")
    arguments = "--graph=wrong.tsv", "--suspect=2", "--relation=citizen"
    first, _ = lines(predict(home, *arguments, "--format=jsonl"))
    assert first["fact"] == wrong.split()
    assert first["instead"][0]["fact"] == ["p0", "citizen", "p_land3"]
    assert "instead: citizen(p0, p_land3), already known" in predict(home, *arguments)


def test_a_capital_that_was_meant_as_a_name_gets_a_hint(home):
    assert "for the entity, write p0" in predict(home, "--query=citizen(P0, X)", status=2)
    _, errors = run("prove", "--grid_run=run", "--query='born in'(Paris, X)", cwd=home)
    assert "write 'Paris'" in errors


def test_several_atoms_have_ranked_answers_with_each_atoms_evidence(home):
    flags = "--workdir=run", "--query=citizen(X, _L), is(p_city1, _L), \\+ 'born in'(X, p_city11)"
    answers = json.loads(run("predict", *flags, "--format=jsonl", cwd=home)[0])["answers"]
    assert [each["known"] for each in answers[:5]] == [True] * 4 + [False]
    assert answers[4]["bindings"] == {"X": "007"}
    predicted, known, negated = answers[4]["because"]
    assert predicted["because"][0]["rule"].startswith("citizen(X, Y) :- 'born in'(X, A)")
    assert (known["known"], known["probability"], negated["negated"]) == (True, 1, True)
    line = f"5. X = '007'  probability {answers[4]['probability']:.2f}\n"
    assert line in run("predict", *flags, cwd=home)[0]
    table = run("predict", *flags, "--format=tsv", cwd=home)[0].splitlines()
    assert (table[0], table[5][:4]) == ("X\tprobability\tknown\texact", "007\t")


def test_a_missing_fact_that_a_folder_holds_out_is_marked(finished):
    names, flags = (data := load_dataset("demo")).vocabulary, [f"--workdir={finished[0]}"]
    splits = {fact: name for name in ("valid", "test") for fact in names.decode(vars(data)[name])}
    found = lines(run("predict", *flags, "--missing=60", "--format=jsonl")[0])
    assert [each["split"] for each in found] == [splits.get(tuple(e["fact"])) for e in found]
    assert {"valid", "test"} <= {each["split"] for each in found}
    assert ", a test fact" in run("predict", *flags, "--missing=60", "--reasons=1")[0]


def test_a_known_fact_is_marked_in_every_format(home):
    asking = "--query=citizen(p0, X)", "--include_known", "--top_k=1"
    assert "already known" in predict(home, *asking)
    assert lines(predict(home, *asking, "--format=jsonl"))[0]["answers"][0]["known"]
    titles, row = (line.split("\t") for line in predict(home, *asking, "--format=tsv").splitlines())
    assert row[titles.index("known")] == "true"


def test_known_answers_that_are_left_out_are_counted(home):
    asking = "predict", "--workdir=run", "--query=citizen(p0, X)"
    assert "known answers left out: 1;" in run(*asking, cwd=home)[1]
    assert "left out" not in run(*asking, "--include_known", cwd=home)[1]


def test_a_random_graph_is_told_that_it_has_no_pattern(tmp_path):
    rows = np.random.default_rng(0).integers([200, 3, 200], size=(1000, 3))
    (tmp_path / "noise.tsv").write_text("".join(f"e{h}\tr{r}\te{t}\n" for h, r, t in rows))
    flags = "--dataset=noise.tsv --source=walks --effort=quick --workers=1 --workdir=run"
    assert "No pattern was found" in run("grid", *flags.split(), cwd=tmp_path)[0]
    assert "No rule behind these results is better than" in predict(tmp_path, "--query=r0(e1, X)")
