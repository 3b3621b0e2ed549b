"""What a curator changes in a model."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from reasoner.kg.rules.containment import Vetoes
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.rule_set import RuleSet


@dataclass(frozen=True)
class Edits:
    """In the ids of the graph with its new facts."""

    vetoes: Sequence[Rule] = ()  # all that are in force
    added: Sequence[Rule] = ()
    grown: Collection[int] = ()  # the relations with new facts
    outgrown: Collection[int] = ()  # those with so many that their weights are stale

    def refitted(self, rules: RuleSet, rulebook: RuleSet | None) -> list[int]:
        """The relations that need new weights."""
        vetoes = Vetoes(self.vetoes, rules.vocabulary)
        sets = {rules, rules.measured, *(() if rulebook is None else (rulebook, rulebook.measured))}
        banned = (each.rule for own in sets for each in own if vetoes.ban(each.rule))
        return sorted({*self.outgrown, *(rule.relation for rule in (*banned, *self.added))})
