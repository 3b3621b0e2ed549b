"""A *label* is a relation with a direction: from a fact's head X to its tail Y, or back.

The query of a label gives the variable that it leaves, and asks for the other.
"""

from typing import Any, TypeVar

X, Y = 0, 1

Ids = TypeVar("Ids", bound=Any)  # a number, or an array of them
T = TypeVar("T")


def label_of(relation: Ids, given: int = X) -> Ids:
    return relation * 2 + given


def relation_of(label: Ids) -> Ids:
    return label >> 1


def inverse(label: Ids) -> Ids:
    return label ^ 1


def given_variable(label: int) -> int:
    return label & 1


def asked_variable(label: int) -> int:
    return 1 - (label & 1)


def orient(label: int, a: T, b: T) -> tuple[T, T]:
    """From a fact's head and tail to the start and end of its edge of `label`, or back."""
    return (b, a) if label & 1 else (a, b)
