"""The standard order of terms, and their types, as in SWI-Prolog 9.0."""

import operator
from typing import Any, NamedTuple

from reasoner.logic.arithmetic import constant, number_of
from reasoner.logic.terms import Real, Term, Text

_TESTS = {"@<": operator.lt, "@>": operator.gt, "@=<": operator.le, "@>=": operator.ge}

TYPES: dict[str, tuple[type, ...]] = {
    "number": (int, Real),
    "integer": (int,),
    "rational": (int,),
    "float": (Real,),
    "atom": (str,),
    "callable": (str,),
    "string": (Text,),
    "atomic": (int, Real, str, Text),
    "compound": (),
    "is_list": (),
}


class Optimum(NamedTuple):
    """Of answers that agree elsewhere, `:- table dist(_, _, min)` keeps the least."""

    kind: str  # min or max
    position: int  # from 1


def rank(term: Term, numerals: bool = False) -> tuple[Any, ...]:
    """Numbers by value, a float before an equal integer; then strings; then names."""
    match _as_number(term) if numerals else term:
        case Real(value):
            return 0, value, 0, str(term)
        case int(value):
            return 0, value, 1, str(term)
        case Text(text):
            return 1, text
    return 2, term


def in_order(test: str, left: Term, right: Term, numerals: bool) -> bool:
    return _TESTS[test](rank(left, numerals), rank(right, numerals))


def has_type(name: str, term: Term, numerals: bool) -> bool:
    return isinstance(_as_number(term) if numerals else term, TYPES[name])


def _as_number(term: Term) -> Term:
    return term if (number := number_of(term)) is None else constant(number)
