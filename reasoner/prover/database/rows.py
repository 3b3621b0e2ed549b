"""Atoms as flat tuples of integers, on which all search runs.

A *row* is a predicate followed by its arguments. Symbols count up from 0 and variables down from
-1. A *pattern* is a row whose variables are numbered in order of appearance, so that two goals
have the same pattern exactly if they are equal up to renaming.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from operator import itemgetter
from typing import Any

from reasoner.logic.subsumption import matches

Row = tuple[int, ...]
Rows = tuple[Row, ...]  # a clause, head first; or some goals
Picker = Callable[[tuple[Any, ...]], tuple[Any, ...]]

SAME, DIFFERS, QUERY = range(3)  # the symbols of `=`, of `\=`, and of a query's own head


def canonical(row: Row) -> Row:
    if min(row) >= 0:
        return row
    numbers: dict[int, int] = {}
    return tuple([t if t >= 0 else numbers.setdefault(t, ~len(numbers)) for t in row])


def freed(pattern: Row, position: int) -> Row:
    """With a variable of its own in that position."""
    return canonical((*pattern[:position], -len(pattern), *pattern[position + 1 :]))


def shifted(row: Row, by: int) -> Row:
    """The row with its variables moved past the first `by`."""
    return tuple([t if t >= 0 else t - by for t in row])


def unifier(a: Row, b: Row) -> dict[int, int] | None:
    """The most general unifier, fully resolved. Of two variables, the one nearer -1 survives."""
    bindings: dict[int, int] = {}
    for x, y in zip(a, b, strict=False):  # Rows of different lengths differ in their predicate.
        while x in bindings:
            x = bindings[x]
        while y in bindings:
            y = bindings[y]
        if x != y:
            if x >= 0 and y >= 0:
                return None
            bindings[min(x, y)] = max(x, y)
    for variable, value in bindings.items():
        while value in bindings:
            value = bindings[value]
        bindings[variable] = value
    return bindings


def applied(row: Iterable[int], bindings: dict[int, int]) -> Row:
    return tuple([bindings.get(t, t) for t in row])


def common_instance(a: Row, b: Row) -> Row | None:
    """The most general pattern that is an instance of two patterns."""
    bindings = unifier(a, shifted(b, len(a)))
    return None if bindings is None else canonical(applied(a, bindings))


def covers(general: Rows, specific: Rows) -> bool:
    """Whether one clause subsumes another."""
    return matches(general, specific, lambda term: term < 0)


def is_instance(row: Row, pattern: Row) -> bool:
    return covers((pattern,), (row,))


def most_general(patterns: Sequence[Row]) -> list[Row]:
    """Leaves out each of some distinct patterns that is an instance of another."""
    open_patterns = [pattern for pattern in patterns if min(pattern) < 0]
    if not open_patterns:
        return list(patterns)
    # Grouping by the positions of constants keeps this far from quadratic.
    groups: dict[Row, dict[Row, list[Row]]] = {}
    for pattern in open_patterns:
        bound = bound_positions(pattern)
        groups.setdefault(bound, {}).setdefault(picker(bound)(pattern), []).append(pattern)
    return [
        pattern
        for pattern in patterns
        if not any(
            other != pattern and is_instance(pattern, other)
            for bound, group in groups.items()
            for other in group.get(picker(bound)(pattern), ())
        )
    ]


def bound_positions(row: Row) -> Row:
    return tuple([index for index, term in enumerate(row) if term >= 0])


def repeats_variable(pattern: Row) -> bool:
    return -min(pattern) < sum(term < 0 for term in pattern) and min(pattern) < 0


@cache
def picker(positions: Row) -> Picker:
    """A function from a tuple to the tuple of its items at `positions`, at the speed of C."""
    if len(positions) > 1:
        return itemgetter(*positions)
    return itemgetter(slice(positions[0], positions[0] + 1) if positions else slice(0))
