import hashlib

import pytest

from reasoner.kg.rules.rule import make_rule
from reasoner.kg.rules.unary import unary_rule
from reasoner.run.folder import Folder, digest
from reasoner.runtime import storage


@pytest.mark.parametrize(("stored", "read"), [("gain", "geometric"), ("sum", "sum")])
def test_only_the_reward_of_gains_is_replaced(tmp_path, stored, read):
    config = {"command": "grid", "data": {}, "settings": {"reward": stored, "l1": 3}}
    storage.write_json(tmp_path / "config.json", config)
    assert Folder(tmp_path).config["settings"] == {"reward": read, "l1": 3, "network": False}


def test_imported_rules_keep_the_digests_that_runs_have_stored():
    rules = make_rule(0, [(0, 1, 1)]), unary_rule(0, 1, 3, constant=7)
    texts = [
        "Rule(relation=0, body=((0, 1, 1),))",
        "TraitRule(relation=0, variable=1, label=3, value=-1, constant=7)",
    ]
    assert digest(rules) == hashlib.sha256(str(texts).encode()).hexdigest()
