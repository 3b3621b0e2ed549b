"""Resolves a goal's pattern with each clause once, so that the search only fills in blanks.

In the search a *goal* is a tuple of symbols and cells. A *cell* is a variable: a list whose one
item is its value, or None while it is free. A goal list is a chain of pairs, `(goal, rest)`.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeAlias

from reasoner.prover.database.clauses import BUILT_IN
from reasoner.prover.database.rows import Picker, Row, applied, canonical, picker, shifted, unifier
from reasoner.prover.externals import Externals
from reasoner.prover.program import Program

Cell: TypeAlias = list[Any]
Goal: TypeAlias = tuple[Any, ...]
Goals: TypeAlias = "tuple[Goal, Goals] | None"


class Option(NamedTuple):
    """A clause that unifies with a pattern.

    The pickers read a tuple of the `constants`, then the goal's free cells, then `fresh` new ones.
    """

    clause: int
    constants: tuple[int | None, ...]
    fresh: range
    bind: Picker  # the value of each of the goal's cells; None if it stays free
    body: tuple[Picker, ...]  # last goal first
    first: Row | None = None  # the pattern of the body's first goal, just after the step
    first_free: Any = None  # the picker of that goal's free cells


class ByPattern(dict[Any, Any]):
    """Remembers a function of a pattern. A hit costs one dictionary look-up."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function

    def __missing__(self, pattern: Row) -> Any:
        value = self[pattern] = self._function(pattern)
        return value


def inspect(goal: Goal) -> tuple[Row, tuple[Cell, ...]]:
    """A goal's pattern, and its free cells in the pattern's order."""
    pattern = []
    free: tuple[Cell, ...] = ()
    for term in goal:
        while term.__class__ is list:
            if term[0] is None:
                term[0] = ~len(free)  # For now, so that a repeat gets the same number.
                free += (term,)
            term = term[0]
        pattern.append(term)
    for cell in free:
        cell[0] = None
    return tuple(pattern), free


def chain(goals: Iterable[Goal], rest: Goals) -> Goals:
    for goal in reversed(list(goals)):
        rest = (goal, rest)
    return rest


def options(program: Program, pattern: Row, externals: Externals) -> list[Option] | None:
    """The ways to resolve a goal, in file order. None for a test or a helper that has to wait."""
    if program.is_test(pattern[0]):
        if (instances := externals(pattern)) is None:
            return None
        facts = [(instance, BUILT_IN) for instance in instances]
    elif pattern[0] in program.needs and min(program.waits(pattern)) < 0:
        return None
    else:
        facts = program.matching_facts(pattern)
    size = max(0, -min(pattern))
    values, none = picker(tuple(pattern.index(~number) for number in range(size))), range(0)
    found = [
        Option(clause, instance, none, values, ())
        if min(instance) >= 0
        else _resolve(pattern, size, clause, (instance,))
        for instance, clause in facts
    ]
    for clause in program.matching_rules(pattern):
        found.append(_resolve(pattern, size, clause, program.rows[clause]))
    return sorted(found)


def _resolve(pattern: Row, size: int, clause: int, rows: tuple[Row, ...]) -> Option:
    head, *body = (shifted(row, size) for row in rows)
    bindings = unifier(pattern, head)
    assert bindings is not None
    body = [applied(row, bindings) for row in body]
    own = [~number for number in range(size)]
    values = [bindings.get(variable) for variable in own]
    terms = dict.fromkeys([*values, *(term for row in body for term in row)])
    constants = [term for term in terms if term is None or term >= 0]
    fresh = [term for term in terms if term is not None and term < -size]
    place = {term: index for index, term in enumerate([*constants, *own, *fresh])}
    bind, *goals = (picker(tuple(place[t] for t in row)) for row in (values, *reversed(body)))
    option = Option(clause, tuple(constants), range(len(fresh)), bind, tuple(goals))
    if not body:
        return option
    cells = picker(tuple(place[term] for term in dict.fromkeys(body[0]) if term < 0))
    return option._replace(first=canonical(body[0]), first_free=cells)
