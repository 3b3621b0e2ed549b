"""The order in which tabled evaluation joins a clause's goals."""

from typing import NamedTuple

from reasoner.prover.program import BUILT_IN, DIFFERS, Program
from reasoner.prover.rows import Picker, Row, picker


class Plan(NamedTuple):
    """A clause, as pickers over the values of its `layout`."""

    clause: int
    head: Picker
    goals: tuple[Picker, ...]  # in the order in which to call them
    live: tuple[Picker, ...]  # before each call, the terms that are still needed
    order: tuple[int, ...]  # the place of each in the body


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

    def _order(self, body: tuple[Row, ...], bound: set[int]) -> tuple[int, ...]:
        """Greedy: tests before look-ups before scans, and facts before rules.

        A `\\=` is tried as soon as its variables seem bound, and again at the end, since a goal
        may leave a variable free.
        """

        def cost(place: int) -> tuple[int, bool, int]:
            predicate, *args = body[place]
            known = [term in bound for term in args]
            access = 0 if all(known) else 3 if predicate == DIFFERS else 1 if any(known) else 2
            size = len(self._program.facts.get(predicate, ()))
            return access, predicate in self._program.rules, size

        order, left, again = [], list(range(len(body))), []
        while left:
            order.append(place := min(left, key=cost))
            left.remove(place)
            if body[place][0] != DIFFERS:
                bound.update(body[place])
            elif any(body[later][0] != DIFFERS for later in left):
                again.append(place)
        return (*order, *again)
