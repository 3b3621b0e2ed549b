from reasoner.logic import parse_query
from reasoner.prover import Program
from reasoner.prover.backward.depth_first import DepthFirst
from reasoner.prover.backward.strategies import FailFirst, MinGoal, Scores
from reasoner.prover.database.rows import QUERY


def first(program, strategy, query):
    """The first value of X, and the nodes that it took."""
    rows, _ = program.encode(parse_query(query))
    search = DepthFirst(program, strategy)
    answer = next(search.answers(((QUERY, -1), *rows), 100))
    return program.terms(answer[1:])[0], search.nodes


def by_clause(scores):
    return lambda pattern, clauses: Scores(*[[scores[clause] for clause in clauses]] * 2)


def test_min_goal_takes_the_goal_with_the_lowest_best_score_and_its_best_clause():
    program = Program.parse("p(a). p(b). q(a). q(b).")
    assert first(
        program, MinGoal(program, None, by_clause([0.9, 0.1, 0.3, 0.5])), "p(X), q(X)"
    ) == (
        "b",
        3,
    )
    assert first(
        program, MinGoal(program, None, by_clause([0.4, 0.1, 0.3, 0.5])), "p(X), q(X)"
    ) == (
        "a",
        3,
    )


def test_fail_first_takes_the_narrowest_goal_and_merges_duplicates():
    program = Program.parse("p(a). p(b). p(c). q(c).")
    assert first(program, FailFirst(program, None), "p(X), q(X), p(X)") == ("c", 3)


def test_short_bodies_come_first_unless_the_scorer_knows_better():
    program = Program.parse("p(a) :- q, r. p(b) :- q. q. r.")
    assert first(program, FailFirst(program, None), "p(X)")[0] == "b"
    assert first(program, FailFirst(program, None, by_clause([0.3, 0.1])), "p(X)")[0] == "a"
