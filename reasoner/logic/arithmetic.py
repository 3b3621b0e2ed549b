"""Evaluates expressions, comparisons and aggregates, with the results of SWI-Prolog 9.0.

Unlike there, ISO dates can be compared, and have a least and a greatest.
"""

import math
import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import reduce
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from reasoner.errors import LimitError
from reasoner.logic.terms import CHAIN, Atom, Constant, Real, Term, Text, Var, format_term

if TYPE_CHECKING:
    from datetime import datetime

Number = int | float

AGGREGATES = {("count", 0), ("sum", 1), ("min", 1), ("max", 1)}

_MAX_BITS = 13_000  # Python refuses to print many more.
_TOO_LARGE = "an integer passed the limit of 3,900 digits"
_NUMERAL = re.compile(r"-?[0-9]{1,3900}(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}([T ][0-9]{2}:[0-9]{2}.*)?")
_MAX_RANGE = 5_000_000

INFINITE = 2**_MAX_BITS  # as the upper end of between/3, `inf` is above every integer that we allow


class ArithmeticFault(Exception):
    """An expression has no value."""


class Date(NamedTuple):
    moment: "datetime"  # midnight, if it has no time
    term: str | Text


Value = Number | Date


def _whole(function: Callable[..., int]) -> Callable[..., int]:
    def checked(*numbers: Number) -> int:
        if wrong := [number for number in numbers if isinstance(number, float)]:
            raise ArithmeticFault(f"{wrong[0]} is not an integer")
        return function(*numbers)

    return checked


