import json

import pytest

from reasoner import InputError
from reasoner.kg import RuleSet
from reasoner.kg.data.vocabulary import Vocabulary
from reasoner.kg.rules.counts import Counts
from reasoner.kg.rules.rule import make_rule
from reasoner.kg.rules.rule_set import WeightedRule
from reasoner.kg.rules.unary import unary_rule
from reasoner.kg.rules.weighting import Weight, Weighting

NAMES = Vocabulary((), ("/film/it's", "_hypernym"))
RULE = WeightedRule(
    make_rule(0, [(1, 1, 0), (0, 0, 2)]), Counts(6, 12, 8, 24, 2, False), "diffusion", (0.5, 0.25)
)


def test_rules_survive_their_file(tmp_path):
    RuleSet(NAMES, [RULE]).save(tmp_path / "rules.jsonl")
    record = json.loads((tmp_path / "rules.jsonl").read_text())
    assert record["rule"] == r"'/film/it\'s'(X, Y) :- '/film/it\'s'(X, _), '_hypernym'(Y, X)."
    names = ["coverage", "confidence", "pca_confidence", "held_out_confidence", "exact", "shape"]
    assert [record[name] for name in names] == [0.25, 0.5, 0.75, 0.25, False, "branching"]
    assert list(RuleSet.load(tmp_path / "rules.jsonl", NAMES)) == [RULE]


def test_a_damaged_line_is_named(tmp_path):
    path = tmp_path / "rules.jsonl"
    RuleSet(NAMES, [RULE]).save(path)
    path.write_text(path.read_text() + path.read_text().replace("weights", "weight"))
    with pytest.raises(InputError, match=r"rules.jsonl:2: .*weights"):
        RuleSet.load(path, NAMES)


def test_constants_grounding_weights_and_priors_survive_their_files(tmp_path):
    names = Vocabulary(("007", "Camden,_Maine"), NAMES.relations)
    rule = WeightedRule(unary_rule(1, 1, 3, 0, 1), RULE.counts, "constant", (0, -1.5), (0.25, 0))
    RuleSet(names, [rule], {3: {"degree": 0.5}}).save(tmp_path / "rules.jsonl")
    record = json.loads((tmp_path / "rules.jsonl").read_text())
    assert record["rule"] == "'_hypernym'('Camden,_Maine', Y) :- '_hypernym'('007', Y)."
    loaded = RuleSet.load(tmp_path / "rules.jsonl", names)
    assert loaded.weighting(2) == Weighting({rule.rule: Weight(0, 0.25)}, {})
    assert loaded.weighting(3) == Weighting({rule.rule: Weight(-1.5)}, {"degree": 0.5})

    RuleSet(names, [rule]).save(tmp_path / "rules.jsonl")
    assert not RuleSet.load(tmp_path / "rules.jsonl", names).weighting(3).priors


def test_a_rule_needs_no_grounding_weights(tmp_path):
    path = tmp_path / "rules.jsonl"
    RuleSet(NAMES, [RULE]).save(path)
    path.write_text(path.read_text().replace("grounding_weights", "other"))
    assert list(RuleSet.load(path, NAMES)) == [RULE]


def test_an_unknown_prior_is_named(tmp_path):
    RuleSet(NAMES, [], {0: {"luck": 1.0}}).save(tmp_path / "rules.jsonl")
    with pytest.raises(InputError, match=r"rules.priors.jsonl:1: there is no prior 'luck'"):
        RuleSet.load(tmp_path / "rules.jsonl", NAMES)
