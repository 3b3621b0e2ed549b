"""The names of a graph's entities and relations."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reasoner.errors import InputError
from reasoner.runtime.suggestions import did_you_mean

Triple = tuple[str, str, str]  # head, relation, tail


@dataclass(frozen=True)
class Vocabulary:
    """Names by id."""

    entities: tuple[str, ...]
    relations: tuple[str, ...]

    @cached_property
    def entity_ids(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.entities)}

    @cached_property
    def relation_ids(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.relations)}

    def entity(self, name: str) -> int:
        return _look_up(name, self.entity_ids, "entity")

    def relation(self, name: str) -> int:
        return _look_up(name, self.relation_ids, "relation")

    def encode(self, triples: Iterable[Triple]) -> np.ndarray:
        """[N, 3] ids, sorted by relation, head and tail."""
        entity, relation = self.entity_ids, self.relation_ids
        ids = [(entity[h], relation[r], entity[t]) for h, r, t in triples]
        facts = np.array(ids, np.int32).reshape(-1, 3)
        return facts[np.lexsort((facts[:, 2], facts[:, 0], facts[:, 1]))]

    def decode(self, facts: np.ndarray) -> list[Triple]:
        return [
            (self.entities[h], self.relations[r], self.entities[t]) for h, r, t in facts.tolist()
        ]


def _look_up(name: str, ids: dict[str, int], kind: str) -> int:
    name = str(name)  # A graph may have been made from whole numbers.
    if name not in ids:
        raise InputError(f"the graph has no {kind} {name!r}{did_you_mean(name, ids)}")
    return ids[name]
