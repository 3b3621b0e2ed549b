"""Negation, disjunction, arithmetic and aggregates."""

import re
import shutil
import subprocess
from dataclasses import replace
from itertools import product
from unittest import mock

import pytest

from reasoner import InputError
from reasoner.logic import Atom, Real, Text, Var, parse_clauses, parse_query
from reasoner.logic.arithmetic import FUNCTIONS
from reasoner.logic.terms import mapped
from reasoner.prover import Program, Prover, check_proof, solver
from reasoner.prover.proof import steps
from tests.reasoner.prover.oracle import random_guide
from tests.reasoner.prover.programs import PREDICATES, atom_text, random_program

needs_swipl = pytest.mark.skipif(not shutil.which("swipl"), reason="SWI-Prolog is not installed")


def swipl(folder, text):
    (folder / "kb.pl").write_text(f":- style_check(-discontiguous).\n{text}\n")
    command = ["swipl", "-q", "-g", "main", "-t", "halt", folder / "kb.pl"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return done.stdout.replace("-0.0", "0.0")


def answers(text, query, strategy=None, **options):
    result = Prover(Program.parse(text, "kb.pl", **options), strategy).prove(
        query, all_answers=True
    )
    return {tuple(answer.values()) for answer in result.answers}


def by_sets():
    return mock.patch.multiple(solver, _TABLED_NODES=0, _MANY_CLAUSES=0)


@needs_swipl
@pytest.mark.parametrize(
    "seed", [*range(15), *(pytest.param(n, marks=pytest.mark.slow) for n in range(15, 40))]
)
def test_every_engine_has_swi_prologs_answers_in_any_order_of_goals(tmp_path, seed):
    theirs, ours = random_program(seed)
    goals = [atom_text(name, "XYZ"[:arity]) for name, arity in PREDICATES]
    tables = "".join(f":- table {name}/{arity}.\n" for name, arity in PREDICATES)
    listing = ", ".join(f"forall({goal}, (writeq({goal}), write('.\\n')))" for goal in goals)
    expected = {
        c.head for c in parse_clauses(swipl(tmp_path, f"{tables}{theirs}\nmain :- {listing}."))
    }
    program = Program.parse(ours)
    assert str(Program.parse(str(program))) == str(program)
    queries = [parse_query(goal)[0] for goal in goals]
    queries += [Atom(name, (1, *args[1:])) for name, args in queries if args]

    def check(prover, complete=True):
        for goal in queries:
            result, first = prover.prove([goal], all_answers=True), prover.prove([goal])
            found = {
                mapped(goal, lambda t, a=a: a[t.name] if type(t) is Var else t)
                for a in result.answers
            }
            wanted = {
                f for f in expected if f[0] == goal[0] and goal[1][:1] in (f[1][:1], (Var("X"),))
            }
            assert found == wanted if complete or result.status != "limit" else found <= wanted
            assert first.status == "limit" or bool(first.answers) == bool(wanted)
            assert all(check_proof(p, program.clauses) for p in (*result.proofs, *first.proofs))

    check(Prover(program, guide=random_guide(program)))
    check(Prover(program, guide=replace(random_guide(program), heuristic="usage")))
    check(Prover(program, "standard", max_nodes=300), complete=False)
    with by_sets():
        check(Prover(program))


@needs_swipl
def test_every_function_has_swi_prologs_results(tmp_path):
    numbers = ["0", "1", "-1", "7", "-2", "0.0", "2.5", "-2.5", "1.0"]
    calls = [
        f"({args[0]}) {name} ({args[1]})"
        if arity == 2 and name not in ("min", "max", "gcd", "atan2")
        else atom_text(name, args)
        for name, arity in FUNCTIONS
        for args in product(numbers, repeat=arity)
    ]
    calls += [
        "2 - 3 - 4",
        "-2 ** 2",
        "- (2) ** 2",
        "2 ^ 3 ^ 2",
        "1 - - 1",
        "10 ** 30 // 7",
        "10 ** 20 / 3",
    ]
    shown = "".join(f"t({call}).\n" for call in calls)
    main = "main :- forall(t(E), (catch(X is E, _, X = error), writeq(X), nl))."
    prover, differences = Prover(Program([])), {}
    for call, expected in zip(calls, swipl(tmp_path, shown + main).split(), strict=True):
        try:
            found = prover.prove(f"X is {call}").answers[0]["X"]
        except InputError:
            found = "error"
        if found != parse_query(f"p({expected})")[0].args[0]:
            differences[call] = found, expected
    assert not differences


@pytest.mark.parametrize("sets", [False, True])
def test_the_traps_of_other_engines(shared, sets):
    for path in sorted((shared / "cases/programs").glob("*.pl")):
        query = re.match(r"% \?- (.*)", text := path.read_text())[1]
        expected = {c.head.args for c in parse_clauses(path.with_suffix(".expected").read_text())}
        with mock.patch.object(solver, "_TABLED_NODES", 0 if sets else 10_000):
            assert answers(text, query) == expected, path.name


@pytest.mark.parametrize("strategy", ["standard", "unguided"])
def test_an_arithmetic_error_counts_only_if_the_rest_of_the_body_holds(strategy):
    text = "n(0). n(2). n(two). ok(2).\np(Y) :- n(X), Y is 4 / X, Y > 0, ok(X).\n"
    text += "q(X) :- n(X), \\+ 4 / X < 1, X \\== two.\nr(X) :- n(X), \\+ 4 / X < 1, ok(X)."
    assert answers(text, "p(Y)", strategy) == answers(text, "r(X)", strategy) == {(2,)}
    prover = Prover(Program.parse(text, "kb.pl"), strategy)
    for _ in range(2):
        with pytest.raises(InputError, match=r"kb.pl:3:1: division by zero, in `4 / 0 < 1`"):
            prover.prove("q(X)", all_answers=True)


@pytest.mark.parametrize("heuristic", ["none", "usage"])
def test_a_query_is_not_false_while_an_arithmetic_error_may_count(heuristic):
    text = "z(0). n(0). n(Y) :- n(X), Y is X + 1. one(1).\n"
    text += "".join(
        f"{name} :- z(X), _ is 1 / X, n({last}).\n" for name, last in (("p", 0), ("q", -1))
    )
    program = Program.parse(text + "r :- z(X), _ is 1 / X, one(2).")
    guide = replace(random_guide(program), heuristic=heuristic)
    prover = Prover(program, guide=guide, max_nodes=300)
    with pytest.raises(InputError, match="division by zero"):
        prover.prove("p")
    assert [prover.prove(query).status for query in "qr"] == ["limit", "false"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("p(X) :- \\+ q(X).", r"`\\\+ q\(X\)` needs X, which no goal binds"),
        ("p :- q(X), X < Y.", "needs Y"),
        ("p(X) :- X is Y, Y is X.", "needs Y"),
        ("p(X) :- X = Y, Y > 1.", "needs Y"),
        ("p(X) :- (q(X) ; true), X > 1.", "needs X"),
        ("p(N) :- aggregate_all(sum(Y), q(_), N).", "needs Y"),
        ("p :- \\+ r. r :- q(a), s. s :- p.", "negation.*: p/0 -> r/0 -> s/0 -> p/0"),
        ("p(N) :- aggregate_all(count, p(_), N).", "an aggregate.*: p/1 -> p/1"),
    ],
)
def test_a_rule_that_cannot_be_evaluated_is_refused_when_it_is_loaded(text, message):
    with pytest.raises(InputError, match=f"^kb.pl:2:1: .*{message}"):
        Program.parse(f"q(a).\n{text}", "kb.pl")


