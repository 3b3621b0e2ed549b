"""Order, types, dates, counting, helpers, modules and depth."""

from itertools import product

import pytest

from reasoner import InputError
from reasoner.logic import Text, parse_query
from reasoner.logic.order import TYPES
from reasoner.logic.terms import ORDERS
from reasoner.prover import Program, Prover, check_proof
from tests.reasoner.prover.test_language import answers, by_sets, needs_swipl, swipl


def proved(text, query):
    """The answers, on which all engines agree and whose proofs hold."""
    program, found = Program.parse(text, "kb.pl"), answers(text, query)
    with by_sets():
        results = [Prover(program).prove(query, all_answers=True)]
    results += [Prover(program).prove(query), Prover(program).prove(query, top_k=10_000)]
    for result in results:
        assert all(check_proof(proof, program) for proof in result.proofs)
        assert bool(result.answers) == bool(found)
    for result in results[::2]:
        assert {tuple(answer.values()) for answer in result.answers} == found
    return found


@needs_swipl
def test_order_types_and_counting_are_swi_prologs(tmp_path):
    terms = ["1", "1.0", "-2", "0.5", "10", "a", "'B'", "'é'", "'10'", "''", '"a"', '"Z"']
    goals = [f"{a} {test} {b}" for test in ORDERS for a, b in product(terms, repeat=2)]
    goals += [f"{name}({term})" for name in TYPES for term in terms]
    numbers = ["-1", "0", "2", "2.0", "a"]
    for a in numbers:
        goals += [f"succ({a}, X)", f"succ(X, {a})", f"between(1, inf, {a})"]
        for b in numbers:
            goals += [f"between({a}, {b}, X)", f"between(0, {a}, {b})", f"plus({a}, {b}, X)"]
            goals += [f"plus(X, {a}, {b})", f"plus({a}, X, {b})"]
    listed = "".join(f"t(X, ({goal})).\n" for goal in goals)
    main = "forall(t(X, G), (catch(findall(X, (G, ignore(X = 9)), L), _, L = 0), print(L), nl))"
    text = f":- encoding(utf8). :- style_check(-singleton).\n{listed}main :- {main}."
    prover, differences = Prover(Program([])), {}
    for goal, expected in zip(goals, swipl(tmp_path, text).split(), strict=True):
        try:
            found = sorted(a.get("X", 9) for a in prover.prove(goal, all_answers=True).answers)
        except InputError:
            found = 0
        if str(found).replace(" ", "") != expected:
            differences[goal] = found, expected
    assert not differences


def test_between_tests_what_another_goal_binds_and_lists_the_rest():
    assert proved("n(5). n(-1).", "between(1, inf, X), n(X)") == {(5,)}
    assert proved("p(X) :- between(1, inf, X). n(5). n(-1).", "n(X), X > 0, p(7)") == {(5,)}
    assert proved("n(1). n(2).", "n(X), between(X, 2, Y)") == {(1, 1), (1, 2), (2, 2)}
    result = Prover(Program([])).prove("between(1, inf, X)")
    assert (result.status, result.cut_off) == ("limit", "between/3 lists at most 5,000,000 numbers")


def test_a_programs_own_counting_and_type_predicates_win():
    text = "succ(a, b). number(one). between(a, b, c).\n"
    text += "p(Y) :- number(_), succ(a, X), between(_, X, Y)."
    assert proved(text, "p(Y), \\+ number(1), atom(Y)") == {("c",)}
    assert answers("", "succ(X, Y)", facts={"succ": [("a", "b")]}) == {("a", "b")}


def test_over_a_graph_a_numeral_is_a_number_to_order_types_and_counting():
    text = ":- numerals_are_numbers. n('9'). n('10'). n(a)."
    assert proved(text, "n(X), n(Y), X @< Y, integer(Y)") == {("9", "10")}
    assert proved(text, "n(X), number(X), succ(X, Y), n(Y)") == {("9", 10)}
    assert proved(text, "between(8, 9, X), \\+ n(X)") == {(8,)}


def test_iso_dates_have_an_order_a_least_and_a_greatest():
    text = "at(a, '2024-01-15'). at(b, '2023-12-31 23:59'). at(c, \"2024-01-15T08:00:00\")."
    assert proved(text, "at(X, D), D >= '2024-01-01', D < '2024-01-15T01:00'") == {
        ("a", "2024-01-15")
    }
    query = "aggregate_all(min(D), at(_, D), A), aggregate_all(max(D), at(_, D), B), C is min(A, B)"
    assert proved(text, query) == {
        ("2023-12-31 23:59", Text("2024-01-15T08:00:00"), "2023-12-31 23:59")
    }
    assert proved("", "'2024-01-15T10:00+02:00' < '2024-01-15T09:00Z'") == {()}


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("'2024-01-15' > 2024-01-01", "a date stands in single quotes"),
        ("X is '2024-01-15' - '2024-01-01'", "dates only have an order"),
        ("aggregate_all(sum(D), D = '2024-01-15', X)", "dates only have an order"),
        ("'2024-13-01' > '2024-01-01'", "'2024-13-01' is not a number"),
        ("'2024-01-15T10:00Z' > '2024-01-01'", "a time with a zone"),
    ],
)
def test_dates_are_no_numbers(query, cause):
    with pytest.raises(InputError, match=cause):
        answers("", query)


