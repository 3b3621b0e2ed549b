"""Proposes keys from uniqueness, and foreign keys from inclusion and names."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice, product
from typing import NamedTuple

from reasoner.kg.files.relational import words
from reasoner.kg.files.relational.cells import Cells
from reasoner.tables.database import Reference

Key = tuple[str, ...]

# The share of its values that a foreign key must find, if its name agrees and if it says nothing.
_NAMED, _UNNAMED = 0.6, 0.9
_TELLING = 12  # characters in distinct texts, which two columns do not share by chance
_WIDEST = 4  # columns of a proposed key
_TRIES = 200  # choices of columns, for one key of several


class _Merit(NamedTuple):
    width: int
    naming: int
    share: float  # of its values that it finds
    foreignness: int  # less for each column that is in its own table's key


class _Found(NamedTuple):
    reference: Reference
    anchor: str  # the column that says which row, where the others only narrow it down
    merit: _Merit


def propose_key(name: str, tables: Mapping[str, Cells]) -> Key:
    """A column that is called a key, or else the fewest leading columns that tell rows apart."""
    table = tables[name]
    if not table.size:
        return ()

    def is_foreign(column: str) -> bool:
        return any(words.names_table(column, other) for other in tables if other != name)

    def can_name(column: str) -> bool:
        """A measure may be unique by chance."""
        own = table[column]
        if own.value_type is None or words.is_code(column) or is_foreign(column):
            return own.declared != "other"
        return own.is_whole and all(int(n) == at for at, n in enumerate(own.names, 1) if n)

    usable, first = list(filter(can_name, table.columns)), list(table.columns)[:_WIDEST]
    unique = [c for c in usable if table.is_unique([c])]
    own = [c for c in unique if words.is_key(c) and not is_foreign(c)]
    called = [c for c in own if words.is_generic(c) or words.names_table(c, name) or c == first[0]]
    if called:
        return (min(called, key=lambda column: words.last_word(column) != "id"),)
    for width in range(1, len(first) + 1 if len(tables) > 1 else 2):
        if first[width - 1] not in usable:
            break
        if table.is_unique(first[:width]):
            return tuple(first[:width])
    return tuple(own[:1])


def propose_references(
    names: Iterable[str], tables: Mapping[str, Cells], keys: Mapping[str, Key]
) -> dict[str, list[Reference]]:
    """More foreign keys than some tables declare. If any table declares one, names must agree."""
    needs_names = any(table.stored.references for table in tables.values())
    anchors = {name: _anchors(name, tables, keys) for name in tables if tables[name].size}
    proposed = {}
    for name in names:
        taken = {column for each in tables[name].stored.references for column in each.columns}
        found = [
            each
            for target, own in anchors.items()
            for anchor in own[:1]
            for each in _candidates(name, target, anchor, tables, keys)
            if each.anchor not in taken and (each.merit.naming or not needs_names)
        ]
        proposed[name] = _best(found, list(tables[name].columns))
    return proposed


def _best(found: list[_Found], order: list[str]) -> list[Reference]:
    """For each column at most one, in the `order` of the columns."""
    chosen: list[_Found] = []
    for each in sorted(found, key=lambda each: each.merit, reverse=True):
        columns = set(each.reference.columns)
        is_part = len(columns) > 1 and any(columns <= set(c.reference.columns) for c in chosen)
        rivals = [f for f in found if f.anchor == each.anchor and f.merit[:3] == each.merit[:3]]
        is_unclear = not each.merit.naming and len({f.reference.table for f in rivals}) > 1
        if not (is_part or is_unclear or any(c.anchor == each.anchor for c in chosen)):
            chosen.append(each)
    return [each.reference for each in sorted(chosen, key=lambda each: order.index(each.anchor))]


def _anchors(name: str, tables: Mapping[str, Cells], keys: Mapping[str, Key]) -> list[str]:
    """The columns of a key that are the table's own. Without one, it only describes others."""

    def is_borrowed(column: str) -> bool:
        if words.names_table(column, name):
            return False
        return any(
            words.names_table(column, other) and any(column_meets(column, other, c) for c in key)
            for other, key in keys.items()
            if other != name
        )

    def column_meets(column: str, other: str, key: str) -> bool:
        return not tables[name][column].distinct.isdisjoint(tables[other][key].distinct)

    return [column for column in keys[name] if not is_borrowed(column)]


def _candidates(
    name: str, target: str, anchor: str, tables: Mapping[str, Cells], keys: Mapping[str, Key]
) -> Iterator[_Found]:
    table, other, key = tables[name], tables[target], keys[target]
    at = key.index(anchor)

    def naming(column: str, part: str) -> int:
        """2 if it names the table, 1 if it has the key's name, and else 0."""
        if part == key[at] and words.names_table(column, target):
            return 2
        is_parent = name == target and words.is_parent(column)
        return int(is_parent or words.is_same(column, part))

    def fits(column: str, part: str) -> bool:
        own, whole = table[column], other[part].distinct
        if part == key[at] and column in keys[name]:  # Its own key must say that it is another's.
            is_shared = len(keys[name]) > 1 and naming(column, part) and name != target
            if (name == target and column == part) or not (
                naming(column, part) == 2 or is_shared or _is_telling(column, table, keys[name])
            ):
                return False
        if not own.distinct or own.distinct.isdisjoint(whole):
            return False
        if naming(column, part):
            return True
        if len(own.distinct & whole) < _NAMED * len(own.distinct):
            return False
        if own.value_type:
            return len(key) == 1 and _are_telling_numbers(column, own.distinct, whole)
        return part != key[at] or sum(map(len, own.distinct & whole)) >= _TELLING

    choices = [[column for column in table.columns if fits(column, part)] for part in key]
    for columns in islice(product(*choices), _TRIES):
        if len(set(columns)) < len(columns) or not (own := table.counts(columns)):
            continue
        hits = [count for row, count in own.items() if row in other.counts(key)]
        share, named = (
            max(len(hits) / len(own), sum(hits) / own.total()),
            naming(columns[at], key[at]),
        )
        if share >= (_NAMED if named else _UNNAMED):
            merit = _Merit(len(key), named, share, -len(set(columns) & set(keys[name])))
            yield _Found(Reference(columns, target, key), columns[at], merit)


def _is_telling(column: str, table: Cells, key: Key) -> bool:
    """Whether a part of a key, such as `follower`, may be foreign though its name does not say."""
    return len(key) > 1 and not words.is_name(column) and table[column].repeats


def _are_telling_numbers(column: str, own: set[str], key: set[str]) -> bool:
    """Any small numbers lie within 1 to n. These are ids, and the key's are far apart."""
    if not (words.is_key(column) and len(own) >= 5 and all(map(str.isdecimal, key))):
        return False
    return max(map(int, key)) > 10 * len(key)
