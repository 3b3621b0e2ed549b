"""A shop with prices and dates, from learning to every kind of question."""

import shutil
import subprocess

import numpy as np
import pytest

from grid_jax import learn_run
from reasoner import InputError
from reasoner.kg import Dataset
from reasoner.logic import Real
from reasoner.run import Run

PREMIUM = "premium(X, Y) :- bought(X, Y), price(Y, A), A >= 20."
MENTORS = "mentors(X, Y) :- knows(X, Y), born(X, A), born(Y, B), A < B."


def shop():
    """Links, of which those of two relations follow the values; the values; two missing facts."""
    rng = np.random.default_rng(0)
    prices = {f"g{i}": float(rng.choice([3.5, 9.99, 12, 20, 45.25])) for i in range(120)}
    born = {f"p{i}": f"{1900 + i % 100}-0{1 + i % 9}-15" for i in range(150)}
    bought = {(f"p{rng.integers(150)}", f"g{rng.integers(120)}") for _ in range(500)}
    knows = {(f"p{rng.integers(150)}", f"p{rng.integers(150)}") for _ in range(500)}
    premium = sorted((p, "premium", g) for p, g in bought if prices[g] >= 20)
    mentors = sorted((a, "mentors", b) for a, b in knows if born[a] < born[b])
    links = [(p, "bought", g) for p, g in bought] + [(a, "knows", b) for a, b in knows]
    links += [(p, "likes", g) for p, g in sorted(bought) if rng.random() < 0.5]
    values = [(g, "price", f"{price:g}") for g, price in prices.items()]
    values += [(person, "born", day) for person, day in born.items()]
    return links + premium[1:] + mentors[1:], values, [premium[0], mentors[0]]


LINKS, VALUES, MISSING = shop()
PRICES = {good: float(price) for good, name, price in VALUES if name == "price"}


@pytest.fixture(scope="module")
def run():
    return learn_run(Dataset.from_facts(LINKS, values=VALUES), "quick", source="walks", workers=1)


def test_a_test_is_added_only_where_it_helps(run):
    assert [run.rulebook.rules(name)[0].text for name in ("premium", "mentors")] == [
        PREMIUM,
        MENTORS,
    ]
    assert not any("price" in rule.text for rule in run.rules("likes") if len(rule.body) < 4)


def test_the_evidence_has_the_values(run):
    found = run.missing(2, ["premium", "mentors"])
    assert {each.fact for each in found} == set(MISSING)
    person, _, good = MISSING[0]
    (because,) = (each.because[0] for each in found if each.fact == MISSING[0])
    assert because.facts == ((person, "bought", good), (good, "price", PRICES[good]))
    assert run.rulebook.rules("premium")[0].example[-1][1] == "price"


def test_a_query_tests_and_shows_values(run):
    buyer = MISSING[0][0]
    bought = {good for person, name, good in LINKS if (person, name) == (buyer, "bought")}
    found = run.query(f"bought({buyer}, G), price(G, P), P > 10", top_k=50)
    known = {each.bindings["G"]: each.bindings["P"] for each in found if each.known}
    assert known == {good: PRICES[good] for good in bought if PRICES[good] > 10} != {}
    assert all(each.bindings["P"] > 10 for each in found)
    assert " > 10" in repr(found)
    assert run.query("born(p1, D)")[0].bindings == {"D": "1901-02-15"}
    assert len(run.query("born(X, D), D < '1901-01-01'")) == 2
    assert len(run.query("price(G, 9.99)", top_k=200)) == list(PRICES.values()).count(9.99)
    with pytest.raises(InputError, match="holds values"):
        run.missing(1, "price")


def test_values_are_facts_for_the_prover(run):
    prover = run.rulebook.prover("dear(G, P) :- price(G, P), P > 40.")
    answers = prover.prove("dear(G, P)", all_answers=True).answers
    assert {each["G"] for each in answers} == {g for g, price in PRICES.items() if price > 40}
    assert {each["P"] for each in answers} == {Real(45.25)}
    for head, relation, tail in MISSING:
        assert prover.prove(f"{relation}({head}, {tail})").status == "proved"


@pytest.mark.skipif(not shutil.which("swipl"), reason="needs SWI-Prolog")
def test_swi_prolog_makes_the_same_predictions_and_the_export_reads_back(run, tmp_path):
    (path := tmp_path / "shop.pl").write_text(run.rulebook.export("prolog"))
    goal = "forall((predicts(_, C, H, R, T), C > 0.99, \\+ fact(H, R, T)), writeln(H-R-T))"
    done = subprocess.run(["swipl", "-g", goal, "-t", "halt", path], capture_output=True, text=True)
    assert set(done.stdout.split()) == set(map("-".join, MISSING))
    assert PREMIUM in {each["rule"] for each in run.add_rules(path).changes["added"]}


def test_values_are_stored_and_added(run, tmp_path):
    grown = run.add_facts([("gem", "price", "1e3"), ("p1", "bought", "gem")])
    grown.save(tmp_path / "run")
    opened = Run.open(tmp_path / "run")
    assert ("gem", "price", "1e3") in opened.dataset.vocabulary.value_facts()
    assert opened.query("premium(p1, gem)")[0].because[0].rule == PREMIUM
    with pytest.raises(InputError, match="'dear' is no number"):
        run.add_facts([("gem", "price", "dear")])
