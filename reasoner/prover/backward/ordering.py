"""The order in which tabled evaluation joins a clause's goals."""

from collections import Counter
from functools import cached_property
from typing import NamedTuple

from reasoner.prover.program import BUILT_IN, Program
from reasoner.prover.rows import DIFFERS, SAME, Picker, Row, picker

_GUESS_DEPTH = 3  # rules in a chain


class Plan(NamedTuple):
    """A clause, as pickers over the values of its `layout`."""

    clause: int
    head: Picker
    goals: tuple[Picker, ...]  # in the order in which to call them
    live: tuple[Picker, ...]  # before each call, the terms that are still needed
    order: tuple[int, ...]  # the place of each in the body

    def comes_again(self, step: int) -> bool:
        return self.order[step] in self.order[step + 1 :]


class Planner:
    """Plans each clause once for each set of variables that its call binds."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._layouts: dict[tuple[Row, ...], Row] = {}
        self._plans: dict[tuple[int, tuple[bool, ...]], Plan] = {}

    def layout(self, rows: tuple[Row, ...]) -> Row:
        """The clause's distinct symbols and variables."""
        if rows not in self._layouts:
            self._layouts[rows] = tuple(dict.fromkeys(term for row in rows for term in row))
        return self._layouts[rows]

    def plan(self, clause: int, rows: tuple[Row, ...], terms: Row) -> Plan:
        """`terms` is the layout after unifying the head. A query has no clause number."""
        key = (clause, tuple([term >= 0 for term in terms]))
        if clause == BUILT_IN or key not in self._plans:
            layout = self.layout(rows)
            bound = {term for term, value in zip(layout, terms, strict=True) if value >= 0}
            order = self._order(rows[1:], bound)

            def pick(*chosen: Row) -> Picker:
                return picker(tuple(layout.index(term) for row in chosen for term in row))

            goals = [rows[1 + place] for place in order]
            live = tuple(pick(rows[0], *goals[index:]) for index in range(len(goals)))
            self._plans[key] = Plan(clause, pick(rows[0]), tuple(map(pick, goals)), live, order)
        return self._plans[key]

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

    def _order(self, body: tuple[Row, ...], bound: set[int]) -> tuple[int, ...]:
        """Greedy: tests before look-ups before scans, facts before rules, and small before large.

        A test is tried as soon as its variables seem bound, and a `\\=` again at the end, since a
        goal may leave a variable free. A call with a computed argument comes late: it may not end.
        A helper also comes after the goals that are written before it, which may be its guards.
        """
        program, computed = self._program, set[int]()

        def cost(place: int) -> tuple[float, bool, bool, int]:
            predicate, *args = row = body[place]
            known, is_rule = [term in bound for term in args], predicate in program.rules
            access: float = (
                0 if all(known) else 1 if any(known) else 2 + (predicate == SAME and mixed)
            )
            if program.is_test(predicate):
                access = 0 if bound.issuperset(program.waits(row)) else 4
                is_rule = predicate != DIFFERS and bool(program.externals[predicate].inner)
            elif predicate in program.needs and not bound.issuperset(program.waits(row)):
                access = 4
            elif predicate in program.needs and place != left[0]:
                access = 3.5
            is_risky = predicate in program.rules and not computed.isdisjoint(args)
            return access, is_risky, is_rule, self._sizes[predicate]

        mixed = any(row[0] in program.externals for row in body)
        order, left, again = [], list(range(len(body))), []
        while left:
            order.append(place := min(left, key=cost))
            left.remove(place)
            if body[place][0] in program.externals:
                computed.update(set(body[place]) - bound)
            if body[place][0] != DIFFERS:
                bound.update(body[place])
            elif any(body[later][0] != DIFFERS for later in left):
                again.append(place)
        return (*order, *again)
