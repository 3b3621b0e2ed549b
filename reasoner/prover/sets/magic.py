"""Magic sets: rewrites rules so that going forwards derives only what a query's constants need.

A *demand* is a predicate with some of its positions bound. Its rules gain a guard, whose rows are
the values that are asked for. All demands of a predicate add to the same relation.
"""

from collections.abc import Callable, Container, Iterable, Sequence
from functools import cache

from reasoner.prover.database.clauses import Database
from reasoner.prover.database.ordering import cheapest_first, is_ready, known_arguments
from reasoner.prover.database.redundancy import redundant
from reasoner.prover.database.rows import QUERY, SAME, Row, Rows

GUARD = 2**31  # the first predicate of a guard; it is the query's own

_FILTER, _EXTERNAL, _LOOK_UP, _HELPER, _SCAN = range(5)  # kinds of goals, cheapest first


class Unsuited(Exception):
    """The query is left to tabling."""


def join_order(
    program: Database, goals: Sequence[Row], bound: Iterable[int], size: Callable[[int], float]
) -> list[Row]:
    """Filters before externals before look-ups before scans, and small before large."""

    def cost(goal: Row, bound: set[int]) -> tuple[int, float] | None:
        if not is_ready(program, goal, bound):
            return None
        if goal[0] == SAME:
            return _FILTER, 0
        if program.is_test(goal[0]):
            return _EXTERNAL, 0
        if goal[0] in program.needs:  # The look-ups may be its guards.
            return _HELPER, 0
        known = known_arguments(goal, bound)
        return _FILTER if all(known) else _LOOK_UP if any(known) else _SCAN, size(goal[0])

    order = [goals[place] for place in cheapest_first(goals, cost, bound)]
    if len(order) < len(goals):
        raise Unsuited
    return order


def rewrite(
    program: Database, query: Rows, finished: Container[int], size: Callable[[int], float]
) -> tuple[list[Rows], set[int]]:
    """The rules, with their guards first; and the predicates that they derive in full."""

    @cache
    def rules_of(predicate: int) -> list[Rows]:
        idle = redundant(program, predicate, {})
        return [program.rows[n] for n in program.rules_of(predicate) if n not in idle]

    whole: set[int] = set()
    while True:
        rules, demands = _rewrite(program, rules_of, query, finished, whole, size)
        if (found := {predicate for predicate, places in demands if not places}) <= whole:
            return rules, whole
        whole |= found


def _rewrite(
    program: Database,
    rules_of: Callable[[int], list[Rows]],
    query: Rows,
    finished: Container[int],
    whole: set[int],
    size: Callable[[int], float],
) -> tuple[list[Rows], list[tuple[int, Row]]]:
    demands: list[tuple[int, Row]] = [(QUERY, ())]
    guards, rules = {demands[0]: GUARD}, list[Rows]()

    def expected(predicate: int) -> float:
        return 1e9 if predicate in program.rules and predicate not in finished else size(predicate)

    for predicate, places in demands:
        own = [query] if predicate == QUERY else rules_of(predicate)
        for head, *body in own:
            before: list[Row] = [(guards[predicate, places], *(head[at] for at in places))]
            bound = set(before[0])
            for goal in join_order(program, body, bound, expected):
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
