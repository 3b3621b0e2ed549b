"""An *arc* is a relation with a direction: from a fact's head X to its tail Y, or back.

It is an arrow of the schema. Each fact is an *edge* of both arcs of its relation.

The query of an arc gives the variable that it leaves, and asks for the other.
"""

from typing import Any, TypeVar

X, Y = 0, 1

Ids = TypeVar("Ids", bound=Any)  # a number, or an array of them
T = TypeVar("T")


def arc_of(relation: Ids, given: int = X) -> Ids:
    return relation * 2 + given


def relation_of(arc: Ids) -> Ids:
    return arc >> 1


def inverse(arc: Ids) -> Ids:
    return arc ^ 1


def given_variable(arc: Ids) -> Ids:
    return arc & 1


def asked_variable(arc: int) -> int:
    return 1 - (arc & 1)


def orient(arc: int, a: T, b: T) -> tuple[T, T]:
    """From a fact's head and tail to the start and end of its edge of `arc`, or back."""
    return (b, a) if arc & 1 else (a, b)
