"""Rules that are part of other rules: idle atoms, and the reach of a veto."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from reasoner.kg.data.vocabulary import Vocabulary
from reasoner.kg.rules.clauses import to_clause
from reasoner.kg.rules.rule import Rule, joins_its_ends, make_rule
from reasoner.logic.terms import Atom, Clause, Term, Var

_LIFT, _STEP = 0.5, 0.1  # of a confidence: the share, or else the amount, that counts as a rise


def contains(clause: Clause, part: Clause) -> bool:
    """Whether some substitution turns `part` into the clause's head and some of its body."""
    return _match([part.head, *part.body], [clause.head], clause.body, {})


def _match(
    wanted: Sequence[Atom], options: Sequence[Atom], unused: Sequence[Atom], values: dict[Var, Term]
) -> bool:
    """No atom is used twice, or `s(X, Y)` would contain `s(X, A), s(B, A), s(B, Y)`."""
    if not wanted:
        return True
    for atom in (option for option in options if option.predicate == wanted[0].predicate):
        bound = dict(values)
        if all(
            (bound.setdefault(term, value) if isinstance(term, Var) else term) == value
            for term, value in zip(wanted[0].args, atom.args, strict=True)
        ):
            left = [other for other in unused if other is not atom]
            if _match(wanted[1:], left, left, bound):
                return True
    return False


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
        return any(contains(clause, veto) for veto in self._by_relation[rule.relation])
