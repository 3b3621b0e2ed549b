"""Rules that are part of other rules: idle atoms, and the reach of a veto."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from reasoner.kg.data.vocabulary import Vocabulary
from reasoner.kg.rules.clauses import to_clause
from reasoner.kg.rules.rule import Rule, joins_its_ends, make_rule
from reasoner.logic.subsumption import subsumes
from reasoner.logic.terms import Clause

_LIFT, _STEP = 0.5, 0.1  # of a confidence: the share, or else the amount, that counts as a rise


def shortenings(rule: Rule) -> Iterator[Rule]:
    """The valid rules that are left when one atom or test goes, with all that hangs on it."""
    if rule.constants or rule.is_unary:
        return
    body, tests = set(rule.body), set(rule.tests)
    options = [(body - {edge}, tests) for edge in rule.atoms]
    options += [(body, tests - {test}) for test in rule.tests]
    for option in options:
        if (shorter := make_rule(rule.relation, *option)) and joins_its_ends(shorter.body):
            yield shorter


def is_surer(confidence: float, other: float) -> bool:
    """Whether the difference is worth a longer rule. If not, the added atoms are *idle*."""
    return confidence > other + min(_LIFT * other, _STEP)


class Vetoes:
    """Each bans the rules that contain it."""

    def __init__(self, rules: Iterable[Rule], vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._by_relation: dict[int, list[Clause]] = defaultdict(list)
        for rule in rules:
            self._by_relation[rule.relation].append(to_clause(rule, vocabulary))

    def concern(self, relation: int) -> bool:
        return relation in self._by_relation

    def ban(self, rule: Rule) -> bool:
        if not self.concern(rule.relation):
            return False
        clause = to_clause(rule, self._vocabulary)
        return any(subsumes(veto, clause) for veto in self._by_relation[rule.relation])
