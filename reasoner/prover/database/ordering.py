"""The order of a body's goals. Each search brings its own idea of what a goal costs."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from typing import Any

from reasoner.prover.database.clauses import Database
from reasoner.prover.database.rows import SAME, Row

# Of a goal, given the variables that are bound: a key to sort by, or None if it has to wait.
Cost = Callable[[Row, set[int]], Any]


def cheapest_first(goals: Sequence[Row], cost: Cost, bound: Iterable[int] = ()) -> Iterator[int]:
    """The places of the goals in a greedy order, without those that would wait for ever.

    Each goal binds its variables for those after it. Of equal costs, the earlier goal wins.
    """
    left, bound = dict(enumerate(goals)), set(bound)
    while ready := [(key, at) for at, g in left.items() if (key := cost(g, bound)) is not None]:
        _, place = min(ready)
        yield place
        bound.update(left.pop(place))


def known_arguments(goal: Row, bound: Container[int]) -> list[bool]:
    return [term >= 0 or term in bound for term in goal[1:]]


def is_ready(program: Database, goal: Row, bound: Container[int]) -> bool:
    """Whether it has what it waits for. An equation waits for either of its sides."""
    if goal[0] == SAME:
        return any(known_arguments(goal, bound))
    return all(term >= 0 or term in bound for term in program.waits(goal))


def runnable(
    program: Database, goals: Sequence[Row], cost: Cost = lambda goal, bound: 0
) -> tuple[Row, ...]:
    """With each test after what binds it, and otherwise by `cost` or as written.

    A test that nothing binds is left out, and such an equation comes last.
    """

    def once_ready(goal: Row, bound: set[int]) -> Any:
        return cost(goal, bound) if is_ready(program, goal, bound) else None

    order = list(cheapest_first(goals, once_ready))
    order += [at for at, goal in enumerate(goals) if goal[0] == SAME and at not in order]
    return tuple(goals[at] for at in order)
