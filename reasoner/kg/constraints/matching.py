"""The ways in which a constraint's body holds: in the whole graph, or around one fact."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from reasoner.errors import InputError
from reasoner.kg.constraints.facts import End, Fact, Facts
from reasoner.kg.data.values import OPERATORS, as_date, as_number
from reasoner.kg.data.vocabulary import Vocabulary
from reasoner.logic.goals import negated
from reasoner.logic.terms import Atom, Builtin, Term, Var, format_term, variables

Binding = dict[Var, End]
Ends = tuple[End | None, str, End | None]  # a fact, of which an end may be left open

_TESTS = OPERATORS | {"=": lambda a, b: a == b, "\\=": lambda a, b: a != b}
_SPELLINGS = {"==": "=", "\\==": "\\=", "dif": "\\="}


class Pattern(NamedTuple):
    """Of a fact, or with an operator in the place of the relation, of a test."""

    left: Var | End
    name: str
    right: Var | End

    def at(self, binding: Binding) -> tuple[End | None, End | None]:
        """None for a variable that is still free."""
        left, _, right = self
        return (
            binding.get(left) if isinstance(left, Var) else left,
            binding.get(right) if isinstance(right, Var) else right,
        )

    def fact(self, binding: Binding) -> Fact | None:
        head, tail = self.at(binding)
        return (head, self.name, tail) if isinstance(head, str) and tail is not None else None

    def matched(self, head: End, tail: End, binding: Binding) -> Binding | None:
        found = dict(binding)
        for term, end in ((self.left, head), (self.right, tail)):
            if (found.setdefault(term, end) if isinstance(term, Var) else term) != end:
                return None
        return found


class Body:
    """Atoms, tests and negated bodies. Raises InputError for any other goal."""

    def __init__(
        self, goals: Sequence[Atom], names: Vocabulary, outer: dict[Var, bool | None] | None = None
    ) -> None:
        plain = [g for g in goals if not (isinstance(g, Builtin) or g.is_comparison)]
        negations = {goal: inner for goal in goals if (inner := negated(goal))}
        self._is_date = dict(outer or {})  # by variable; None for an entity
        self.atoms = [self._atom(goal, names) for goal in plain]
        self.tests = [self._test(goal) for goal in goals if goal not in (*plain, *negations)]
        self.negations = [Body(inner, names, self._is_date) for inner in negations.values()]
        self.variables = set(self._is_date)

    def bindings(self, facts: Facts, start: Binding | None = None) -> Iterator[Binding]:
        return self._solve(facts, self.atoms, start or {})

    def around(self, facts: Facts, fact: Fact, steady: Container[Ends] = ()) -> Iterator[Binding]:
        """Those that have the fact, or whose negations may depend on it. Some may repeat.

        A negation does not if it only asks whether one of the `steady` ends has such a fact.
        """
        head, name, tail = fact
        for pattern, (needs_head, needs_tail) in self._by_name.get(name, ()):
            ends = head if needs_head else None, name, tail if needs_tail else None
            if ends not in steady and (found := pattern.matched(head, tail, {})) is not None:
                yield from self.bindings(facts, {v: found[v] for v in found if v in self.variables})

    @cached_property
    def _by_name(self) -> dict[str, list[tuple[Pattern, list[bool]]]]:
        """Each pattern, with whether it matters which head and which tail it matches."""
        uses = Counter(end for each in self._goals() for end in each[::2])
        found = defaultdict(list)
        for each in self.patterns():
            ends = each[::2]
            matters = [not isinstance(e, Var) or e in self.variables or uses[e] > 1 for e in ends]
            found[each.name].append((each, matters))
        return found

    def _goals(self) -> list[Pattern]:
        return [*self.atoms, *self.tests, *(g for body in self.negations for g in body._goals())]

    def patterns(self) -> list[Pattern]:
        return [*self.atoms, *(each for body in self.negations for each in body.patterns())]

    def _solve(self, facts: Facts, left: list[Pattern], binding: Binding) -> Iterator[Binding]:
        if not left:
            passes = all(_TESTS[test.name](*test.at(binding)) for test in self.tests)
            if passes and not any(body.holds(facts, binding) for body in self.negations):
                yield binding
            return
        atom = min(left, key=lambda atom: atom.at(binding).count(None))
        rest = [other for other in left if other is not atom]
        for head, tail in _pairs(facts, atom.name, *atom.at(binding)):
            if (longer := atom.matched(head, tail, binding)) is not None:
                yield from self._solve(facts, rest, longer)

    def holds(self, facts: Facts, binding: Binding) -> bool:
        return next(self.bindings(facts, binding), None) is not None

    def _atom(self, goal: Atom, names: Vocabulary) -> Pattern:
        if len(goal.args) != 2:
            raise InputError(f"{goal} must have two arguments")
        name, is_date = names.labels.relations.id(goal.predicate), None
        if name in names.values.ids:
            is_date = names.values.attributes[names.values.ids[name]].is_date
        for term, kind in zip(goal.args, (None, is_date), strict=True):
            if isinstance(term, Var) and self._is_date.setdefault(term, kind) != kind:
                raise InputError(f"{term.name} stands for things of two kinds")
        return Pattern(_end(goal.args[0], None), name, _end(goal.args[1], is_date))

    def _test(self, goal: Atom) -> Pattern:
        name, own = _SPELLINGS.get(goal.predicate, goal.predicate), variables([goal])
        if name not in _TESTS or any(isinstance(part, Atom) for part in goal.args):
            raise InputError(f"a constraint holds facts, comparisons and negations, not `{goal}`")
        kinds = {self._is_date.get(variable, "free") for variable in own}
        if len(kinds) != 1 or "free" in kinds or (kinds == {None} and name in OPERATORS):
            raise InputError(f"`{goal}` must compare things of one kind, which facts bind")
        left, right = (_end(term, self._is_date[own[0]]) for term in goal.args)
        return Pattern(left, name, right)


def _end(term: Term, is_date: bool | None) -> Var | End:
    if isinstance(term, Var):
        return term
    text = term if isinstance(term, str) else format_term(term)
    if is_date is None:
        return text
    if (number := as_date(text) if is_date else as_number(text)) is None:
        raise InputError(f"{format_term(term)} is no {'date' if is_date else 'number'}")
    return number


def _pairs(
    facts: Facts, name: str, head: End | None, tail: End | None
) -> Iterator[tuple[End, End]]:
    if head is None:
        return facts.pairs(name) if tail is None else ((h, tail) for h in facts.heads(name, tail))
    tails = facts.tails(head, name)
    return iter([(head, t) for t in tails] if tail is None else [(head, tail)] * (tail in tails))
