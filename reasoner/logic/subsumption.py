"""θ-subsumption: whether a clause holds wherever a more specific one does, by its form alone."""

from collections.abc import Callable, Sequence
from typing import Any

from reasoner.logic.terms import Clause, Var

Literal = Sequence[Any]  # a predicate, followed by its arguments


def subsumes(general: Clause, specific: Clause) -> bool:
    """Whether a substitution turns `general` into the other's head and some of its body.

    Their variables are unrelated. No atom is used twice, or `s(X, A), s(B, A), s(B, Y)` would
    subsume `s(X, Y)`.
    """
    return matches(_literals(general), _literals(specific), lambda term: isinstance(term, Var))


def matches(
    general: Sequence[Literal], specific: Sequence[Literal], is_variable: Callable[[Any], bool]
) -> bool:
    """As `subsumes`, for clauses in any encoding. Each is its head, and then its body."""
    values = _extended({}, general[0], specific[0], is_variable)
    return values is not None and _body_matches(general[1:], specific[1:], values, is_variable)


def _body_matches(
    wanted: Sequence[Literal],
    unused: Sequence[Literal],
    values: dict[Any, Any],
    is_variable: Callable[[Any], bool],
) -> bool:
    if not wanted:
        return True
    for at, literal in enumerate(unused):
        if (more := _extended(values, wanted[0], literal, is_variable)) is not None:
            others = [*unused[:at], *unused[at + 1 :]]
            if _body_matches(wanted[1:], others, more, is_variable):
                return True
    return False


def _extended(
    values: dict[Any, Any], general: Literal, specific: Literal, is_variable: Callable[[Any], bool]
) -> dict[Any, Any] | None:
    """The substitution, with what it needs to turn one literal into the other."""
    if general[0] != specific[0] or len(general) != len(specific):
        return None
    values = dict(values)
    for mine, theirs in zip(general, specific, strict=True):
        if (values.setdefault(mine, theirs) if is_variable(mine) else mine) != theirs:
            return None
    return values


def _literals(clause: Clause) -> list[Literal]:
    return [(predicate, *args) for predicate, args in (clause.head, *clause.body)]
