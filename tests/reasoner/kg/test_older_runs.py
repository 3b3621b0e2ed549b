from reasoner.kg.older_runs import current_settings, digested_text
from reasoner.kg.rules.rule import make_rule
from reasoner.kg.rules.unary import unary_rule


def test_only_the_reward_of_gains_is_replaced():
    assert current_settings({"reward": "gain", "l1": 3}) == {"reward": "geometric", "l1": 3}
    assert current_settings({"reward": "sum"}) == {"reward": "sum"}


def test_imported_rules_keep_the_text_that_stored_digests_are_of():
    assert digested_text(make_rule(0, [(0, 1, 1)])) == "Rule(relation=0, body=((0, 1, 1),))"
    assert (
        digested_text(unary_rule(0, 1, 3, constant=7))
        == "TraitRule(relation=0, variable=1, label=3, value=-1, constant=7)"
    )
