"""Mining and checking, with the prover and SQLite as oracles."""

import random
import sqlite3
from collections import Counter

import pytest

from reasoner.kg import RuleSet
from reasoner.kg.constraints.checking import Checker
from reasoner.kg.constraints.constraint import DEPENDENCY, say_the_same
from reasoner.kg.constraints.facts import Facts
from reasoner.kg.constraints.mining.selection import find_constraints
from reasoner.kg.constraints.own import counted
from reasoner.kg.files.queries.export import writer
from reasoner.logic.parser import parse_clause
from reasoner.run import Run
from reasoner.run.decisions import VETOED, Decisions
from tests.reasoner.kg.constraints import geography as g

TOWNS = [(f"row:{i}", "zip", f"zip:z{i % 40}") for i in range(400)]
TOWNS += [(f"row:{i}", "town", f"town:{'abcdefghij'[i % 10] * 5}") for i in range(1, 400)]
TYPO = "row:0", "town", "town:axxaa"


def without_rules(dataset):
    return Run.of(dataset, RuleSet(dataset.vocabulary, []))


@pytest.fixture(scope="module")
def spoiled():
    facts, numbers = g.spoiled()
    return without_rules(g.dataset([*facts, *TOWNS, TYPO], numbers))


def test_each_kind_is_found_and_nothing_that_follows_from_others():
    found = without_rules(g.dataset([*g.links(), *TOWNS], g.values())).constraints()
    texts = [each.text for each in found]
    assert {
        "No country has more than one capital.",
        "borders goes both ways.",
        "borders never leads from a country to itself.",
        "If capital(country, city), then in_country(city, country).",
        "One zip goes with one town, in every row.",
        "The people of a city is not above that of its in_province.",
    } <= set(texts)
    assert any(text.startswith("The founded of a city is from 1") for text in texts)
    assert not any(text.startswith("One in_province goes with one in_country") for text in texts)
    assert not any(text.startswith("capital leads from") for text in texts)


def test_a_shuffled_graph_obeys_next_to_nothing():
    rng, facts = random.Random(0), g.links()
    heads, relations, tails = (
        rng.sample(column, len(facts)) for column in zip(*facts, strict=True)
    )
    shuffled = zip(heads, relations, tails, strict=True)
    assert len(find_constraints(g.dataset(list(shuffled)))) <= 1


def test_the_prover_and_sqlite_list_exactly_the_exceptions(spoiled):
    checker, dataset = spoiled.predictor.checker, spoiled.dataset
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE facts(head, relation, tail)")
    rows = [*dataset.vocabulary.decode(dataset.facts), *dataset.vocabulary.value_facts()]
    database.executemany("INSERT INTO facts VALUES (?, ?, ?)", rows)
    prover = spoiled.prover("\n".join(map(str, spoiled.constraints())))
    broken = set()
    for index, each in enumerate(checker.constraints):
        own = {answer for answer, _ in checker.exceptions(index)}
        assert len(own) == each.exceptions, each.clause
        assert set(database.execute(writer(dataset, "sql").query(each.clause))) == own
        proved = prover.prove(str(each.clause.head), all_answers=True).answers
        names = [variable.name for variable in each.clause.head.args]
        assert {tuple(answer[name] for name in names) for answer in proved} == own
        broken |= {each.kind} if own else set()
    assert broken == {"always", "at_most_one", "dependency", "order", "range"}


def test_the_effect_of_a_change_is_what_counting_again_gives(spoiled):
    own, rng = spoiled.predictor.checker, random.Random(0)
    constraints = [each for each in own.constraints if each.kind != DEPENDENCY]
    checker = Checker(Facts(spoiled.dataset.vocabulary, spoiled.dataset.shown.graph), constraints)

    def exceptions():
        return {(i, found) for i in range(len(constraints)) for found, _ in checker.exceptions(i)}

    before, facts = exceptions(), g.spoiled()[0]
    for old in [g.WRONG_LINK, g.SECOND, g.REVERSED, *rng.sample(facts, 10)]:
        new = [fact for fact in [(*old[:2], rng.choice(facts)[2])] if fact not in checker.facts]
        with checker.facts.changed([old], new):
            after = exceptions()
        expected = (Counter(i for i, _ in each) for each in (before - after, after - before))
        assert checker.effect([old], new) == tuple(expected)


def test_the_wrong_facts_are_blamed_and_repaired_without_any_rule(spoiled):
    first = spoiled.suspects(8)
    repairs = {each.fact: [other.fact for other in each.instead] for each in first if each.violates}
    assert repairs[g.WRONG_LINK] == [g.RIGHT_LINK]
    assert repairs[g.REVERSED] == [g.REVERSED[::-1]]
    assert repairs[TYPO] == [("row:0", "town", "town:aaaaa")]
    assert repairs["city/150", "people", 200_000_000] == [("city/150", "people", 200_000)]
    assert repairs[g.WRONG_CENTURY][0][2] in ("1892-01-01", "1992-01-01")
    assert g.SECOND in repairs
    assert ("country/5", "capital", "city/5") not in repairs
    assert "breaks" in repr(first)


