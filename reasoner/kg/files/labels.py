"""Readable names for a graph's ids, from a table or from RDF."""

import logging
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path

from reasoner.errors import InputError
from reasoner.kg.data.dataset import Dataset
from reasoner.kg.files.formats import EXTENSIONS, RDF
from reasoner.kg.files.rdf import read_rdf_labels
from reasoner.logic.labels import key_of
from reasoner.tables import Table, cell_text, extension, layouts, read_table
from reasoner.tables.layouts import id_space, places, plain
from reasoner.tables.table import listed

# How the name of a file, or the title of its ids, says what they stand for.
_KINDS = {
    "entity": re.compile(r"(?<![a-z])(?:entit|ent(?![a-z])|node)"),
    "relation": re.compile(r"(?<![a-z])(?:relation|rels?(?![a-z])|predicate|propert)"),
}
_PREFIXES = {"entities": "entity", "relations": "relation"}  # as in `--labels=relations:FILE`
_NAME_FIRST = re.compile(r"(?:2|_to_)ids?$")  # as in OpenKE's entity2id.txt
_NAME = re.compile(r"(?i:[_ ](?:name|label|title))$|[a-z](?:Name|Label|Title)$")  # `gene_name`
_ID = re.compile(r"(?i:[_ ]id)$|[a-z]I[dD]$")

_log = logging.getLogger(__name__)


def with_labels(
    dataset: Dataset, labels: Mapping[str, str] | Iterable[str | Path], source: str | None = None
) -> Dataset:
    """With more labels over its own: by id, or from files. `source` is the graph's own file."""
    names = dataset.vocabulary
    if not isinstance(labels, Mapping):
        labels = label_table(
            labels, names.entity_ids, names.relation_ids | names.values.ids, source
        )
    return dataset.labelled({**names.display_names, **labels}) if labels else dataset


def label_table(
    paths: Iterable[str | Path],
    entities: Collection[str],
    relations: Collection[str],
    source: str | None = None,
) -> dict[str, str]:
    """The labels of some files, the last over the first.

    Only the `source` of the graph itself can label its blank nodes.
    """

    def is_id(name: str) -> bool:
        return name in entities or name in relations

    table: dict[str, str] = {}
    for given in map(str, [paths] if isinstance(paths, str | Path) else paths):
        prefix, _, rest = given.partition(":")
        kind = _PREFIXES.get(prefix) if rest else None
        path = Path(rest if kind else given).expanduser()
        is_main = source is not None and path.resolve() == Path(source).expanduser().resolve()
        found, said = read_labels(path, is_id, is_main)
        if not (known := list(filter(is_id, found))):
            example = next(iter(entities), "")
            raise InputError(
                f"{path}: has no label for any of the graph's ids, such as {example!r}"
            )
        labels = {name: found[name] for name in known if found[name]}
        table |= _scoped(labels, kind, said, entities, relations, path)
    return table


def _scoped(
    labels: dict[str, str],
    given: str | None,
    said: str | None,
    entities: Collection[str],
    relations: Collection[str],
    path: Path,
) -> dict[str, str]:
    """Keeps an entity's label from the relation of the same number, and the other way round.

    `given` is the kind that the flag names, and `said` the one that the file does.
    """
    both = {name for name in labels if name in entities and name in relations}
    # A name that is both stands for one thing, as in RDF. A number does so only by chance.
    apart = both if given else set(filter(str.isdecimal, both))
    if not (given or apart):
        return labels
    kinds = {"entity" if name in entities else "relation" for name in labels.keys() - both}
    if not (kind := given or said or (kinds.pop() if len(kinds) == 1 else None)):
        raise InputError(
            f"{path}: {min(apart)} is the id of an entity and of a relation; give"
            f" --labels=entities:{path} or --labels=relations:{path}"
        )
    own = entities if kind == "entity" else relations
    return {key_of(kind, n) if n in apart else n: label for n, label in labels.items() if n in own}


def read_labels(
    path: Path, is_id: Callable[[str], bool], is_main: bool = False
) -> tuple[dict[str, str], str | None]:
    """Names by id; and `entity` or `relation`, if the file says which it has.

    An id that has a type or an id space is also there as `Film:1`. `is_id` knows the graph's.
    """
    if (syntax := EXTENSIONS.get(extension(path), "")) in RDF:
        return read_rdf_labels(path, syntax, is_main), None
    try:
        table = read_table(path, width=2, is_lookup=True)
    except InputError as error:
        if not re.search(r"give --\w", str(error)):
            raise
        hint = "--labels takes no such flag, so save the labels alone in a .tsv file"
        raise InputError(f"{error}. But {hint}") from None
    if len(table.columns) < 2 or not len(table):
        return {}, None
    first = table.row(0)
    if not (table.header or any(map(is_id, first[:1]))) and (_ids(first) or _names(first)):
        table = replace(table.below(1), header=tuple(first))
    titles = [*(table.header or ()), *[""] * len(table.columns)]
    candidates = _id_columns(table)
    id_at = next((at for at in candidates if any(map(is_id, _keys(table, at)))), candidates[0])
    name_at = _name_column(table, id_at)
    columns = f"ids: column {id_at + 1}; labels: column {name_at + 1}"
    _log.info("%s: %s; %s", path, table.describe(), columns)
    names = list(map(_text, table.columns[name_at]))
    labels = {key: name for key, name in zip(_keys(table, id_at), cycle(names)) if name}
    said = f"{table.name.lower()} {plain(titles[id_at])}"
    kinds = [kind for kind, pattern in _KINDS.items() if pattern.search(said)]
    return labels, kinds[0] if len(kinds) == 1 else None


def _id_columns(table: Table) -> list[int]:
    """The places that may have the ids, the likeliest first."""
    if not table.header:
        return [1, 0] if _NAME_FIRST.search(table.name.lower()) else [0]
    return [*_ids(table.header), table.index % len(table.columns), 0]


def _name_column(table: Table, id_at: int) -> int:
    if not (titles := table.header):
        return 1 - id_at
    rest = [at for at in range(table.index, len(titles)) if at != id_at]
    if named := [at for at in _names(titles) if at != id_at]:
        return named[0]
    if len(rest) == 1 and rest != places(titles, (*layouts.NODE_TYPES, ":label", "category")):
        return rest[0]
    raise InputError(
        f"{table.source}: its header does not say which column has the labels ({listed(titles)});"
        " give that column the title name"
    )


def _ids(titles: Sequence[str]) -> list[int]:
    return places(titles, layouts.IDS) + [at for at, t in enumerate(titles) if _ID.search(t)]


def _names(titles: Sequence[str]) -> list[int]:
    return places(titles, layouts.NAMES) + [at for at, t in enumerate(titles) if _NAME.search(t)]


def _keys(table: Table, place: int) -> Iterator[str]:
    """Each row's id, and then each row's id with its type or its id space, if it has one."""
    titles, ids = table.header or (), list(map(_text, table.columns[place]))
    yield from ids
    if space := id_space("".join(titles[place : place + 1])):
        yield from (f"{space}:{each}" for each in ids)
    for at in places(titles, layouts.NODE_TYPES)[:1]:
        yield from (f"{_text(t)}:{each}" for t, each in zip(table.columns[at], ids, strict=True))


def _text(cell: object) -> str:
    """Of several names, the first."""
    return cell_text(next(iter(cell), None) if isinstance(cell, tuple) else cell)
