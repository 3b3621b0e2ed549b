"""A graph's facts and values by name, in a form that is cheap to change."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import cast

import numpy as np

from reasoner.kg.data.values import as_date, as_number, shown
from reasoner.kg.data.vocabulary import Triple, Vocabulary

End = str | float  # an entity's name, or a value's number
Fact = tuple[str, str, End]

_Index = dict[str, dict[End, dict[End, None]]]  # by relation and one end; in a stable order


def as_fact(fact: Triple, names: Vocabulary) -> Fact:
    """A value, in any spelling, becomes its number."""
    (head, name, tail), values = fact, names.values
    if name not in values.ids:
        return fact
    number = (as_date if values.attributes[values.ids[name]].is_date else as_number)(str(tail))
    return fact if number is None else (head, name, number)


class Facts:
    def __init__(self, names: Vocabulary, facts: np.ndarray) -> None:
        self.vocabulary = names
        self._tails: _Index = defaultdict(dict)
        self._heads: _Index = defaultdict(dict)
        for fact in names.decode(facts):
            self.add(fact)
        for (entity, name, _), number in zip(
            names.value_facts(), names.values.numbers.tolist(), strict=True
        ):
            self.add((entity, name, number))

    def __contains__(self, fact: Fact) -> bool:
        return fact[2] in self.tails(fact[0], fact[1])

    def shown(self, fact: Fact) -> Triple:
        """As results have it: a value is a number or an ISO date."""
        (head, name, tail), values = fact, self.vocabulary.values
        if isinstance(tail, str):
            return head, name, tail
        return head, name, cast(str, shown(tail, values.attributes[values.ids[name]].is_date))

    def read(self, fact: Triple) -> Fact:
        return as_fact(fact, self.vocabulary)

    def tails(self, head: End, relation: str) -> Collection[End]:
        return self._tails[relation].get(head, ())

    def heads(self, relation: str, tail: End) -> Collection[End]:
        return self._heads[relation].get(tail, ())

    def pairs(self, relation: str) -> Iterator[tuple[End, End]]:
        return ((head, tail) for head, tails in self._tails[relation].items() for tail in tails)

    def add(self, fact: Fact) -> None:
        head, relation, tail = fact
        self._tails[relation].setdefault(head, {})[tail] = None
        self._heads[relation].setdefault(tail, {})[head] = None

    def remove(self, fact: Fact) -> None:
        head, relation, tail = fact
        del self._tails[relation][head][tail], self._heads[relation][tail][head]

    def change(self, removed: Iterable[Fact], added: Iterable[Fact]) -> None:
        for fact in removed:
            self.remove(fact)
        for fact in added:
            self.add(fact)

    @contextmanager
    def changed(self, removed: Collection[Fact], added: Collection[Fact]) -> Iterator[None]:
        """For a while. All of `removed` are there, and none of `added`."""
        self.change(removed, added)
        try:
            yield
        finally:
            self.change(added, removed)