def test_a_programs_own_definitions_win():
    own = "not(a). dif(a, a). is(a, b). p(X) :- not(X), dif(X, X), is(X, Y), X is Y."
    assert answers(own, "p(X), N is 1 + 1, not(p(b))") == {("a", 2)}
    assert answers("q.", "is(X, 2), dif(X, 3), not(fail)") == {(2,)}


def test_a_string_is_a_constant_of_its_own_kind():
    assert answers('p("a ""b"" it\'s"). p("c"). q(c).', 'p(X), \\+ q(X), X \\== "c"') == {
        (Text('a "b" it\'s'),)
    }
    assert answers('p("c"). q(c).', "p(X), q(X)") == set()


def test_a_singleton_gets_a_warning_unless_it_is_turned_off(caplog):
    Program.parse(":- use_module(library(lists)).\np(Who, _N) :- q(Woh). q(a).", "kb.pl")
    assert re.findall(r"kb.pl:2:1: warning: (\w+) is a singleton", caplog.text) == ["Who", "Woh"]
    caplog.clear()
    Program.parse(":- style_check(-singleton). p(X).")
    assert not caplog.text


@pytest.mark.parametrize(
    ("step", "query", "cause"),
    [
        ("+ 1", "n(X)", "memory"),
        ("* X + 2", "n(X)", "digits"),
        ("+ 1", "n(X), \\+ n(-1)", "memory"),
    ],
)
def test_endless_arithmetic_ends_at_a_limit(step, query, cause):
    prover = Prover(Program.parse(f"n(0). n(Y) :- n(X), Y is X {step}."), max_memory=5)
    result = prover.prove(query, all_answers=True)
    assert (result.status, cause in result.cut_off) == ("limit", True)
    assert "\\+" in query or {"X": 2} in result.answers


