"""A small world that obeys a constraint of each kind."""

import random

from reasoner.kg import Dataset


def links():
    facts = [(f"city/{c}", "in_province", f"province/{c % 60}") for c in range(240)]
    facts += [(f"city/{c}", "in_country", f"country/{c % 30}") for c in range(240)]
    facts += [(f"province/{p}", "part_of", f"country/{p % 30}") for p in range(60)]
    facts += [(f"country/{n}", "capital", f"city/{n}") for n in range(30)]
    pairs = [(f"country/{n}", f"country/{(n + step) % 30}") for n in range(30) for step in (1, 4)]
    return facts + [(a, "borders", b) for pair in pairs for a, b in (pair, pair[::-1])]


def values():
    rng = random.Random(0)
    facts = [
        (f"city/{c}", "people", str(rng.randint(1000, 9000) * (1 + c % 60))) for c in range(240)
    ]
    facts += [
        (f"province/{p}", "people", str(rng.randint(40000, 50000) * (1 + p))) for p in range(60)
    ]
    return facts + [
        (f"city/{c}", "founded", f"{rng.randint(1850, 1990)}-01-01") for c in range(240)
    ]


WRONG_LINK, RIGHT_LINK = (("city/100", "in_country", f"country/{n}") for n in (3, 10))
SECOND = "country/5", "capital", "city/77"
REVERSED = "province/50", "in_province", "city/110"
WRONG_UNIT, WRONG_CENTURY = (
    ("city/150", "people", "200000000"),
    ("city/130", "founded", "2392-01-01"),
)


def spoiled():
    """The links and the values, with five errors."""
    kept = [fact for fact in links() if fact not in (RIGHT_LINK, REVERSED[::-1])]
    wrong = {fact[:2]: fact for fact in (WRONG_UNIT, WRONG_CENTURY)}
    return [*kept, WRONG_LINK, SECOND, REVERSED], [wrong.get(f[:2], f) for f in values()]


def dataset(facts, numbers=()):
    return Dataset.from_facts(facts, values=numbers)
