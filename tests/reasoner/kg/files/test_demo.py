import pytest

from reasoner.kg.files import demo
from reasoner.kg.grounding.counting import count
from reasoner.kg.grounding.grounder import Budget, Grounder
from reasoner.kg.rules.clauses import from_clause
from reasoner.kg.rules.rule import make_rule
from reasoner.logic import parse_clauses

WORLD = demo.generate()
RULES = [from_clause(clause, WORLD.vocabulary) for clause in parse_clauses(demo.PLANTED)]


def test_there_is_a_rule_of_each_shape():
    assert [rule.shape for rule in RULES] == ["linear", "branching", "edge_cycle", "node_cycle"]


@pytest.mark.parametrize("rule", RULES)
def test_a_planted_rule_is_noisy_and_needs_every_atom(rule):
    counts = count(Grounder(WORLD.graph), rule, Budget())
    assert 0.9 < counts.coverage < 1
    assert 0.5 < counts.confidence < 0.9
    for atom in rule.body:
        if weaker := make_rule(rule.relation, set(rule.body) - {atom}):
            assert (
                count(Grounder(WORLD.graph), weaker, Budget()).confidence < 0.7 * counts.confidence
            )
