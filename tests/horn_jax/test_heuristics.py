import pytest

from horn_jax.heuristics import validated, with_usage
from horn_jax.layered import layered_program
from horn_jax.queries import other_queries
from horn_jax.synthetic import synthetic_program
from reasoner.hooks import Hooks
from reasoner.prover import Prover, check_proof
from tests.reasoner.prover.oracle import random_guide


def with_heuristic(program, train, valid):
    guide = with_usage(random_guide(program), program, train, Hooks())
    return validated(guide, program, valid, Hooks())


def nodes(program, guide, queries):
    prover = Prover(program, guide=guide)
    results = [prover.prove([query]) for query in queries]
    assert all(check_proof(result.proofs[0], program) for result in results)
    return sum(result.nodes for result in results)


def test_usage_is_chosen_where_search_is_costly():
    program, (train, test), valid = layered_program(500, 0, 16)
    assert len({*train, *test, *valid}) == 48
    guide = with_heuristic(program, train, valid[:6])
    assert guide.heuristic == "usage"
    assert 2 * nodes(program, guide, test) < nodes(program, None, test)


@pytest.mark.parametrize("number", [0, 20])
def test_a_guide_that_does_not_help_steps_aside(number):
    program, (train, test) = synthetic_program(250, 0, 20)
    valid = other_queries(program, train + test, number, 0)
    assert len({*train, *test, *valid}) == 40 + number
    guide = with_heuristic(program, train, valid)
    assert guide.heuristic == "none"
    assert nodes(program, guide, test) == nodes(program, None, test)
