from hypothesis import given
from hypothesis import strategies as st

from reasoner.kg.grounding.grounder import Grounder
from reasoner.kg.grounding.witness import witness
from reasoner.kg.prediction.examples import examples
from reasoner.kg.rules.rule import Rule
from tests.reasoner.kg.oracle import bodies, fact_sets, graph_of, unary_rules


@given(fact_sets(), st.builds(Rule, st.just(0), bodies(4), st.just(())) | unary_rules())
def test_an_example_is_a_fact_that_the_rule_predicts_from_other_facts(facts, rule):
    def predicts(evidence, fact):
        return witness(graph_of(evidence), rule, fact[0], fact[2]) is not None

    found = examples(Grounder(graph_of(facts)), 0, [rule])
    assert bool(found) == any(predicts(facts - {fact}, fact) for fact in facts if fact[1] == 0)
    for fact, *because in found.values():
        assert fact in facts
        assert set(because) <= facts - {fact}
        assert predicts(set(because), fact)