def test_new_data_is_checked_against_the_constraints_of_the_old():
    run = without_rules(g.dataset(g.links(), g.values()))
    few = [fact for fact in g.links() if fact[1] in ("capital", "in_country")]
    seconds = [(f"country/{n}", "capital", f"city/{n + 31}") for n in range(10)]
    assert set(seconds) == {each.fact for each in run.on(g.dataset(few + seconds)).suspects(10)}


def test_a_copy_of_an_entity_is_the_first_duplicate():
    rename = {"country/7": "country/seven"}
    copy = [(rename.get(h, h), r, rename.get(t, t)) for h, r, t in g.links()[1::2]]
    first, second = without_rules(g.dataset(g.links() + copy)).duplicates(2)
    assert set(first.entities) == {"country/7", "country/seven"}
    assert first.score > second.score
    assert set(first.because) <= {*g.links(), *copy}


def test_names_and_order_do_not_tell_two_constraints_apart():
    first, same, other = (
        parse_clause(f"broken(X) :- {body}.", "")
        for body in ("p(X, Y), \\+ q(Y, X)", "\\+ q(B, X), p(X, B)", "p(X, Y), \\+ q(X, Y)")
    )
    assert say_the_same(first, same)
    assert not say_the_same(first, other)


def test_a_learned_constraint_that_a_user_adds_is_checked_in_the_same_way(spoiled):
    learned = spoiled.predictor.checker
    own = Checker(learned.facts, [counted(c.clause, learned.facts) for c in learned.constraints])
    for index, each in enumerate(learned.constraints):
        assert own.constraints[index].exceptions == each.exceptions
        assert set(own.breaches(index)) == set(learned.breaches(index))
    renamed = parse_clause(
        "broken(K) :- town(Q, U), zip(Q, K), zip(R, K), town(R, V), V \\= U.", ""
    )
    assert counted(renamed, learned.facts).names == ("zip", "town")


def test_new_facts_break_nothing_by_lacking_a_whole_relation():
    run = without_rules(g.dataset(g.links()))
    for lacking in ("borders", "capital", "in_country", "in_province", "part_of"):
        other = run.on(g.dataset([fact for fact in g.links() if fact[1] != lacking]))
        assert {each.exceptions for each in other.constraints()} == {0}


def test_no_missing_fact_has_a_head_of_another_type():
    inside = [(h, "inside", t) for h, r, t in g.links() if r in ("in_country", "part_of")]
    near = [(h, "near", t) for h, _, t in inside[:239]]
    run = without_rules(g.dataset([*g.links(), *inside, *near]))
    found = run.add_rules("near(X, Y) :- inside(X, Y).").missing(50, "near", reasons=0)
    assert [each.fact[0] for each in found] == ["city/239"]


def test_a_vetoed_type_stays_out_whatever_relation_stands_for_it():
    run = without_rules(g.dataset(g.links()))
    veto = parse_clause("broken(X, Y) :- in_country(X, Y), \\+ capital(Y, _).", "")
    edited = Run.of(run.dataset, run.rule_set, decisions=Decisions(constraints={veto: VETOED}))
    before, after = ({each.text for each in own.constraints()} for own in (run, edited))
    assert before - after == {"in_country leads from a city to a country."}


def test_an_entity_that_lacks_a_fact_does_not_make_its_others_suspect():
    lacking = "province/7", "part_of", "country/7"
    run = without_rules(g.dataset([fact for fact in g.links() if fact != lacking]))
    assert any(each.exceptions for each in run.constraints())
    assert not run.suspects(5)


def test_constraints_that_always_break_together_count_once():
    rows = range(600)
    facts = [(f"row:{i}", name, f"{name}:{i % 50}") for i in rows for name in ("a", "b")]
    facts += [(f"row:{i}", "c", f"c:{i % 7}") for i in rows]
    seconds = [(f"row:{i}", "a", f"a:{(i + 1) % 50}") for i in range(8)]
    rarer = [(f"row:{i}", "c", f"c:{(i + 1) % 7}") for i in range(100, 102)]
    found = without_rules(g.dataset([*facts, *seconds, *rarer])).suspects(12)
    assert all(len(each.violates) > 1 for each in found if each.fact in seconds)
    assert set(seconds) <= {each.fact for each in found}
    assert [each.fact[1] for each in found[:2]] == ["c", "c"]


@pytest.mark.parametrize(
    ("below_zero", "exceptions"),
    [
        ([-0.1, -0.4, -0.9, -1.5], 0),
        ([-1, -1, -1, -1], 4),
        ([-0.01, -0.02, -0.09], 3),
        ([-3, -7, -60], 3),
    ],
)
def test_a_tail_may_run_past_zero_but_marks_and_stray_signs_may_not(below_zero, exceptions):
    numbers = [*(round(0.2 * n + n**2 / 500, 2) for n in range(1, 120)), *below_zero]
    rates = [(f"land:{i}", "rate", str(number)) for i, number in enumerate(numbers)]
    links = [(land, "within", "world:0") for land, _, _ in rates]
    found = without_rules(g.dataset(links, rates)).constraints()
    assert [each.exceptions for each in found if each.kind == "range"] == [exceptions]
