"""Magic sets: rewrites rules so that going forwards derives only what a query's constants need.

A *demand* is a predicate with some of its positions bound. Its rules gain a guard, whose rows are
the values that are asked for. All demands of a predicate add to the same relation.
"""

from collections.abc import Callable, Container, Sequence
from functools import cache

from reasoner.prover.program import Program
from reasoner.prover.redundancy import redundant
from reasoner.prover.rows import QUERY, SAME, Row

GUARD = 2**31  # the first predicate of a guard; it is the query's own

Clause = tuple[Row, ...]


class Unsuited(Exception):
    """The query is left to tabling."""


def join_order(
    program: Program, goals: Sequence[Row], bound: set[int], size: Callable[[int], float]
) -> list[Row]:
    """Greedy: tests before look-ups before scans, and small before large. It adds to `bound`."""

    def cost(goal: Row) -> tuple[float, float]:
        known = [term >= 0 or term in bound for term in goal[1:]]
        if goal[0] == SAME:
            return 0 if any(known) else 4, 0
        if program.is_test(goal[0]):  # An external is slower than any join that only filters.
            return 1 if all(known[: len(program.waits(goal))]) else 4, 0
        if goal[0] in program.needs:  # The look-ups may be its guards.
            return 2.5 if all(t >= 0 or t in bound for t in program.waits(goal)) else 4, 0
        return 0 if all(known) else 2 if any(known) else 3, size(goal[0])

    order, left = [], list(goals)
    while left:
        if cost(goal := min(left, key=cost))[0] == 4:
            raise Unsuited
        left.remove(goal)
        order.append(goal)
        bound.update(goal)
    return order


def rewrite(
    program: Program, query: Clause, finished: Container[int], size: Callable[[int], float]
) -> tuple[list[Clause], set[int]]:
    """The rules, with their guards first; and the predicates that they derive in full."""

    @cache
    def rules_of(predicate: int) -> list[Clause]:
        idle = redundant(program, predicate, {})
        return [program.rows[n] for n in program.rules_of(predicate) if n not in idle]

    whole: set[int] = set()
    while True:
        rules, demands = _rewrite(program, rules_of, query, finished, whole, size)
        if (found := {predicate for predicate, places in demands if not places}) <= whole:
            return rules, whole
        whole |= found


def _rewrite(
    program: Program,
    rules_of: Callable[[int], list[Clause]],
    query: Clause,
    finished: Container[int],
    whole: set[int],
    size: Callable[[int], float],
) -> tuple[list[Clause], list[tuple[int, Row]]]:
    demands: list[tuple[int, Row]] = [(QUERY, ())]
    guards, rules = {demands[0]: GUARD}, list[Clause]()

    def expected(predicate: int) -> float:
        return 1e9 if predicate in program.rules and predicate not in finished else size(predicate)

    for predicate, places in demands:
        own = [query] if predicate == QUERY else rules_of(predicate)
        for head, *body in own:
            before: list[Row] = [(guards[predicate, places], *(head[at] for at in places))]
            bound = set(before[0])
            for goal in join_order(program, body, set(bound), expected):
                if goal[0] in program.rules and goal[0] not in finished:
                    given = (
                        at for at, term in enumerate(goal) if at and (term >= 0 or term in bound)
                    )
                    demand = goal[0], () if goal[0] in whole else tuple(given)
                    if demand not in guards:
                        guards[demand] = GUARD + len(demands)
                        demands.append(demand)
                    guard = guards[demand], *(goal[at] for at in demand[1])
                    rules.append((guard, *before) if demand[1] else (guard, (GUARD,)))
                before.append(goal)
                bound.update(goal)
            if any(term < 0 and term not in bound for term in head):
                raise Unsuited
            if predicate != QUERY:
                rules.append((head, *before))
    return [rule for rule in dict.fromkeys(rules) if rule[0] not in rule[1:]], demands[1:]