def test_the_checker_evaluates_each_kind_of_step():
    text = "q(1). q(2). r(2). p(X, N) :- q(X), \\+ r(X), X < 2, aggregate_all(count, q(_), N)."
    program = Program.parse(text)
    (proof,) = Prover(program).prove("p(X, N)").proofs
    assert [str(step.atom) for step in proof.premises[1:]] == [
        "\\+ r(1)",
        "1 < 2",
        "aggregate_all(count, q(_), 2)",
    ]
    assert check_proof(proof, program.clauses)
    for extra in ("r(1).", "q(3)."):
        assert not check_proof(proof, parse_clauses(text + " " + extra))
    *_, test, count, _ = steps([proof])
    assert not check_proof(replace(test, atom=parse_query("2 < 2")[0]), program.clauses)
    narrower = replace(count, atom=parse_query("aggregate_all(count, q(1), 1)")[0])
    wrong = replace(proof, atom=Atom("p", (1, 1)), premises=(*proof.premises[:3], narrower))
    assert not check_proof(wrong, program.clauses)


def test_rows_and_data_frames_are_facts():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"code": ["007", "b"], "number": [1, 2], "price": [1.5, 2.0]})
    facts = {"item": frame, "sold": [("007",)]}
    assert answers("", "item(C, N, P), \\+ sold(C)", facts=facts) == {("b", 2, Real(2.0))}
    with pytest.raises(InputError, match=r"facts\['p'\]:2: inf is neither"):
        Program.parse("", facts={"p": [(None,), (float("inf"),)]})


