"""From splits of named facts to distinct facts, and to ids for their names."""

import logging
from collections.abc import Sequence

import numpy as np

from reasoner.errors import LimitError
from reasoner.kg.data.space import BITS, Space, entity_of, found_in, is_first, packed
from reasoner.kg.data.triples import Triples

MAX_RELATIONS, MAX_ENTITIES = 10_000, 2**BITS - 1

_log = logging.getLogger(__name__)


def check_sizes(entities: int, relations: int) -> None:
    if relations > MAX_RELATIONS:
        raise LimitError(
            f"there are {relations:,} relations, and the limit is {MAX_RELATIONS:,}; is the"
            " relation in the second column?"
        )
    if entities > MAX_ENTITIES:
        raise LimitError(f"there are {entities:,} entities, and the limit is {MAX_ENTITIES:,}")


def apart(splits: Sequence[Triples]) -> list[Triples]:
    """Each fact once, in the last of the splits that have it. They have the same names."""
    names = splits[0].names
    entities, relations = (
        Space.of(np.concatenate([split.distinct(at) for split in splits]), len(names), is_busy=True)
        for at in (slice(0, 3, 2), 1)
    )
    check_sizes(entities.size, relations.size)

    def as_keys(split: Triples) -> np.ndarray:
        heads, tails = entities.places(split.codes[::2])
        keys = packed(packed(relations.places(split.codes[1]), heads), tails)
        keys.sort()
        return keys[is_first(keys)]

    def as_facts(keys: np.ndarray) -> Triples:
        heads, tails = (entities.ids[entity_of(each)] for each in (keys >> BITS, keys))
        return Triples(names, np.stack([heads, relations.ids[keys >> 2 * BITS], tails]))

    every = list(map(as_keys, splits))
    for index, name in enumerate(["training", "validation"][: len(every) - 1]):
        places = np.unique(found_in(own := every[index], np.concatenate(every[index + 1 :])))
        if len(places := places[places < len(own)]):
            _log.warning(
                "%d %s facts are also in a later split and are not learned from, such as %s",
                *(len(places), name, ", ".join(min(as_facts(own[places])))),
            )
            every[index] = np.delete(own, places)
    return list(map(as_facts, every))


def numbered(
    splits: Sequence[Triples], columns: int | slice, first: Sequence[str]
) -> tuple[dict[str, int], np.ndarray]:
    """Ids for the `first` names, and then for each split's in their order; by name and by code."""
    ids, by_code = (
        {name: n for n, name in enumerate(first)},
        np.zeros(len(splits[0].names), np.int32),
    )
    for split in splits:
        codes = sorted(split.distinct(columns).tolist(), key=split.names.__getitem__)
        by_code[codes] = [ids.setdefault(split.names[code], len(ids)) for code in codes]
    return ids, by_code
