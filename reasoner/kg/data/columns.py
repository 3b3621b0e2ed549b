"""Which column of a table holds the head, the relation and the tail."""

import logging
import re
from collections.abc import Sequence
from typing import NamedTuple

from reasoner.errors import InputError
from reasoner.runtime.tables import Row

ROLES = ("head", "relation", "tail")
TITLE_ROWS = 10  # that may stand above a header

# The earlier name wins.
_HEADS = "head subject subj node1 entity1".split()
_TAILS = "tail object obj node2 entity2".split()
_RELATIONS = "relation predicate relationship pred rel".split()
# These may mean something else, so they count only in pairs, and without any of the above.
_PAIRS = [
    pair.split("/")
    for pair in "source/target source/destination src/dst from/to start/end sub/obj e1/e2".split()
]
_LESSER_RELATIONS = "property edge_type etype edge metaedge interaction type label kind".split()
_LETTERS = ("spo", "hrt")  # count only if all three are there
_GEPHI_TYPES = {"directed", "undirected", "mixed"}
_NO_RELATION = {"id", "weight", "score", "value", "time", "timestamp", "date", "year"}
_DECORATION = re.compile(r"^(?:\w*:(?=start|end|type)|[\W_]+)|(?<=\w)_?(?:id|name)?(?:\(.*\))?$")
_SUFFIX = re.compile(r"(?<=head|tail|ject)_(?:entity|node|[ui]ri)$|(?<=ion|rel|hip)_?type$")
_VALUE = re.compile(
    r"[-+]?(?:\d[\d,]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?%?"
    r"|[-+]?\d{1,4}([-/.])\d\d?(?:\1\d{1,4})?(?:[T ]\d\d?:[\d:.]+(?:Z|[-+][\d:]+)?)?"
)
_COMMENT = re.compile(r"[#%]+(?:\s|$)")

_log = logging.getLogger(__name__)


class Layout(NamedTuple):
    head: int
    relation: int | None  # None for a list of edges, which are all of one relation
    tail: int
    width: int
    header: Row | None = None
    start: int = 0  # the last line that holds no fact


def is_value(name: str) -> bool:
    """A number or a date."""
    return _VALUE.fullmatch(name) is not None


def find_layout(source: str, top: list[Row], columns: Sequence[str], titled: bool) -> Layout:
    """From the first rows. If `titled`, the very first is known to be a header.

    `columns` has the header's names for the head, the relation and the tail; or what each column
    holds, with `_` for one to ignore. Without a relation, the table is a list of edges.
    """
    columns = [name.strip().lower() for name in columns]
    if not columns:
        return _guess(source, top, titled)
    head, relation, tail = _places(list(map(_plain, columns)))
    is_order = None not in (head, tail) and columns.count("_") + (relation is not None) + 2 >= len(
        columns
    )
    is_order |= None not in (head, relation, tail)
    if not is_order and (len(set(columns)) != len(columns) or len(columns) not in (2, 3)):
        raise InputError(
            "--columns needs the header's three names for head, relation and tail, or those words"
            " in the file's order, with _ for any other column"
        )
    header = None
    for row in top[: 1 if titled else None]:
        names, usual = [cell.lower() for cell in row[1]], _usual(row, top)
        if len(columns) in (2, 3) and set(columns) <= set(names):
            named = list(map(names.index, columns))
            if is_order and relation != 1 and len(names) > len(columns):  # They cannot be an order.
                named = [named[place] for place in (head, relation, tail) if place is not None]
            if (
                not is_order
                or len(names) > len(columns)
                or (relation == 1 and names != columns)
                or (named == [place for place in usual if place is not None])
            ):
                middle = named[1] if len(named) == 3 else None
                return Layout(named[0], middle, named[-1], len(names), row, row[0])
        if header is None and (titled or _is_header(row, usual, top)):
            header = row
    if not is_order or head is None or tail is None:
        raise InputError(f"{source}:1: there is no header with the columns {', '.join(columns)}")
    width = max(len(columns), len(header[1]) if header else 0)
    return Layout(head, relation, tail, width, header, header[0] if header else _comments(top))


def _guess(source: str, top: list[Row], titled: bool) -> Layout:
    for row in top[: 1 if titled else None]:
        if _is_header(row, places := _usual(row, top), top) or (titled and len(row[1]) > 3):
            return _completed(source, row, places, [cells for at, cells in top if at > row[0]])
    start = top[0][0] if titled else _comments(top)
    widths = {len(cells) for number, cells in top if number > start or titled}
    header = top[0] if titled else None
    return (
        Layout(0, None, 1, 2, header, start) if widths == {2} else Layout(0, 1, 2, 3, header, start)
    )


