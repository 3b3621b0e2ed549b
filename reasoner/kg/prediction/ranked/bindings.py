"""Tables of partial answers."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from reasoner.kg.data.space import members


class Bindings(NamedTuple):
    """N rows. Those that the known facts give come first, and then the likeliest, once `sorted`."""

    entities: dict[int, np.ndarray]  # [N] by node
    probabilities: np.ndarray  # [N] the product over the links so far
    known: np.ndarray  # [N]

    @staticmethod
    def of(node: int, entities: np.ndarray) -> "Bindings":
        return Bindings({node: entities}, np.ones(len(entities)), np.ones(len(entities), bool))

    @staticmethod
    def stacked(parts: Sequence["Bindings"]) -> "Bindings":
        entities = {n: np.concatenate([p.entities[n] for p in parts]) for n in parts[0].entities}
        return Bindings(entities, *(np.concatenate([p[at] for p in parts]) for at in (1, 2)))

    @property
    def size(self) -> int:
        return len(self.known)

    def at(self, rows: np.ndarray | slice) -> "Bindings":
        entities = {node: column[rows] for node, column in self.entities.items()}
        return Bindings(entities, self.probabilities[rows], self.known[rows])

    def with_node(self, node: int, entities: np.ndarray) -> "Bindings":
        return self._replace(entities=self.entities | {node: entities})

    def times(self, factors: np.ndarray, known: np.ndarray | bool) -> "Bindings":
        return Bindings(self.entities, self.probabilities * factors, self.known & known)

    def sorted(self) -> "Bindings":
        return self.at(np.lexsort((-self.probabilities, ~self.known)))

    def groups(self, nodes: Collection[int]) -> np.ndarray:
        """[N] numbers that are equal where the rows agree on `nodes`."""
        keys = np.zeros(self.size, np.int64)
        for column in (self.entities[node] for node in nodes if node in self.entities):
            keys = np.unique(keys << 32 | column, return_inverse=True)[1] if keys.any() else column
            keys = keys.astype(np.int64)
        return keys

    def best(self, nodes: Collection[int], *, apart: bool) -> "Bindings":
        """Sorted, with the first row for each value of `nodes`.

        If `apart`, a known row displaces no predicted one, which a negation may leave likelier.
        """
        rows = self.at(self.probabilities > 0).sorted()
        keys = 2 * rows.groups(nodes) + (rows.known & apart)
        return rows.at(np.sort(np.unique(keys, return_index=True)[1]))

    def joined(self, other: "Bindings", node: int | None, limit: int) -> tuple["Bindings", bool]:
        """Each pair of rows that agree on `node`, if any; and whether `limit` left some out.

        Then the known pairs have a limit of their own, and each row gets only its best partners.
        """
        own, theirs = (each.groups([] if node is None else [node]) for each in (self, other))
        order = np.argsort(keys := 2 * theirs + ~other.known, kind="stable")
        starts, known, stops = (keys[order].searchsorted(2 * own + step) for step in range(3))
        parts = [ranges(starts, stops, limit)]
        if is_cut := int((stops - starts).sum()) > limit:
            middle = np.where(self.known, known, starts)
            ends = np.minimum(stops, middle + max(1, limit // self.size))
            parts = [ranges(starts, middle, limit), ranges(middle, ends, limit)]
        rows, places = map(np.concatenate, zip(*parts, strict=True))
        left, right = self.at(rows), other.at(order[places])
        both = left._replace(entities=left.entities | right.entities)
        return both.times(right.probabilities, right.known), is_cut


def ranges(starts: np.ndarray, stops: np.ndarray, limit: int) -> tuple[np.ndarray, np.ndarray]:
    """For each of the first `limit` members of some ranges: which range it is in, and itself."""
    ends = (stops - starts).cumsum().clip(max=limit)
    return members(starts, np.diff(ends, prepend=0))