def test_sets_use_the_constants_of_a_query():
    text = "path(X, Y) :- path(X, Z), edge(Z, Y). path(X, Y) :- edge(X, Y)."
    prover = Prover(Program.parse(text, facts={"edge": [(i, i + 1) for i in range(250)]}))
    with by_sets():
        near, every = (prover.prove(q, all_answers=True) for q in ("path(240, Y)", "path(X, Y)"))
    assert (len(near.answers), len(every.answers)) == (10, 250 * 251 // 2)
    assert near.nodes < 100


def test_why_not_gives_the_closest_miss_first_with_its_cause():
    text = """can(U) :- admin(U). can(U) :- in(U, T), size(T, N), N > 2, \\+ barred(U).
    size(T, N) :- in(_, T), aggregate_all(count, in(_, T), N). barred(U) :- in(U, red).
    in(ann, red). in(bob, red). in(cy, red). in(di, blue). admin(eve)."""
    prover = Prover(Program.parse(text))
    close, far = prover.why_not("can(ann)")
    assert (str(close.failed), str(far.failed)) == ("\\+ barred(ann)", "admin(ann)")
    assert [str(proof.atom) for proof in close.counter] == ["barred(ann)"]
    assert str(prover.why_not("can(di)")[0].failed) == "1 > 2"
    (miss,) = prover.why_not("in(di, T), size(T, 5)")
    assert (str(miss.failed), miss.cause.value) == ("size(blue, 5)", 1)


def test_records_and_empty_tables_are_facts_too():
    records = [{"name": "ann", "age": 3}, {"age": 4, "name": "bob"}]
    for empty in ([], [()]):
        facts = {"p": records, "barred": empty}
        assert answers("q(X) :- p(X, N), N > 3, \\+ barred(X).", "q(X)", facts=facts) == {("bob",)}
    with pytest.raises(InputError, match="expected rows"):
        Program.parse("", facts={"p": "p.csv"})


def test_a_string_that_no_table_can_hold_gets_a_warning(caplog):
    Program.parse('ok(U) :- role(U, _), \\+ role(U, "banned").', facts={"role": [("bo", "banned")]})
    assert '"banned" is a string, and the table role/2 holds names; write banned' in caplog.text


def test_a_variable_that_two_negations_seem_to_share_is_a_singleton(caplog):
    Program.parse("r(a, a). q(X) :- r(X, X), \\+ r(X, Team), \\+ r(Team, X).")
    assert caplog.text.count("Team is a singleton") == 1


def test_a_sum_of_floats_does_not_depend_on_their_order():
    for values in ([0.1, 0.2, 0.3], [0.3, 0.2, 0.1]):
        found = answers("", "aggregate_all(sum(X), v(X), S)", facts={"v": values})
        assert found == {(Real(0.6),)}


def test_goals_as_arguments_need_no_brackets_around_a_disjunction():
    query = "aggregate_all(count, q(X) ; r(X), N), not(q(c) ; r(c)), forall(s, s)"
    assert answers("q(a). r(b). s.", query) == {(2,)}


def test_a_difference_may_wait_for_the_caller_behind_an_equation():
    assert answers("p(X, Y) :- X = Y, X \\= a. q(a). q(b).", "q(X), p(X, Y)") == {("b", "b")}


def test_over_names_the_least_numeral_keeps_its_spelling():
    text = ":- numerals_are_numbers. price(a, '1.50'). price(b, '2.25'). m('007').\n"
    text += "m(I) :- aggregate_all(min(P), price(_, P), M), price(I, M).\n"
    text += "m(N) :- aggregate_all(count, price(_, _), N)."
    assert answers(text, "m(X)") == {("007",), ("a",), (2,)}
    (proof,) = Prover(program := Program.parse(text)).prove("m(a)").proofs
    assert check_proof(proof, program)


def test_why_not_blames_no_goal_whose_search_was_cut_off():
    text = "e(a, b). e(b, c). e(c, d). p(X, Y) :- e(X, Y). p(X, Y) :- e(X, Z), p(Z, Y). s(z).\n"
    text += "ok(X) :- p(X, d), s(X). n(0). n(Y) :- n(X), Y is X + 1. r(X) :- s(X), n(-1)."
    program = Program.parse(text)
    assert [str(miss.failed) for miss in Prover(program, max_nodes=3).why_not("ok(a)")] == ["s(a)"]
    assert Prover(program).why_not("r(a)")[0].also_failed == 0
    assert Prover(program).why_not("p(a, d)") == []
