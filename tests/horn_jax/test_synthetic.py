import random
from collections import Counter

import pytest

from horn_jax.queries import draw_queries
from horn_jax.synthetic import draw_clauses, draw_vocabulary, synthetic_program
from reasoner.logic import Clause
from reasoner.logic.subsumption import subsumes
from reasoner.logic.terms import variables
from reasoner.prover import Prover


def test_the_papers_proportions():
    rng = random.Random(0)
    assert [len(draw_vocabulary(size, rng).constants) for size in (250, 375, 500)] == [
        200,
        300,
        400,
    ]
    clauses = draw_clauses(draw_vocabulary(20_000, rng), 5000, rng)
    lengths = Counter(len(clause.body) for clause in clauses)
    shares = [lengths[length] / 5000 for length in range(5)]
    assert shares == pytest.approx([0.80, 0.08, 0.07, 0.03, 0.02], abs=0.015)
    assert not variables(clause.head for clause in clauses if not clause.body)


def test_queries_are_true_distinct_and_repeatable():
    program, (train, test) = synthetic_program(250, seed=7)
    assert (train, test) == draw_queries(program, 100, seed=7) == synthetic_program(250, seed=7)[1]
    assert len(program.clauses) == 250
    assert len(train) == len(test) == 100
    pairs = [(Clause(a), Clause(b)) for a in train for b in test]
    assert not any(subsumes(a, b) and subsumes(b, a) for a, b in pairs)
    prover = Prover(program)
    assert all(prover.prove([query]).status == "proved" for query in train + test)
    assert not {clause.head for clause in program.clauses if not clause.body} & {*train, *test}
