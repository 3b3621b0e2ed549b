"""What the names of tables and columns say, and the names that we make of them."""

import re
from collections.abc import Container
from functools import cache

_KEYS = frozenset("id key code pk fk uuid guid no nr num".split())
_CODES = _KEYS | set("zip zipcode postcode postal phone telephone fax isbn ean sku ssn".split())
_NAMES = frozenset("name title label caption".split())
_PARENTS = frozenset("parent manager boss supervisor reports reportsto mgr".split())
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


@cache
def words(name: str) -> tuple[str, ...]:
    """`SupportRepId` has three."""
    return tuple(re.findall(r"[^\W_]+", _HUMP.sub(" ", name).lower())) or ("unnamed",)


def snake(name: str) -> str:
    return "_".join(words(name))


def without_id(column: str) -> str:
    own = words(column)
    return "_".join(own[:-1] if own[1:] and own[-1] in ("id", "fk") else own)


def last_word(column: str) -> str:
    return words(column.rstrip("0123456789"))[-1]


def is_key(column: str) -> bool:
    own = words(column.rstrip("0123456789"))
    return own[-1] in _KEYS or own[0] in ("id", "fk") or own[-1].endswith("key")


def is_code(column: str) -> bool:
    """Whether its digits name something, and measure nothing."""
    own = words(column)
    is_numbered = len(own) > 1 and own[-1] == "number"
    return is_key(column) or last_word(column) in _CODES or is_numbered


def is_name(column: str) -> bool:
    return last_word(column) in _NAMES or last_word(column).endswith("name")


def is_generic(column: str) -> bool:
    """Whether two tables may have it by chance."""
    return snake(column) in _KEYS | _NAMES


def is_parent(column: str) -> bool:
    return not _PARENTS.isdisjoint(words(column))


def are_twins(one: str, other: str) -> bool:
    """Whether they differ only in a number, or in `a` and `b`."""
    first, second = (re.sub(r"[0-9]+|(?<=_)[ab](?=_|$)", "", snake(n)) for n in (one, other))
    return first == second


def names_table(column: str, table: str) -> bool:
    """As `country`, `Country2`, `birth_country_id` and `countryid` name `countries`."""
    own = words(column.rstrip("0123456789"))
    own = own[1:] if own[1:] and own[0] in ("id", "fk") else own
    endings = {"".join(own[start:]) for start in range(len(own))}
    stems = endings | {each.removesuffix(key) for each in endings for key in _KEYS | _NAMES}
    return not _singulars(table).isdisjoint(stems - {""})


def is_same(column: str, key: str) -> bool:
    """Whether it has a key's name: `ship_via_code` has `via_code`, and `o_custkey` `c_custkey`."""
    own, other = words(column), words(key)
    other = other[1:] if other[1:] and len(other[0]) <= 2 and not is_generic(other[-1]) else other
    return not is_generic(key) and own[-len(other) :] == other


def unused(name: str, taken: Container[str]) -> str:
    numbered = (f"{name}_{number}" for number in range(2, 10**6))
    return name if name not in taken else next(n for n in numbered if n not in taken)


@cache
def _singulars(table: str) -> frozenset[str]:
    own = words(table)
    whole = "".join(own[1:] if own[1:] and own[0] in ("tbl", "t", "dim") else own)
    forms = whole, whole.removesuffix("s"), whole.removesuffix("es"), re.sub("ies$", "y", whole)
    return frozenset((*forms, "person") if whole == "people" else forms)
