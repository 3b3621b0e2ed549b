from horn_jax import Config
from horn_jax.examples import collect_examples
from reasoner.logic import parse_query
from reasoner.prover import Program


def labels(text, query):
    program = Program.parse(text)
    examples = (
        example
        for seed in range(8)  # Bodies are shuffled.
        for example in collect_examples(program, parse_query(query), Config(seed=seed))
    )
    return {(str(program.atom(e.goal)), str(program.clauses[e.clause]), *e[2:]) for e in examples}


def test_a_clause_scores_one_if_the_goal_was_proved_through_it():
    assert labels("p(X) :- q(X). p(X) :- r(X). p(X) :- p(X). q(a). r(b).", "p(a)") == {
        ("p(a)", "p(X) :- q(X).", 1, 1 / 2),
        ("p(a)", "p(X) :- r(X).", 0, 0),
        ("p(a)", "p(X) :- p(X).", 1, 1 / 3),
        ("q(a)", "q(a).", 1, 1),
    }


def test_a_fact_that_leaves_the_next_goal_without_a_match_also_gives_a_zero():
    found = labels("p :- q(X), r(X). q(a). q(b). r(b).", "p")
    assert [example[:2] for example in found if example[2] == 0] == [("q(_0)", "q(a).")]
