import json
import shutil
import subprocess
from collections import defaultdict
from unittest import mock

import pytest

from reasoner import InputError
from reasoner.logic import Atom, Clause, Var, parse_clauses, parse_query
from reasoner.logic.terms import variables
from reasoner.logic.unification import substitute
from reasoner.prover import Program, Proof, Prover, check_proof, solver
from reasoner.prover.database import index
from reasoner.prover.proof import as_json
from reasoner.prover.proving import STRATEGIES
from tests.reasoner.prover.oracle import (
    PREDICATES,
    fixpoint,
    instances,
    random_guide,
    random_program,
    solutions,
)

PATHS = "path(X, Y) :- path(X, Z), edge(Z, Y). path(X, Y) :- edge(X, Y). edge(a, b). edge(b, a)."


def checked(prover, query, all_answers=False):
    """Proves a query, and checks that the proofs are proofs of its first answer."""
    goals = parse_query(query) if isinstance(query, str) else query
    result = prover.prove(goals, all_answers=all_answers)
    if result.answers:
        conclusion = Clause(Atom("answer", tuple(map(Var, result.answers[0]))), tuple(goals))
        proof = Proof(Atom("answer", tuple(result.answers[0].values())), conclusion, result.proofs)
        assert check_proof(proof, [conclusion, *prover.program.clauses])
    return result


def ask(text, query, strategy=None, all_answers=False, **limits):
    return checked(Prover(Program.parse(text), strategy, **limits), query, all_answers)


@pytest.mark.parametrize("open_facts", [False, True])
@pytest.mark.parametrize("differences", [False, True])
def test_every_strategy_is_sound_and_the_tabled_ones_are_complete(open_facts, differences):
    statuses = set()
    for seed in range(40):
        clauses, queries = random_program(seed, open_facts, differences)
        program, facts = Program(clauses, PREDICATES), fixpoint(clauses)
        for strategy in STRATEGIES:
            tabled = strategy.endswith("guided")
            guide = random_guide(program)
            with mock.patch.object(solver, "_TURNS", (1 + seed % 3 * 20, 3, 2)):
                prover = Prover(program, strategy, guide=guide, max_nodes=None if tabled else 100)
            for goals in queries:
                head = Atom("answer", tuple(variables(goals)))
                expected = {substitute(head, bindings) for bindings in solutions(goals, facts)}
                for all_answers in (False, True):
                    with mock.patch.multiple(
                        solver, _UNTABLED_NODES=200, _TABLED_NODES=seed % 2 * 999
                    ):
                        result = checked(prover, goals, all_answers)
                    answers = [Atom("answer", tuple(a.values())) for a in result.answers]
                    found = set().union(*map(instances, answers))
                    assert len(set(answers)) == len(answers)
                    assert found <= expected
                    if result.status == "false" or (all_answers and result.status == "proved"):
                        assert found == expected
                    if tabled and not (open_facts and differences):
                        assert result.status != "limit"
                    statuses.add(result.status)
    assert statuses == {"proved", "false", "limit"}