def _completed(source: str, header: Row, places: list[int | None], rows: list[list[str]]) -> Layout:
    """Finds the column that a header has no usual name for."""
    number, cells = header
    left = [place for place in range(len(cells)) if place not in places]
    if places[1] is None:
        left = [place for place in left if _could_be_relations(cells[place], place, rows)]
    if None in places and (left or None in places[::2]):
        if len(cells) != 3 or places.count(None) > 1:
            raise InputError(
                f"{source}:{number}: the header does not say which column is the"
                f" {ROLES[places.index(None)]}; give --columns"
            )
        places[places.index(None)] = left[0]
        _log.warning(
            "warning: %s:%d: %s is read as a header, with the relation in column %d",
            *(source, number, ", ".join(cells), (places[1] or 0) + 1),
        )
    return Layout(places[0] or 0, places[1], places[2] or 0, len(cells), header, number)


def _could_be_relations(title: str, place: int, rows: list[list[str]]) -> bool:
    cells = {row[place].lower() for row in rows if place < len(row)} - {""}
    title = _plain(title)
    is_named = title in (*_RELATIONS, *_LESSER_RELATIONS)
    if title in _NO_RELATION or (rows and cells <= _GEPHI_TYPES):
        return False
    return is_named or not all(map(is_value, cells))


def _usual(row: Row, top: list[Row]) -> list[int | None]:
    """Where a header has a usual name for each role."""
    below = [cells for number, cells in top if number > row[0]]
    names = list(map(_plain, row[1]))
    titles = [cell.lower() for cell in row[1]]
    for place, name in enumerate(names):
        if (name in _LESSER_RELATIONS and not _could_be_relations(name, place, below)) or (
            titles[place] != name and name in titles
        ):
            names[place] = ""
    # A number for each row, or one word for all, yields to another column that may be the relation.
    rivals = [at for at, name in enumerate(names) if name in (*_RELATIONS, *_LESSER_RELATIONS)]
    values = {at: {cells[at] for cells in below if at < len(cells)} for at in rivals}
    ids = [at for at in rivals if titles[at].endswith("id") and len(values[at]) == len(below)]
    alike = [at for at in rivals if names[at] in _LESSER_RELATIONS and len(values[at]) == 1]
    for place in (ids + alike) * bool(set(rivals).difference(ids, alike)) or ids * bool(alike):
        names[place] = ""
    return _places(names)


def _places(names: list[str]) -> list[int | None]:
    def first(words: Sequence[str]) -> int | None:
        return next((names.index(word) for word in words if word in names), None)

    for letters in _LETTERS:
        if set(letters) <= set(names):
            return list(map(names.index, letters))
    head, tail = first(_HEADS), first(_TAILS)
    pairs = (list(map(names.index, pair)) for pair in _PAIRS if set(pair) <= set(names))
    if head is None and (pair := next((p for p in pairs if tail in (None, p[1])), None)):
        head, tail = pair
    # After the tail, `source` says where a fact comes from.
    if head is None and "source" in names[: None if len(names) == 3 else tail]:
        head = names.index("source")
    if tail is None:
        tail = first(["target"])
    lesser = _LESSER_RELATIONS if None not in (head, tail) else []
    return [head, first([*_RELATIONS, *lesser]), tail]


def _plain(title: str) -> str:
    """`name:START_ID(Person)` is `start`, and `Relation Type` is `relation`."""
    words = _DECORATION.sub("", title.lower().replace(" ", "_"))
    return _SUFFIX.sub("", words)


def _is_header(row: Row, places: list[int | None], top: list[Row]) -> bool:
    """Two usual names are enough at the top, unless other rows have them too, as facts would."""
    if None not in places:
        return True
    number, cells = row
    above = (c for at, c in top if at < number and not _COMMENT.match(c[0]))
    if places.count(None) > 1 or any(len(other) >= len(cells) for other in above):
        return False
    named = {(place, cells[place]) for place in places if place is not None}
    return not any(other != cells and not named.isdisjoint(enumerate(other)) for _, other in top)


def _comments(top: list[Row]) -> int:
    """The last line of those at the top."""
    last = 0
    for number, cells in top:
        if not _COMMENT.match(cells[0]):
            break
        last = number
    return last
