"""The names of a graph's entities and relations, with their labels and the entities' values."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import Any, cast

import numpy as np

from reasoner.errors import InputError
from reasoner.kg.data.space import BITS, entity_of, packed
from reasoner.kg.data.values import Values
from reasoner.logic.labels import Labels

Triple = tuple[str, str, str]  # head, relation, tail


@dataclass(frozen=True)
class _Numerals(Sequence[str]):
    numbers: range

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, index: Any) -> Any:
        found = self.numbers[index]
        return _Numerals(found) if isinstance(found, range) else str(found)


@dataclass(frozen=True)
class Vocabulary:
    """Names by id."""

    entities: Sequence[str]
    relations: tuple[str, ...]
    display_names: Mapping[str, str] = field(default_factory=dict, compare=False)  # by name
    values: Values = field(default_factory=Values)

    @cached_property
    def entity_ids(self) -> dict[str, int]:
        return dict(zip(self.entities, count()))

    @cached_property
    def relation_ids(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.relations)}

    @cached_property
    def labels(self) -> Labels:
        """Its relations include those that hold values."""
        return Labels(self.display_names, self.entity_ids, self.relation_ids | self.values.ids)

    def anonymous(self) -> "Vocabulary":
        """With a numeral for each entity's name, so that a worker need not hold millions."""
        return Vocabulary(_Numerals(range(len(self.entities))), self.relations, values=self.values)

    def entity(self, name: str, place: str = "") -> int:
        """Of a name or its label. A graph may have been made from whole numbers."""
        return self.entity_ids[self.labels.entities.id(str(name), place)]

    def relation(self, name: str, place: str = "") -> int:
        if (name := self.labels.relations.id(str(name), place)) in self.values.ids:
            raise InputError(f"{place}: " * bool(place) + f"{name} holds values, and has no rules")
        return self.relation_ids[name]

    def relations_of(self, names: Iterable[str] | None) -> set[int] | None:
        """None stands for all."""
        return None if names is None else set(map(self.relation, names))

    def value_fact(self, row: int) -> Triple:
        """As results show it: in the place of the tail's name there may be a number."""
        own = self.values
        entity, attribute = self.entities[own.owners[row]], own.attributes[own.kinds[row]]
        return entity, attribute.name, cast(str, own.shown(row))

    def value_facts(self) -> list[Triple]:
        """With the values as they are spelled."""
        own = self.values
        rows = zip(own.owners.tolist(), own.kinds.tolist(), own.spellings, strict=True)
        return [(self.entities[e], own.attributes[kind].name, text) for e, kind, text in rows]

    def encode(self, triples: Iterable[Triple]) -> np.ndarray:
        """[N, 3] ids, sorted by relation, head and tail."""
        entity, relation = self.entity_ids, self.relation_ids
        ids = [(entity[h], relation[r], entity[t]) for h, r, t in triples]
        return in_order(*np.array(ids, np.int32).reshape(-1, 3).T)

    def decode(self, facts: np.ndarray) -> list[Triple]:
        return [
            (self.entities[h], self.relations[r], self.entities[t]) for h, r, t in facts.tolist()
        ]


def in_order(heads: np.ndarray, relations: np.ndarray, tails: np.ndarray) -> np.ndarray:
    """[N, 3] those facts, sorted by relation, head and tail."""
    keys = packed(packed(relations, heads), tails)
    keys.sort()
    return np.stack([entity_of(keys >> BITS), entity_of(keys >> 2 * BITS), entity_of(keys)], axis=1)
