"""Gathers the rules that fire for one candidate into a few distinct reasons."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache

from reasoner.kg.grounding.witness import Fact
from reasoner.kg.rules.clauses import to_clause
from reasoner.kg.rules.containment import is_surer
from reasoner.kg.rules.rule import Rule, length_penalty
from reasoner.kg.rules.rule_set import RuleSet
from reasoner.logic.subsumption import subsumes


@dataclass(frozen=True)
class Group:
    rule: Rule  # which stands for all
    contribution: float
    size: int = 1


def overlap(first: Iterable[Fact], second: Iterable[Fact]) -> bool:
    """Whether one's facts include the other's. A fact read backwards is no new evidence."""
    a, b = ({(min(h, t), r, max(h, t)) for h, r, t in facts} for facts in (first, second))
    return bool(a and b) and (a <= b or b <= a)


class Grouper:
    """For the rules of one relation."""

    def __init__(self, rules: RuleSet, relation: int) -> None:
        self.records = {each.rule: each for each in rules.of(relation)}
        self._clause = cache(lambda rule: to_clause(rule, rules.vocabulary))
        self._nested = cache(self._are_nested)

    def groups(
        self, alone: list[Group], facts: Callable[[Rule], list[Fact]], leaders: int
    ) -> list[Group]:
        """The most convincing come first.

        Rules on the same facts are one group. After the first `leaders` groups, so are all of one
        kind. `facts` is slow, so it is asked only for rules that may be shown.
        """
        groups: list[Group] = []
        pools: dict[str, list[Group]] = {}

        def add(new: Group) -> bool:
            """True if it is distinct from all so far."""
            old = next((g for g in groups if overlap(facts(g.rule), facts(new.rule))), None)
            if old is None:
                groups.append(new)
            else:
                merge(old, new)
            return old is None

        def merge(old: Group, new: Group) -> None:
            groups.remove(old)
            add(replace(_sum([old, new]), rule=self._simpler(old.rule, new.rule)))

        for new in sorted(self._alike(alone), key=self._appeal, reverse=True):
            if old := next((g for g in groups if self._nested(g.rule, new.rule)), None):
                merge(old, new)
            elif len(groups) < leaders:
                add(new)
            else:
                kind = new.rule.shape if new.rule.is_unary else "joining"
                pools.setdefault(kind, []).append(new)
        examples = []
        for pool in pools.values():
            pool.sort(key=self._appeal, reverse=_sum(pool).contribution < 0)
            while pool and not add(pool.pop()):
                pass
            if pool:
                groups[-1] = _sum([groups[-1], *pool])
                examples.append(groups[-1].rule)
        # A pool's sum says nothing for its example.
        return sorted(
            groups, key=lambda g: (g.contribution < 0, g.rule in examples, -self._appeal(g))
        )

    def _alike(self, alone: list[Group]) -> list[Group]:
        """Rules with a constant that differ only in the value of their atom are one group."""
        bundles: dict[object, list[Group]] = {}
        for group in sorted(alone, key=lambda group: -abs(self._appeal(group))):
            rule, key = group.rule, object()
            if rule.is_unary and rule.shape == "constant":
                key = tuple(rule.atoms), rule.tests, min(rule.constants), group.contribution > 0
            bundles.setdefault(key, []).append(group)
        return list(map(_sum, bundles.values()))

    def _appeal(self, group: Group) -> float:
        """Negative for a group that speaks against."""
        root = abs(group.contribution) ** 0.5
        if group.contribution < 0:
            return -root
        return root * self._confidence(group.rule) / length_penalty(_atoms(group.rule))

    def _simpler(self, first: Rule, second: Rule) -> Rule:
        """The shorter, unless the other is clearly surer."""
        short, long = sorted((first, second), key=_atoms)
        return long if is_surer(self._confidence(long), self._confidence(short)) else short

    def _confidence(self, rule: Rule) -> float:
        return self.records[rule].counts.held_out.smoothed_confidence

    def _are_nested(self, first: Rule, second: Rule) -> bool:
        short, long = map(self._clause, sorted((first, second), key=_atoms))
        return bool(short.body) and subsumes(short, long)


def _sum(groups: list[Group]) -> Group:
    """Under the rule of the first."""
    return Group(groups[0].rule, sum(g.contribution for g in groups), sum(g.size for g in groups))


def _atoms(rule: Rule) -> int:
    return rule.length