def _truncated(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _divided(a: Number, b: Number) -> Number:
    if isinstance(a, int) and isinstance(b, int) and not a % b:
        return a // b
    return float(a) / float(b)


def _power(a: Number, b: Number) -> Number:
    if b == 0 or (a == 1 and isinstance(a, int)):
        return 1
    if a == 0 and isinstance(a, int) and b > 0:
        return 0
    if isinstance(a, int) and isinstance(b, int) and (b > 0 or a == -1):
        if b * (abs(a).bit_length() - 1) > _MAX_BITS:
            raise LimitError(_TOO_LARGE)
        return a ** abs(b)
    return math.pow(a, b)


def _shifted(a: int, b: int) -> int:
    if a and b > _MAX_BITS:
        raise LimitError(_TOO_LARGE)
    return a << b if b > 0 and a else a >> abs(b)


def _rounded(a: Number) -> int:
    """A half goes away from zero."""
    return (whole := math.trunc(a)) + math.trunc(2 * (a - whole))


def _choice(test: str) -> Callable[[Any, Any], Any]:
    """Of two equal numbers, the float. Of two spellings of a moment, the first in the alphabet."""

    def chosen(a: Value, b: Value) -> Value:
        if isinstance(a, Date) and isinstance(b, Date) and a.moment == b.moment:
            return min(a, b, key=lambda date: format_term(date.term))
        return a if compare(test, a, b) or (a == b and isinstance(a, float)) else b

    return chosen


FUNCTIONS: dict[tuple[str, int], Callable[..., Number]] = {
    ("+", 2): operator.add,
    ("-", 2): operator.sub,
    ("*", 2): operator.mul,
    ("/", 2): _divided,
    ("//", 2): _whole(_truncated),
    ("rem", 2): _whole(lambda a, b: a - b * _truncated(a, b)),
    ("div", 2): _whole(operator.floordiv),
    ("mod", 2): _whole(operator.mod),
    ("gcd", 2): _whole(math.gcd),
    ("<<", 2): _whole(_shifted),
    (">>", 2): _whole(lambda a, b: _shifted(a, -b)),
    ("/\\", 2): _whole(operator.and_),
    ("\\/", 2): _whole(operator.or_),
    ("xor", 2): _whole(operator.xor),
    ("**", 2): _power,
    ("^", 2): _power,
    ("min", 2): _choice("<"),
    ("max", 2): _choice(">"),
    ("atan2", 2): math.atan2,
    ("-", 1): operator.neg,
    ("+", 1): operator.pos,
    ("abs", 1): abs,
    ("sign", 1): lambda a: type(a)((a > 0) - (a < 0)),
    ("float", 1): float,
    ("integer", 1): _rounded,
    ("round", 1): _rounded,
    ("truncate", 1): math.trunc,
    ("ceiling", 1): math.ceil,
    ("pi", 0): lambda: math.pi,
    ("e", 0): lambda: math.e,
    **{(n, 1): getattr(math, n) for n in "floor sqrt exp log sin cos tan asin acos atan".split()},
}
_TESTS = {
    "<": operator.lt,
    ">": operator.gt,
    "=<": operator.le,
    ">=": operator.ge,
    "=:=": operator.eq,
    "=\\=": operator.ne,
}


def evaluate(expression: Any, values: Mapping[Var, Term], numerals: bool = False) -> Value:
    """With `numerals`, a name such as `'42'` is a number.

    Raises:
        ArithmeticFault: For a division by zero, a name, and the like.
        LimitError: For an integer that is too large.
    """
    if isinstance(expression, Var):
        expression = values.get(expression, expression)
    if isinstance(expression, int):
        return expression
    if isinstance(expression, Real):
        return expression.value
    if not isinstance(expression, Atom):
        if numerals and (number := number_of(expression)) is not None:
            return number
        return _date(expression)
    if expression.predicate == CHAIN:
        first: Any
        first, *steps = expression.args
        value = evaluate(first, values, numerals)
        for name, (operand,) in cast(list[Atom], steps):
            value = _operation(name, [value, evaluate(operand, values, numerals)])
        return value
    parts = [evaluate(part, values, numerals) for part in expression.args]
    return _operation(expression.predicate, parts)


def compare(test: str, a: Value, b: Value) -> bool:
    """Beside a float, an integer becomes one."""
    if isinstance(a, Date) or isinstance(b, Date):
        if not (isinstance(a, Date) and isinstance(b, Date)):
            raise ArithmeticFault(
                "a date is compared with a number; a date stands in single quotes"
            )
        if (a.moment.tzinfo is None) != (b.moment.tzinfo is None):
            raise ArithmeticFault("a time with a zone is compared with one that has none")
        return _TESTS[test](a.moment, b.moment)
    if type(a) is not type(b):
        a, b = _applied(float, a), _applied(float, b)
    return _TESTS[test](a, b)


def aggregate(kind: str, numbers: Iterable[Value]) -> Value | None:
    """None for the least or the greatest of nothing."""
    found = list(numbers)
    if kind == "sum":  # Rounded once, so that the order of the answers does not matter.
        return _applied(math.fsum if float in map(type, found) else sum, _numbers(found))
    return reduce(FUNCTIONS[kind, 2], found) if found else None


def integers(name: str, given: Sequence[Value | None]) -> range:
    """The values of the one argument of `between/3`, `succ/2` or `plus/3` that is not `given`."""
    if wrong := [each for each in _numbers(given) if isinstance(each, float)]:
        raise ArithmeticFault(f"{wrong[0]} is not an integer")
    match name, given:
        case "between", (int(low), int(high), _):
            return range(low, high + 1)
        case "succ", (int(number), None) | (None, int(number)):
            if number < 0:
                raise ArithmeticFault(f"{number} is negative")
            found = number + 1 if given[1] is None else number - 1
            return range(max(found, 0), found + 1)
        case "plus", (int(a), int(b), None):
            found = int(_applied(operator.add, a, b))
        case "plus", (int(a), None, int(total)) | (None, int(a), int(total)):
            found = int(_applied(operator.sub, total, a))
    return range(found, found + 1)


def listed(numbers: range) -> range:
    if numbers.stop - numbers.start > _MAX_RANGE:
        raise LimitError(f"between/3 lists at most {_MAX_RANGE:,} numbers")
    return numbers


def number_of(name: object) -> Number | None:
    """That a name spells, if any."""
    if not (isinstance(name, str) and (match := _NUMERAL.fullmatch(name))):
        return None
    if not any(match.groups()):
        return int(name)
    return value if math.isfinite(value := float(name)) else None


def constant(number: Value, numerals: bool = False) -> Constant:
    """There is no negative zero."""
    if isinstance(number, Date):
        return number.term
    term = number if isinstance(number, int) else Real(number + 0.0)
    return format_term(term) if numerals else term


def _date(term: Term) -> Date:
    from datetime import datetime  # Most programs start without it.

    if isinstance(term, str | Text):
        text = term if isinstance(term, str) else term.value
        with suppress(ValueError):
            if _DATE.fullmatch(text):
                return Date(datetime.fromisoformat(text), term)
    raise ArithmeticFault(f"{format_term(term)} is not a number")


def _numbers(values: Sequence[Any]) -> Sequence[Any]:
    if Date in map(type, values):
        date = next(each for each in values if isinstance(each, Date))
        raise ArithmeticFault(f"{format_term(date.term)} is not a number; dates only have an order")
    return values


def _operation(name: str, values: Sequence[Value]) -> Value:
    function = FUNCTIONS[name, len(values)]
    return function(*values) if name in ("min", "max") else _applied(function, *_numbers(values))


def _applied(function: Callable[..., Number], *numbers: Any) -> Number:
    try:
        value = function(*numbers)
    except ZeroDivisionError:
        raise ArithmeticFault("division by zero") from None
    except ValueError:
        raise ArithmeticFault("the result is undefined") from None
    except OverflowError:
        value = math.inf
    if isinstance(value, int):
        if value.bit_length() > _MAX_BITS:
            raise LimitError(_TOO_LARGE)
    elif not math.isfinite(value):
        raise ArithmeticFault("the result is too large for a float")
    return value
