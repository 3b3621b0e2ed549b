"""Orders and ranges: a city has no more people than its country; no year is 2392."""

import math
from collections.abc import Callable, Iterator
from itertools import permutations

import numpy as np

from reasoner.kg.constraints.constraint import ORDER, RANGE, Constraint
from reasoner.kg.constraints.mining import counted as c
from reasoner.kg.constraints.mining.counted import MIN_CASES, A, B, Counted, X, Y, a, negation
from reasoner.kg.data.arcs import arc_of
from reasoner.kg.data.values import as_date, shown
from reasoner.kg.rules.value_tests import as_term
from reasoner.logic.terms import Atom, Builtin

_TAIL = 0.75, 0.9  # the quantiles from which a tail is extended; errors lie beyond them
_OVERLAP = 0.15  # of random pairs must be out of order, or two attributes just have other units
_STEP = 5  # times the size before it, which a right size is at most
_SEVERAL = 3
_RARE = 20  # to 1, the odds against a right value outside a range


def orders(data: Counted) -> Iterator[Constraint]:
    """By chance, a value would stand beside any of the other's."""
    attributes, size = data.values.attributes, data.graph.num_entities
    least, most = (
        [data.values.extremes(index, greatest, size) for index in range(len(attributes))]
        for greatest in (False, True)
    )
    tried = len(attributes) * (len(data.arcs) + len(attributes))

    def counts(
        low: np.ndarray, high: np.ndarray, overlap: float = 0
    ) -> tuple[tuple[int, int], float]:
        both = ~np.isnan(low + high)
        low, high = low[both], high[both]
        found = len(low), int((low > high).sum())
        if not c.is_near(*found) or (low == high).mean() > 0.9:
            return found, 0
        expected = np.sort(high).searchsorted(low).mean() / len(high)
        saved = c.nats(*found, expected)
        return found, saved * (expected >= overlap and c.is_beyond_chance(saved, tried))

    for first, second in permutations(range(len(attributes)), 2):
        low, high = attributes[first], attributes[second]
        found, saved = counts(most[first], least[second], _OVERLAP)
        if saved and low.is_date == high.is_date:
            noun = data.called(np.flatnonzero(~np.isnan(most[first] + least[second])))
            text = f"The {{0}} of {a(noun)} is not {'after' if low.is_date else 'above'} its {{1}}."
            body = Atom(low.name, (X, A)), Atom(high.name, (X, B)), Builtin.of(">", A, B)
            yield c.constraint(ORDER, [X], body, (text, low.name, high.name), found, saved)
    for relation, name in enumerate(data.names.relations):
        heads, tails = data.graph.pairs(relation).T
        for index, attribute in enumerate(attributes) if len(heads) >= MIN_CASES else ():
            lower = counts(most[index][heads], least[index][tails])
            higher = counts(most[index][tails], least[index][heads])
            for (found, saved), test in ((lower, ">"), (higher, "<")):
                if saved:
                    word = {">": ("above", "after"), "<": ("below", "before")}[test][
                        attribute.is_date
                    ]
                    noun = data.called(data.sources(arc_of(relation)))
                    text = f"The {{0}} of {a(noun)} is not {word} that of its {{1}}."
                    ends = Atom(attribute.name, (X, A)), Atom(attribute.name, (Y, B))
                    goals = Atom(name, (X, Y)), *ends, Builtin.of(test, A, B)
                    yield c.constraint(
                        ORDER, [X, Y], goals, (text, attribute.name, name), found, saved
                    )


