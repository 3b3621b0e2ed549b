from reasoner.logic import parse_query
from reasoner.prover import Program
from reasoner.prover.database.ordering import cheapest_first, known_arguments, runnable


def goals_of(body):
    program = Program.parse(":- dynamic p/2, q/1, r/1.")
    return program, program.encode(parse_query(body))[0]


def test_a_goal_costs_what_those_before_it_leave_unknown():
    _, goals = goals_of("p(Y, Z), r(W), p(X, Y), p(a, X)")
    order = cheapest_first(goals, lambda goal, bound: not any(known_arguments(goal, bound)))
    assert list(order) == [3, 2, 0, 1]


def test_a_test_follows_what_binds_it_or_is_left_out():
    program, goals = goals_of("U = V, X \\= Y, X \\= W, q(X), Y = Z, r(Z), q(a)")
    assert list(map(goals.index, runnable(program, goals))) == [3, 5, 4, 1, 6, 0]
