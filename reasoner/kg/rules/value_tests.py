"""Tests of values, as in `price(Y, P), P >= 20` and `born(X, A), born(Y, B), A < B`."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from reasoner.errors import InputError
from reasoner.kg.data.values import OPERATORS, Values, as_date, as_number, shown
from reasoner.logic.terms import Atom, Builtin, Real, Term, Var, format_term, variables
from reasoner.runtime.parts import storable

NONE = -1
HAS_ONE = ""  # in place of an operator: any value passes

_MIRRORED = {"<": ">", "=<": ">=", ">": "<", ">=": "=<", "=:=": "=:=", "=\\=": "=\\="}
_SPELLINGS = {"@<": "<", "@=<": "=<", "@>": ">", "@>=": ">=", "==": "=:=", "=": "=:="}
_SPELLINGS |= {"\\==": "=\\=", "\\=": "=\\=", "dif": "=\\="} | {name: name for name in OPERATORS}


@storable
class ValueTest(NamedTuple):
    """Some value of a variable's entity stands so to a bound, or to some value of another's."""

    variable: int
    attribute: int
    operator: str  # Between two values, never > or >=.
    bound: float = 0.0
    other: int = NONE
    other_attribute: int = NONE

    @property
    def ends(self) -> tuple[int, int]:
        """Its variables. It may have one twice."""
        return self.variable, self.variable if self.other == NONE else self.other

    def between(self, variable: int, other: int) -> "ValueTest":
        return self._replace(variable=variable, other=NONE if self.other == NONE else other)

    def holds(self, values: Values, size: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """[N] for these entities as its `ends`, in a graph of `size` entities."""
        if self.operator == HAS_ONE:
            return ~np.isnan(values.extremes(self.attribute, True, size))[first]
        if self.other == NONE:
            return values.passing(self.attribute, self.operator, self.bound, size)[first]
        least = values.extremes(self.attribute, False, size)
        greatest = values.extremes(self.other_attribute, True, size)
        return OPERATORS[self.operator](least[first], greatest[second])

    def witnesses(self, values: Values, first: int, second: int) -> tuple[int, ...]:
        """The rows of one or two values by which it holds for these entities; none if it fails."""
        own, numbers = values.rows(self.attribute, first), values.numbers
        test = OPERATORS.get(self.operator, lambda *_: True)
        if self.other == NONE:
            passing = (r for r in range(own.start, own.stop) if test(numbers[r], self.bound))
            return next(((row,) for row in passing), ())
        other = values.rows(self.other_attribute, second)
        pairs = product(range(own.start, own.stop), range(other.start, other.stop))
        return next(((a, b) for a, b in pairs if test(numbers[a], numbers[b])), ())


class Written(NamedTuple):
    test: ValueTest
    goals: tuple[Atom, ...]  # that say it
    holders: tuple[Term, ...]  # of its one or two values


def goals_of(
    tests: Sequence[ValueTest], values: Values, term: Callable[[int], Term], fresh: Iterator[Var]
) -> list[Atom]:
    """`term` gives that of a rule's variable, and `fresh` the variables for values."""
    goals: list[Atom] = []
    shared: dict[tuple[int, int], Var] = {}

    def value(variable: int, attribute: int) -> Var:
        """An entity with several values may pass each test by another."""
        name, _, is_single = values.attributes[attribute]
        if not (is_single and (variable, attribute) in shared):
            shared[variable, attribute] = next(fresh)
            goals.append(Atom(name, (term(variable), shared[variable, attribute])))
        return shared[variable, attribute]

    for serial, test in enumerate(tests, 100):  # Other variables named `_` have lower ones.
        name, is_date, _ = values.attributes[test.attribute]
        if test.operator == HAS_ONE:
            goals.append(Atom(name, (term(test.variable), Var("_", serial))))
            continue
        left = value(test.variable, test.attribute)
        if test.other == NONE:
            right: Term = as_term(shown(test.bound, is_date))
        else:
            right = value(test.other, test.other_attribute)
        goals.append(Builtin.of(test.operator, left, right))
    return goals


