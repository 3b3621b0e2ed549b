"""The rules of a run of the paper's method, under other choices in Algorithm 1."""

from dataclasses import replace

from reasoner.kg import RuleSet
from reasoner.kg.rules.rule_set import WeightedRule


def with_alpha(rules: RuleSet, old: float, new: float) -> RuleSet:
    """The same Scores under another fusion weight."""

    def reweighed(each: WeightedRule) -> WeightedRule:
        factor = (1 - new) / (1 - old) if each.rule.shape == "linear" else new / old
        return replace(each, weights=(factor * each.weights[0], factor * each.weights[1]))

    return RuleSet(rules.vocabulary, map(reweighed, rules))


def of_type(rules: RuleSet, kind: str) -> RuleSet:
    """The best `chains`, the best `graph-like` rules, or half of each for `both`.

    A relation gets as many rules as it has of its rarer type, whatever the kind.
    """
    kept = []
    for relation in range(len(rules.vocabulary.relations)):
        best = sorted(rules.of(relation), key=lambda each: -each.weights[0])
        chains = [each for each in best if each.rule.shape == "linear"]
        others = [each for each in best if each.rule.shape != "linear"]
        number = min(len(chains), len(others))
        taken = {"chains": number, "graph-like": 0, "both": (number + 1) // 2}[kind]
        kept += chains[:taken] + others[: number - taken]
    return RuleSet(rules.vocabulary, kept)
