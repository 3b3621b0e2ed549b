"""What an edit changed, in rules and in MRR."""

from typing import TYPE_CHECKING, Any

from reasoner.kg.rules.containment import Vetoes
from reasoner.run.decisions import ADDED, VETOED
from reasoner.run.editing import Edit

if TYPE_CHECKING:
    from reasoner.run.run import Run


def compare(edit: Edit, new: "Run") -> dict[str, Any]:
    names, rules = edit.dataset.vocabulary, new.rule_set
    vetoes = Vetoes(edit.new_vetoes, names)
    before = {each.rule: each for each in edit.old_rulebook or ()}
    after = {each.rule: each for each in new.rulebook.rule_set}
    every = {each.rule: each for each in (*edit.old_rules, *before.values())}
    weighed = {each.rule: each for each in rules}

    def sides(*keys: str) -> dict[str, Any]:
        found: dict[str, Any] = {"before": edit.before.metrics, "after": new.metrics}
        for key in keys:
            found = {side: (value or {}).get(key) for side, value in found.items()}
        return found

    earlier = edit.before.decisions.constraints
    refitted = (names.relations[relation] for relation in edit.refitted)
    return {
        "banned": [rules.text(each) for rule, each in every.items() if vetoes.ban(rule)],
        "added": [
            rules.record(weighed[rule]) | {"in_rulebook": rule in after}
            for rule in edit.edits.added
            if rule in weighed
        ],
        "facts": edit.facts,
        "constraints": {
            verdict: [str(c) for c in edit.decisions.clauses(verdict) if earlier.get(c) != verdict]
            for verdict in (ADDED, VETOED)
        },
        "refitted": {name: sides("by_relation", name, "mrr") for name in refitted},
        "rules": sides("rules"),
        "mrr": sides("standard", "mrr"),
        "rulebook": {
            "left": [rules.text(each) for rule, each in before.items() if rule not in after],
            "joined": [rules.text(each) for rule, each in after.items() if rule not in before],
            "rules": sides("rulebook", "rules"),
            "mrr": sides("rulebook", "standard", "mrr"),
        },
    }