def ranges(data: Counted) -> Iterator[Constraint]:
    """For each type that has an attribute, or for all that have it if that is only one."""
    for index, (name, is_date, _) in enumerate(data.values.attributes):
        rows = data.values.rows(index)
        owners, numbers = data.values.owners[rows], data.values.numbers[rows]
        kinds = [t for t in data.types if t.members.has(owners).sum() >= MIN_CASES]
        for kind in [None] if len(kinds) < 2 else kinds:
            own = np.ones(len(owners), bool) if kind is None else kind.members.has(owners)
            if own.sum() < MIN_CASES or not (bounds := _bounds(numbers[own], is_date)):
                continue
            outside = own & ((numbers < bounds[0]) | (numbers > bounds[1]))
            counts = len(np.unique(owners[own])), len(np.unique(owners[outside]))
            if counts[1] > (1 - _TAIL[1]) * counts[0]:
                continue
            low, high = (shown(bound, is_date) for bound in bounds)
            noun = data.called(np.unique(owners[own]))
            whose = a(noun) if kind is None or kind.noun else "an entity with some {1}"
            ends = (f"{end:,}" if not isinstance(end, str) else end for end in (low, high))
            text = f"The {{0}} of {whose} is from {' to '.join(ends)}."
            within = Builtin.of(">=", A, as_term(low)), Builtin.of("=<", A, as_term(high))
            body = [*([data.guard(kind, X)] if kind else []), Atom(name, (X, A)), negation(*within)]
            wording = text, name, *([data.name(kind.arc)] if kind else [])
            yield c.constraint(RANGE, [X], body, wording, counts, math.log(counts[0]))


def _bounds(numbers: np.ndarray, is_date: bool) -> tuple[float, float] | None:
    """Sizes and ages vary by factors, so they are taken by their logarithms. None if few differ."""
    if np.ptp(np.quantile(numbers, _TAIL)) == 0:
        return None
    if is_date:
        high = _upper_bound(numbers)
        low = high - math.exp(_upper_bound(np.log((high - numbers).clip(1))))
        first, last = (int(str(shown(min(max(x, -6e10), 2.5e11), True))[:4]) for x in (low, high))
        return as_date(f"{first // 100 * 100 or 1:04}-01-01") or 0.0, as_date(
            f"{last + 1:04}-01-01"
        ) or 0.0
    is_signed = (numbers < 0).mean() > c.MAX_SHARE
    low = _rounded(-_upper_bound(-numbers), math.floor) if is_signed else _floor(numbers)
    if is_signed or np.quantile(numbers, _TAIL[0]) <= 0:
        return low, _rounded(_upper_bound(numbers), math.ceil)
    logs = np.sort(np.log(numbers[numbers > 0]))
    top = logs[logs >= np.quantile(logs, _TAIL[1])]
    last = top[np.append(np.diff(top) > math.log(_STEP), True).argmax()]
    return low, _rounded(math.exp(min(_upper_bound(logs), last + math.log(_STEP), 700)), math.ceil)


def _floor(numbers: np.ndarray) -> float:
    """Zero, unless a tail runs on past it, as that of lakes' altitudes does.

    A mark such as -1 repeats or stands alone, and a stray minus stands before a number of any size.
    """
    below = np.unique(numbers[numbers < 0])
    if len(below) < _SEVERAL or -below[0] >= np.quantile(numbers, _TAIL[0]):
        return 0.0
    near = numbers[abs(numbers) <= -below[0]]
    return _rounded(below[0], math.floor) if np.median(near) > 0 else 0.0


def _upper_bound(numbers: np.ndarray) -> float:
    """Where an exponential tail through two quantiles gets rare, or further if values go on."""
    inner, outer = np.quantile(numbers, _TAIL)
    scale = (outer - inner) / math.log((1 - _TAIL[0]) / (1 - _TAIL[1]))
    bound = outer + scale * math.log((1 - _TAIL[1]) * len(numbers) * _RARE)
    for number in np.sort(numbers[numbers > bound - scale]).tolist():
        if number > bound:
            break
        bound = max(bound, number + scale)
    return float(bound)


def _rounded(number: float, direction: Callable[[float], int]) -> float:
    power = math.floor(math.log10(abs(number) or 1))
    return float(f"{direction(number / 10.0**power)}e{power}")