@pytest.mark.skipif(not shutil.which("swipl"), reason="SWI-Prolog is not installed")
@pytest.mark.parametrize("seed", range(15))
def test_the_same_answers_as_swi_prolog(tmp_path, seed):
    clauses, _ = random_program(seed, open_facts=False, differences=True)
    goals = [Atom(name, tuple(map(Var, "XYZ"[:arity]))) for name, arity in PREDICATES]
    lines = [f":- table {name}/{arity}." for name, arity in PREDICATES]
    lines += [f"{goal} :- fail." for goal in goals] + list(map(str, clauses))
    (tmp_path / "kb.pl").write_text("\n".join(lines) + "\n")
    listing = ", ".join(f"forall({goal}, (writeq({goal}), write('.\\n')))" for goal in goals)
    command = ["swipl", "-q", "-g", listing, "-t", "halt", tmp_path / "kb.pl"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout

    prover = Prover(Program.load(tmp_path / "kb.pl"))
    found = [
        Atom(goal.predicate, tuple(answer.values()))
        for goal in goals
        for answer in checked(prover, [goal], all_answers=True).answers
    ]
    assert sorted(found) == sorted(clause.head for clause in parse_clauses(output))


@pytest.mark.parametrize(
    "name", ["tc", "andersen", "clique", pytest.param("lubm", marks=pytest.mark.slow)]
)
def test_the_expected_answers_of_real_programs(shared, name):
    expected = defaultdict(set)
    for head, _ in Program.load(shared / "programs" / name / "expected.pl").clauses:
        expected[Atom(head.predicate, tuple(map(Var, "XY"[: len(head.args)])))].add(head.args)
    prover = Prover(Program.load(shared / "programs" / name / "program.pl"))
    for goal, rows in expected.items():
        answers = checked(prover, [goal], all_answers=True).answers
        assert sorted(tuple(answer.values()) for answer in answers) == sorted(rows)


def test_left_recursion_and_cycles_end():
    assert ask(PATHS, "path(a, Y)", all_answers=True).answers == [{"Y": "b"}, {"Y": "a"}]
    assert ask(PATHS, "path(a, c)").status == "false"
    assert ask(PATHS, "path(a, c)", "standard").status == "limit"


@pytest.mark.parametrize("strategy", ["standard", "fail_first", "unguided"])
@pytest.mark.parametrize("body", ["next(X, Y), reach(Y)", "next(X, Y), reach(Y), next(X, _)"])
@pytest.mark.parametrize("depth", [1200, pytest.param(10_000, marks=pytest.mark.slow)])
def test_a_proof_may_be_deeper_than_pythons_stack(strategy, body, depth):
    text = f"reach(n{depth}). reach(X) :- {body}.\n"
    text += "".join(f"next(n{i}, n{i + 1}).\n" for i in range(depth))
    result = ask(text, "reach(n0)", strategy, max_depth=10**6 if strategy == "standard" else None)
    assert len(json.loads(json.dumps(as_json(result.proofs)))["steps"]) > 2 * depth
    assert f"[{depth}] reach(n{depth})  % fact" in str(result.proofs[0])


def test_a_node_is_a_goal_list_and_failed_unifications_are_free():
    assert ask("p(b). p(c). p(a).", "p(a)", "standard").nodes == 2
    assert ask("p(X) :- q(X), r(X). q(a). q(b). r(b).", "p(X)", "standard").nodes == 5


@pytest.mark.parametrize(("steps", "status"), [(15, "proved"), (16, "limit")])
def test_a_derivation_has_at_most_fifteen_steps(steps, status):
    text = "".join(f"p{i} :- p{i + 1}. " for i in range(1, steps)) + f"p{steps}."
    result = ask(text, "p1", "standard")
    assert (result.status, result.nodes) == (status, 16)


@pytest.mark.parametrize("strategy", ["standard", "fail_first", "unguided"])
@pytest.mark.parametrize("max_nodes", [1, 7, 35])
def test_the_node_limit_binds_every_strategy(strategy, max_nodes):
    text = PATHS + "".join(f" edge(b, n{i})." for i in range(40))
    result = ask(text, "path(X, Y), path(Y, Z)", strategy, all_answers=True, max_nodes=max_nodes)
    assert (result.status, result.nodes) == ("limit", max_nodes)


def test_a_difference_that_is_never_ground_is_not_called_false():
    text = "any(_). other(X) :- any(X), X \\= a."
    assert [ask(text, f"other({x})").status for x in "baX"] == ["proved", "false", "limit"]


def test_a_difference_waits_for_a_goal_of_its_caller():
    text = "any(_). other(X) :- any(X), X \\= a. item(X) :- base(X). base(a). base(b)."
    result = ask(text, "other(X), item(X)", all_answers=True)
    assert (result.status, result.answers) == ("proved", [{"X": "b"}])


@pytest.mark.parametrize(("waiting", "status"), [(10, "false"), (100, "limit")])
def test_the_search_looks_past_only_so_many_waiting_differences(waiting, status):
    text = "".join(f"p({i}) :- any(X), X \\= a, p({i + 1}). " for i in range(waiting))
    text += f"p({waiting}). any(_). q(a)."
    assert ask(text, "p(0), q(b)", "standard", max_depth=1000).status == status


def test_a_difference_prunes_as_soon_as_it_is_ground():
    goals = ["c(V0)", "c(V1)", "V0 \\= V1"]
    goals += [f"c(V{i}), V{i} \\= V{i - 1}, V{i} \\= V{i - 2}" for i in range(2, 15)]
    result = ask("c(r). c(g). c(b).", ", ".join(goals), all_answers=True, max_nodes=5000)
    assert (result.status, len(result.answers)) == ("proved", 6)


def test_clauses_with_variables_are_indexed():
    text = "".join(f"r(n{i}, X) :- r(n{i + 1}, X). allow(n{i}, _).\n" for i in range(200))
    with mock.patch.object(index, "common_instance", wraps=index.common_instance) as unify:
        assert ask(text + "r(n200, a).", "r(n0, X), allow(n7, X)").answers == [{"X": "a"}]
    assert unify.call_count < 1000


def test_a_program_prints_with_its_declarations(caplog):
    text = str(Program.parse("grand(X) :- parnet(X). parent(a)."))
    assert "1:13: warning: parnet/1 has no clauses; did you mean parent/1?" in caplog.text
    assert text == ":- dynamic parnet/1.\ngrand(X) :- parnet(X).\nparent(a).\n"


def test_an_answer_that_another_covers_is_left_out():
    result = ask("p(a, b). p(X, b). p(X, X).", "p(X, Y)", all_answers=True)
    assert {tuple(a.values()) for a in result.answers} == {(Var("_0"), "b"), (Var("_0"), Var("_0"))}


def test_an_unknown_predicate_gets_the_nearest_names():
    with pytest.raises(InputError, match=r"unknown predicate pth/2; did you mean path/2\?"):
        ask(PATHS, "pth(a, X)")
    assert ask(":- dynamic later/1.", "later(X)").status == "false"


def test_a_printed_program_keeps_its_declarations():
    program = Program.parse(str(Program.parse(":- dynamic unused/2. p(a).")))
    assert Prover(program).prove("unused(a, b)").status == "false"