def test_a_helper_gets_its_values_from_its_caller():
    text = """fact(0, 1). fact(N, F) :- N > 0, M is N - 1, fact(M, G), F is N * G.
    big(X) :- X > 3. lonely(X) :- \\+ knows(X, _). v(5). v(2). v(x). knows(2, x).
    kind(X, num) :- v(X), number(X). p(X, F) :- kind(X, num), big(X), lonely(X), fact(X, F)."""
    assert proved(text, "p(X, F)") == {(5, 120)}
    assert proved(text, "fact(N, F), knows(N, _)") == {(2, 2)}
    (miss,) = Prover(Program.parse(text)).why_not("p(2, F)")
    assert (str(miss.failed), str(miss.cause.failed)) == ("big(2)", "2 > 3")


@pytest.mark.parametrize(
    ("clause", "query", "message"),
    [
        ("", "huge(X)", r"<query>: `huge\(X\)` needs X.* `X > 3` at kb.pl:1:1"),
        ("q :- huge(_).", "q", r"kb.pl:2:1: `huge\(_\)` needs _"),
        ("q :- n(X), \\+ big(Y), n(X).", "q", r"kb.pl:2:1: `big\(Y\)` needs Y"),
        ("q(X) :- huge(X).", "q(1)", r"kb.pl:2:1: `huge\(X\)` needs X"),
    ],
)
def test_a_call_that_leaves_a_helper_waiting_is_refused(clause, query, message):
    with pytest.raises(InputError, match=message):
        answers(f"big(X) :- X > 3. huge(X) :- big(X). n(1). p :- n(X), huge(X).\n{clause}", query)


def test_a_modules_own_predicate_may_have_no_namesake(tmp_path):
    (tmp_path / "a.pl").write_text(":- module(a, [p/1]). p(X) :- q(X). q(1).")
    (tmp_path / "b.pl").write_text(":- module(b, [r/1]). :- use_module(a). r(X) :- p(X).")
    (tmp_path / "c.pl").write_text("q(2).")
    paths = [tmp_path / f"{name}.pl" for name in "abc"]
    assert Prover(Program.load(*paths[:2])).prove("r(X)").answers == [{"X": 1}]
    with pytest.raises(InputError, match=r"a.pl: this module does not export q/1"):
        Program.load(*paths)


def test_strata_are_no_nesting():
    text = "d(1). d(2). p0(1).\n"
    text += "".join(f"p{n + 1}(X) :- d(X), \\+ p{n}(X).\n" for n in range(301))
    assert answers(text, "p301(X)") == {(2,)}
    prover = Prover(program := Program.parse(text))
    assert check_proof(prover.prove("p300(X)").proofs[0], program.clauses)
    assert [str(proof.atom) for proof in prover.why_not("p301(1)")[0].counter] == ["p300(1)"]


def test_an_error_in_a_deep_stratum_counts_only_if_the_rest_of_its_body_holds():
    text = "d(0). d(1). p0(X) :- d(X), 1 / X > 0. ok(X) :- d(X), X > 0.\n"
    text += "".join(f"p{n + 1}(X) :- d(X), \\+ p{n}(X).\n" for n in range(40))
    assert answers(text, "d(X), \\+ p39(X), ok(X)") == {(1,)}
    with pytest.raises(InputError, match="division by zero"):
        answers(text, "p40(X)")


def test_a_long_sum_is_no_nesting():
    text = f"n(2). p(Y) :- n(X), Y is {' + '.join(['X * 3 * X - 1'] * 2500)}."
    assert proved(text, "p(Y)") == {(27_500,)}
    assert str(program := Program.parse(text)) == text.replace(". ", ".\n") + "\n"
    assert Prover(program).why_not("p(0)")[0].value == 27_500


@pytest.mark.parametrize("text", ["1 - (2 - 3 - 4) - 5", "(1 + 2 + 3) * 4 / 5 mod 6", "2 ^ 3 ^ 2"])
def test_a_chain_of_operations_is_printed_as_it_was_meant(text):
    assert str(parse_query(f"X is {text}")[0]) == f"X is {text}"


ROLLUP = """cost(P, C) :- part(P, _, _), aggregate_all(sum(K * S), (cost(Q, S), part(P, Q, K)), C).
cost(0, 2). """


def test_an_aggregate_may_be_recursive_over_data_without_a_cycle():
    parts = "".join(f"part({n + 1}, {n}, 1). part({n + 1}, 0, 3). " for n in range(1, 60))
    assert proved(f"{ROLLUP}part(1, 0, 1). {parts}", "cost(60, C)") == {(2 + 59 * 6,)}


@pytest.mark.parametrize("length", [1, 50])
def test_a_cycle_in_the_data_of_a_recursive_aggregate_is_an_error(length):
    parts = "".join(f"part({n + 1}, {(n + 1) % length + 1}, 1). " for n in range(length))
    prover = Prover(Program.parse(f"{ROLLUP}{parts}part(a, 0, 4).", "kb.pl"))
    with pytest.raises(InputError, match=r"kb.pl:1:1: a cycle through an aggregate.*part\(\d+, Q"):
        prover.prove("cost(1, C)")
    assert prover.prove("cost(a, C)").answers == [{"C": 8}]


@pytest.mark.parametrize(
    ("name", "query", "expected"),
    [
        ("table-min", "dist(a, c, D)", {(5,)}),
        ("name-order", "pair(X, Y)", {("ann", "bob")}),
        ("helper-test", "sibling(X, Y)", {("a", "b"), ("b", "a")}),
        ("between", "early(X)", {(1990,)}),
        ("module", "p(X)", {("a",)}),
        ("rollup", "cost(bike, C)", {(120,)}),
        ("strata", "p200(X)", {(1,)}),
    ],
)
def test_programs_that_users_brought(shared, name, query, expected):
    assert proved((shared / f"cases/refused-programs/{name}.pl").read_text(), query) == expected
