"""Forward chaining: what follows from a program, shallow facts first."""

import math
from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import chain

from reasoner.prover.database.index import Index
from reasoner.prover.database.ordering import cheapest_first
from reasoner.prover.database.rows import Row, Rows, applied, canonical, shifted, unifier
from reasoner.prover.program import Program
from reasoner.prover.solver import lenient_tests


def derive(program: Program, max_steps: float = math.inf) -> list[Row]:
    """The patterns of the facts that follow, but not of instances of given or earlier facts.

    Facts may hold variables. Rules take turns, so one that joins everything with everything cannot
    use up `max_steps` alone. A test holds only once it is ground.
    """
    facts, steps = _Facts(program), 0
    found: list[Row] = []
    rules = [rows for rows in program.rows if len(rows) > 1 and program.is_named(rows[0][0])]
    turns = deque(_join(iter([rule]), facts) for rule in rules)
    while turns:
        news: dict[int, Index] = defaultdict(Index)
        while turns:
            if (steps := steps + 1) > max_steps:
                return found
            fact = next(turns[0], ())
            if fact == ():
                turns.popleft()
                continue
            turns.rotate()
            if fact and fact not in facts.matching(fact):
                found.append(fact)
                facts.derived[fact[0]].add((fact,))
                news[fact[0]].add((fact,))
        # Semi-naive: each join of the next round starts from a fact of this one.
        for rule in rules:
            for position, goal in enumerate(rule[1:], 1):
                if goal[0] in news:
                    new = [entry[0] for entry in news[goal[0]].matching(canonical(goal))]
                    turns.append(_join(_resolvents(rule, position, new), facts))
    return found


class _Facts:
    def __init__(self, program: Program) -> None:
        self.program, self._tests = program, lenient_tests(program)
        self.derived: dict[int, Index] = defaultdict(Index)

    def matching(self, pattern: Row) -> list[Row]:
        """The instances of `pattern` that are known to hold."""
        if self.program.is_test(pattern[0]):
            return self._tests(pattern)
        given = self.program.matching_facts(pattern)
        return [entry[0] for entry in given + self.derived[pattern[0]].matching(pattern)]

    def cost(self, goal: Row, _: set[int]) -> tuple[bool, int]:
        """Whether it waits, and its variables. A join has put in the values of those it binds."""
        return min(self.program.waits(goal), default=0) < 0, sum(term < 0 for term in goal)


def _join(clauses: Iterator[Rows], facts: _Facts) -> Iterator[Row | None]:
    """The heads that the clauses conclude, with None for each step that concludes nothing."""
    stack, seen = [clauses], set()
    while stack:
        clause = next(stack[-1], None)
        if clause is None:
            stack.pop()
        elif len(clause) == 1:
            yield canonical(clause[0])
        else:
            if (key := canonical(tuple(chain.from_iterable(clause)))) not in seen:
                seen.add(key)
                position = 1 + next(cheapest_first(clause[1:], facts.cost))
                matches = facts.matching(canonical(clause[position]))
                stack.append(_resolvents(clause, position, matches))
            yield None


def _resolvents(clause: Rows, position: int, facts: list[Row]) -> Iterator[Rows]:
    """The clause without its goal at `position`, once for each instance of that goal."""
    rest, used = clause[:position] + clause[position + 1 :], -min(map(min, clause))
    for fact in facts:
        bindings = unifier(clause[position], shifted(fact, max(used, 0)))
        assert bindings is not None
        yield tuple(applied(row, bindings) for row in rest)
