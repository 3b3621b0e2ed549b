"""The order in which tabled evaluation joins a clause's goals."""

from collections import Counter
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from reasoner.prover.database.clauses import BUILT_IN, Database
from reasoner.prover.database.ordering import cheapest_first, is_ready, known_arguments
from reasoner.prover.database.rows import (
    DIFFERS,
    SAME,
    Picker,
    Row,
    Rows,
    applied,
    picker,
    shifted,
    unifier,
)

_GUESS_DEPTH = 3  # rules in a chain


class _Access(IntEnum):
    """What a goal has to do, cheapest first."""

    TEST = 0  # All its arguments are known.
    LOOK_UP = 1  # Some are.
    SCAN = 2  # None is.
    EQUATION = 3  # of two free variables, which an external must not take for bound
    GUARDED = 4  # a helper, before some goal that is written before it
    WAITING = 5


class Plan(NamedTuple):
    """A clause, as pickers over its terms: the value of each of its symbols and variables."""

    clause: int
    head: Picker
    goals: tuple[Picker, ...]  # in the order in which to call them
    live: tuple[Picker, ...]  # before each call, the terms that are still needed
    order: tuple[int, ...]  # the place of each in the body

    def comes_again(self, step: int) -> bool:
        return self.order[step] in self.order[step + 1 :]


class Planner:
    """Plans each clause once for each set of variables that its call binds."""

    def __init__(self, program: Database) -> None:
        self._program = program
        self._layouts: dict[Rows, Row] = {}  # each clause's distinct symbols and variables
        self._plans: dict[tuple[int, tuple[bool, ...]], Plan] = {}

    def plan(self, clause: int, rows: Rows, call: Row) -> tuple[Plan, Row]:
        """Also the terms, once the head is unified with the call. A query has no clause number."""
        if (layout := self._layouts.get(rows)) is None:
            layout = self._layouts[rows] = tuple(dict.fromkeys(t for row in rows for t in row))
        bindings = unifier(rows[0], shifted(call, len(layout)))
        assert bindings is not None
        terms = applied(layout, bindings)
        key = (clause, tuple([term >= 0 for term in terms]))
        if clause == BUILT_IN or key not in self._plans:
            bound = {term for term, value in zip(layout, terms, strict=True) if value >= 0}
            self._plans[key] = _plan(clause, rows, layout, self._order(rows[1:], bound))
        return self._plans[key], terms

    @cached_property
    def _sizes(self) -> Counter[int]:
        """A guess at each predicate's answers: a rule has as many as its smallest goal."""
        facts = Counter({predicate: len(index) for predicate, index in self._program.facts.items()})
        rules, sizes = [rows for rows in self._program.rows if len(rows) > 1], facts
        for _ in range(_GUESS_DEPTH):
            known, sizes = sizes, facts.copy()
            for head, *body in rules:
                sizes[head[0]] += min(known[goal[0]] for goal in body)
        return sizes

    def _order(self, body: Rows, given: set[int]) -> tuple[int, ...]:
        """Tests before look-ups before scans, facts before rules, and small before large.

        A test is tried as soon as its variables seem bound, and a `\\=` again at the end, since a
        goal may leave a variable free. A call with a computed argument comes late: it may not end.
        A helper also comes after the goals that are written before it, which may be its guards.
        """
        program, order, computed = self._program, list[int](), set[int]()
        has_externals = any(goal[0] in program.externals for goal in body)

        def access(goal: Row, bound: set[int]) -> _Access:
            if program.is_test(goal[0]):
                return _Access.TEST if is_ready(program, goal, bound) else _Access.WAITING
            if goal[0] in program.needs and not is_ready(program, goal, bound):
                return _Access.WAITING
            if goal[0] in program.needs and not set(order).issuperset(range(body.index(goal))):
                return _Access.GUARDED
            if any(known := known_arguments(goal, bound)) or not known:
                return _Access.TEST if all(known) else _Access.LOOK_UP
            return _Access.EQUATION if goal[0] == SAME and has_externals else _Access.SCAN

        def cost(goal: Row, bound: set[int]) -> tuple[_Access, bool, bool, int]:
            is_rule, external = goal[0] in program.rules, program.externals.get(goal[0])
            may_not_end = is_rule and not computed.isdisjoint(goal[1:])
            is_search = is_rule or bool(external and external.inner)
            return access(goal, bound), may_not_end, is_search, self._sizes[goal[0]]

        for place in cheapest_first(body, cost, given):
            if body[place][0] in program.externals:
                computed.update(set(body[place]).difference(given, *(body[at] for at in order)))
            order.append(place)
        last = max((step for step, at in enumerate(order) if body[at][0] != DIFFERS), default=0)
        return (*order, *(at for at in order[:last] if body[at][0] == DIFFERS))


def _plan(clause: int, rows: Rows, layout: Row, order: tuple[int, ...]) -> Plan:
    def pick(*chosen: Row) -> Picker:
        return picker(tuple(layout.index(term) for row in chosen for term in row))

    goals = [rows[1 + place] for place in order]
    live = tuple(pick(rows[0], *goals[index:]) for index in range(len(goals)))
    return Plan(clause, pick(rows[0]), tuple(map(pick, goals)), live, order)
