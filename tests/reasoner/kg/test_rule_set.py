import json

import pytest

from reasoner import InputError
from reasoner.kg import RuleSet
from reasoner.kg.counts import Counts
from reasoner.kg.dataset import Vocabulary
from reasoner.kg.rule import make_rule
from reasoner.kg.rule_set import WeightedRule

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
