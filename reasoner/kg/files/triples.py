"""Reads files of facts."""

import logging
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from reasoner.errors import InputError
from reasoner.kg.data.vocabulary import Triple
from reasoner.kg.files.rdf import is_rdf, read_rdf
from reasoner.kg.files.tables import Row, read_rows

_ROLES = {
    "head": ("head", "subject", "source"),
    "relation": ("relation", "predicate"),
    "tail": ("tail", "object", "target"),
}
_TITLE_ROWS = 10  # that may stand above a header

_log = logging.getLogger(__name__)


class _Layout(NamedTuple):
    places: list[int]  # of the head, the relation and the tail
    width: int
    header: Row | None = None


def read_triples(path: Path, columns: Sequence[str] | None = None) -> list[Triple]:
    """Reads head, relation and tail from a table, or from N-Triples or Turtle.

    Args:
        columns: Either the header's names for the head, the relation and the tail; or what each
            column holds, such as `head`, `_`, `tail`, `relation`. By default a header with usual
            names decides, and without one the order is head, relation, tail.
    """
    if is_rdf(path):
        if columns:
            _log.warning("warning: %s: --columns has no effect on RDF", path)
        return read_rdf(path)
    return [triple for _, triple in numbered_triples(path, columns)]


def warn_of_a_header(path: Path, triples: list[Triple]) -> None:
    """If no later fact has any name of the first."""
    later = chain.from_iterable(islice(triples, 1, None))
    if len(triples) > _TITLE_ROWS and not is_rdf(path) and set(triples[0]).isdisjoint(later):
        _log.warning(
            "warning: %s: %s is read as a fact; if it is a header, give its names as --columns",
            *(path, ", ".join(triples[0])),
        )


def numbered_triples(
    path: Path, columns: Sequence[str] | None = None
) -> Iterator[tuple[int, Triple]]:
    """The rows of a table below its header, each after its line number."""
    rows = read_rows(path, 3)
    top = list(islice(rows, _TITLE_ROWS + 1))
    layout = _layout(path, top, [name.strip().lower() for name in columns or ()])
    start, header = layout.header or (0, None)
    for number, cells in chain(top, rows):
        if number > start and cells != header:
            yield number, _triple(path, number, cells, layout)
        elif number < start and len(cells) >= 3:
            _log.warning("warning: %s:%d: is above the header, and is not read", path, number)


def _layout(path: Path, top: list[Row], columns: list[str]) -> _Layout:
    by_position = _places(columns)
    if columns and None in by_position and len(set(columns)) != 3:
        raise InputError(
            "--columns needs the header's three names for head, relation and tail, or those words"
            " in the file's order, with _ for any other column"
        )
    for number, cells in top:
        names = [cell.lower() for cell in cells]
        places = _places(names)
        if columns and None in by_position:
            places = [names.index(name) if name in names else None for name in columns]
        elif (
            places.count(None) == 1
            and len(cells) >= 3
            and (number == top[0][0] or len(top[0][1]) < 3)
            and not _recurs(cells, places, top)
        ):
            if len(cells) > 3 and not columns:
                raise InputError(
                    f"{path}:{number}: the header does not say which column is the"
                    f" {list(_ROLES)[places.index(None)]}; give --columns"
                )
            places[places.index(None)] = min({0, 1, 2} - {*places})
            places = by_position if columns else places
            _log.warning(
                "warning: %s:%d: %s is read as a header, with the relation in column %d",
                *(path, number, ", ".join(cells), (places[1] or 0) + 1),
            )
        if None not in places:
            return _Layout([p for p in places if p is not None], len(cells), (number, cells))
    if columns and None in by_position:
        raise InputError(f"{path}:1: there is no header with the columns {', '.join(columns)}")
    return _Layout([p for p in by_position if p is not None] or [0, 1, 2], len(columns) or 3)


def _places(names: list[str]) -> list[int | None]:
    """Where a usual name for each role stands."""
    return [next((names.index(w) for w in words if w in names), None) for words in _ROLES.values()]


def _recurs(cells: list[str], places: list[int | None], rows: list[Row]) -> bool:
    """Whether another row has one of the usual names in the same column, as facts would."""
    named = {(place, cells[place]) for place in places if place is not None}
    return any(other != cells and not named.isdisjoint(enumerate(other)) for _, other in rows)


def _triple(path: Path, number: int, cells: list[str], layout: _Layout) -> Triple:
    if not max(layout.places) < len(cells) <= layout.width:
        hint = (
            "; for a table with more columns, give --columns"
            if len(cells) > layout.width
            else "; a cell is missing or empty"
        )
        raise InputError(
            f"{path}:{number}: expected head, relation and tail in {layout.width} cells, found"
            f" {len(cells)}: {str(cells)[1:-1]:.100}{hint}"
        )
    head, relation, tail = triple = (
        cells[layout.places[0]],
        cells[layout.places[1]],
        cells[layout.places[2]],
    )
    if not (head and relation and tail):
        raise InputError(f"{path}:{number}: the {list(_ROLES)[triple.index('')]} is empty")
    if "\n" in head + relation + tail:
        raise InputError(f"{path}:{number}: a name runs over several lines; is a quote left open?")
    return triple
