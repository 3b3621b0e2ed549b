import pytest

from launch.reproduce.hop_table import SHAPES, atoms, questions, reciprocal_rank
from reasoner.kg import Predictor, RuleSet, load_dataset
from reasoner.kg.files.prolog import fact_clauses
from reasoner.prover import Program, Prover

DEMO = load_dataset("demo")


@pytest.mark.parametrize("shape", SHAPES)
def test_hard_answers_are_those_that_the_prover_finds_only_with_test_facts(shape):
    names = DEMO.vocabulary
    before = [c for split in (DEMO.train, DEMO.valid) for c in fact_clauses(split, names)]
    provers = Prover(Program(before)), Prover(Program([*before, *fact_clauses(DEMO.test, names)]))
    asked = list(questions(DEMO, shape, 0, 5))
    assert len(asked) == 5
    for question in asked:
        results = (each.prove(atoms(question.tree, names), all_answers=True) for each in provers)
        easy, every = ({names.entity(a["X"]) for a in result.answers} for result in results)
        assert (set(question.answers), set(question.hard)) == (every, every - easy)
        assert reciprocal_rank(Predictor(DEMO.facts, RuleSet(names, [])), names, question) == 1
