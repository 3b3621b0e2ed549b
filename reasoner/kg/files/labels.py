"""Readable names for a graph's ids, from a table or from RDF."""

import logging
import re
from pathlib import Path

from reasoner.errors import InputError
from reasoner.kg.files.formats import EXTENSIONS, RDF
from reasoner.kg.files.rdf import read_rdf_labels
from reasoner.tables import Table, cell_text, extension, layouts, read_table
from reasoner.tables.layouts import id_space, places, plain
from reasoner.tables.table import listed

# How the name of a file, or the title of its ids, says what they stand for.
_KINDS = {
    "entity": re.compile(r"(?<![a-z])(?:entit|ent(?![a-z])|node)"),
    "relation": re.compile(r"(?<![a-z])(?:relation|rels?(?![a-z])|predicate|propert)"),
}
_NAME_FIRST = re.compile(r"(?:2|_to_)ids?$")  # as in OpenKE's entity2id.txt

_log = logging.getLogger(__name__)


def read_labels(path: Path, is_main: bool) -> tuple[dict[str, str], str | None]:
    """Names by id; and `entity` or `relation`, if the file says which it has.

    An id that has a type or an id space is also there as `Film:1`.
    """
    if (syntax := EXTENSIONS.get(extension(path), "")) in RDF:
        return read_rdf_labels(path, syntax, is_main), None
    table = read_table(path, width=2, is_lookup=True)
    if len(table.columns) < 2:
        return {}, None
    titles, (id_at, name_at) = table.header or [""] * 2, _columns(table)
    _log.info(
        "%s: %s; ids: column %d; labels: column %d", path, table.describe(), id_at + 1, name_at + 1
    )
    ids, names = (list(map(_text, table.columns[at])) for at in (id_at, name_at))
    labels = dict(zip(ids, names, strict=True))
    if space := id_space(titles[id_at]):
        labels |= {f"{space}:{each}": name for each, name in labels.items()}
    for at in places(titles, layouts.NODE_TYPES)[:1]:
        typed = zip(map(_text, table.columns[at]), ids, names, strict=True)
        labels |= {f"{kind}:{each}": name for kind, each, name in typed}
    said = f"{table.name.lower()} {plain(titles[id_at])}"
    kinds = [kind for kind, pattern in _KINDS.items() if pattern.search(said)]
    return labels, kinds[0] if len(kinds) == 1 else None


def _columns(table: Table) -> tuple[int, int]:
    """Of the ids and of the names. Without a header, they are the first two."""
    titles = table.header or ()
    ids, names = places(titles, layouts.IDS), places(titles, layouts.NAMES)
    rest = [at for at in range(len(titles)) if at not in ids[:1] + names[:1]]
    rest = rest[table.index :] if len(titles) - table.index > 1 else rest
    if names and (ids or rest):
        return (ids or rest)[0], names[0]
    if ids and len(rest) == 1:
        return ids[0], rest[0]
    if len(rest) > 2 or ids:
        raise InputError(
            f"{table.source}: its header does not say which column has the labels"
            f" ({listed(titles)}); give that column the title name, and the ids' the title id"
        )
    first, second = rest or (0, 1)
    return (second, first) if _NAME_FIRST.search(table.name.lower()) else (first, second)


def _text(cell: object) -> str:
    """Of several names, the first."""
    return cell_text(next(iter(cell), None) if isinstance(cell, tuple) else cell)