def as_term(value: int | float | str) -> Term:
    return Real(value) if isinstance(value, float) else value


def read_tests(
    goals: Sequence[Atom], values: Values, number: Callable[[Term], int]
) -> tuple[list[Atom], list[Written]]:
    """The goals that are not about values, and the tests. `number` numbers an entity's term.

    Raises InputError for a use of a value that is no such test.
    """
    holders, tests, rest = dict[Var, Atom](), list[Written](), list[Atom]()

    def operand(atom: Atom) -> tuple[int, int]:
        return number(atom.args[0]), values.ids[atom.predicate]

    def add(left: Atom, operator: str, right: Atom | Term, *comparison: Atom) -> None:
        atoms = (left, right) if isinstance(right, Atom) else (left,)
        if isinstance(right, Atom):
            if operator in (">", ">="):
                return add(right, _MIRRORED[operator], left, *comparison)
            _check_comparable(left, operator, right, values)
            test = ValueTest(*operand(left), operator, 0.0, *operand(right))
        else:
            bound = 0.0 if operator == HAS_ONE else _bound(right, left.predicate, values)
            test = ValueTest(*operand(left), operator, bound)
        return tests.append(Written(test, (*atoms, *comparison), tuple(a.args[1] for a in atoms)))

    for goal in goals:
        if isinstance(goal, Builtin) or goal.predicate not in values.ids:
            rest.append(goal)
        elif len(goal.args) != 2:
            raise InputError(f"{goal} must have two arguments")
        elif not isinstance(value := goal.args[1], Var):
            add(goal, "=:=", value)
        elif holders.setdefault(value, goal) != goal:
            add(holders[value], "=:=", goal)
    plain = []
    for goal in rest:
        if holders.keys().isdisjoint(variables([goal])):
            plain.append(goal)
            continue
        operator, sides = _SPELLINGS.get(goal.predicate), goal.args
        is_simple = all(s in holders or not isinstance(s, Var | Atom) for s in sides)
        if not (operator and is_simple and len(sides) == 2):
            raise InputError(
                f"`{goal}` uses a value, which can only be compared with a number, a date or"
                " another value"
            )
        left, right = (holders.get(side, side) if isinstance(side, Var) else side for side in sides)
        if isinstance(left, Atom):
            add(left, operator, right, goal)
        elif isinstance(right, Atom):
            add(right, _MIRRORED[operator], left, goal)
    uses = Counter(holder for each in tests for holder in set(each.holders))
    for holder, atom in holders.items():
        if atom.args[0] in holders:
            raise InputError(f"in `{atom}`, {format_term(atom.args[0])} is a value and no entity")
        if uses[holder] > 1 and not values.attributes[values.ids[atom.predicate]].is_single:
            raise InputError(
                f"{holder.name} is tested twice, and an entity may have several of"
                f" {atom.predicate}; give each test an atom of its own"
            )
        if not uses[holder]:
            add(atom, HAS_ONE, None)
    return plain, tests


def _check_comparable(left: Atom, operator: str, right: Atom, values: Values) -> None:
    first, second = (values.attributes[values.ids[atom.predicate]] for atom in (left, right))
    if first.is_date != second.is_date:
        raise InputError(f"of {first.name} and {second.name}, only one holds dates")
    if operator not in ("<", "=<") and not (first.is_single and second.is_single):
        raise InputError(
            f"an entity may have several of {first.name} or {second.name}, so these can only be"
            " compared by < and >"
        )


def _bound(term: Term, name: str, values: Values) -> float:
    is_date = values.attributes[values.ids[name]].is_date
    text = term if isinstance(term, str) else format_term(term)
    if (bound := as_date(text) if is_date else as_number(text)) is None:
        kind = "dates, such as '2001-05-31'" if is_date else "numbers"
        raise InputError(f"{name} holds {kind}, and {format_term(term)} is none")
    return bound
