"""A knowledge graph's facts, numbered and split three ways."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from reasoner.errors import InputError
from reasoner.kg.data.fact_table import Rows, as_triples
from reasoner.kg.data.graph import Graph
from reasoner.kg.data.numbering import apart, check_sizes, numbered
from reasoner.kg.data.triples import Triples
from reasoner.kg.data.values import Attribute, Values
from reasoner.kg.data.vocabulary import Triple, Vocabulary, in_order
from reasoner.logic.terms import DIFFERENT, EQUAL
from reasoner.runtime import storage
from reasoner.runtime.manifest import verify

_MAX_HELD_OUT = 5000


@dataclass(frozen=True, eq=False)
class Dataset:
    """Training, validation and test facts, each [N, 3] int32: head, relation, tail.

    Names are numbered split by split, so what the test split holds changes no earlier id.
    """

    vocabulary: Vocabulary
    train: np.ndarray
    valid: np.ndarray
    test: np.ndarray
    one_source: bool = False  # We split it ourselves, so predictions may use every fact.
    schema: Mapping[str, Any] | None = None  # how its source's tables or IRIs became this graph
    denied: tuple[Triple, ...] = ()  # the rows that its source marks as false

    @classmethod
    def from_triples(
        cls,
        train: Rows,
        valid: Rows = (),
        test: Rows = (),
        *,
        values: Iterable[Triple] = (),
        first: Vocabulary | None = None,
    ) -> Self:
        """Numbers the names. Order and repeats do not matter; a fact keeps only its last split.

        `values` are facts whose tails spell numbers or ISO dates. The names of `first` are kept.
        """
        given = Triples.with_one_table([_as_columns(split) for split in (train, valid, test)])
        splits = apart(given)
        if not splits[0]:
            raise InputError("there are no training facts")
        entity_ids, entity_of_code = numbered(
            splits, slice(0, 3, 2), first.entities if first else ()
        )
        relations, relation_of_code = numbered(splits, 1, first.relations if first else ())
        values = set(values)
        for entity in sorted({entity for entity, _, _ in values}):
            entity_ids.setdefault(entity, len(entity_ids))
        check_sizes(len(entity_ids), len(relations))
        typed = Values.of(values, entity_ids)
        if both := relations.keys() & typed.ids.keys():
            raise InputError(f"{min(both)} cannot hold both entities and values")
        if reserved := {*relations, *typed.ids} & {EQUAL, DIFFERENT, ":-", ","}:
            raise InputError(
                f"a relation cannot be named {min(reserved)!r}, which is Prolog syntax"
            )
        vocabulary = Vocabulary(tuple(entity_ids), tuple(relations), values=typed)
        encoded = [
            in_order(entity_of_code[heads], relation_of_code[names], entity_of_code[tails])
            for heads, names, tails in (split.codes for split in splits)
        ]
        return cls(vocabulary, encoded[0], encoded[1], encoded[2])

    @classmethod
    def from_facts(cls, facts: Rows, seed: int = 0, *, values: Iterable[Triple] = ()) -> Self:
        """Holds out a tenth of the facts, at most 5,000, for validation, and as many to test."""
        (own,) = apart([_as_columns(facts)])
        ranks = np.argsort(sorted(range(len(own.names)), key=own.names.__getitem__)).astype(
            np.int32
        )
        ordered = np.lexsort(ranks[own.codes[::-1]])
        mixed = own[ordered[np.random.default_rng(seed).permutation(len(own))]]
        size = min(len(mixed) // 10, _MAX_HELD_OUT)
        splits = mixed[2 * size :], mixed[:size], mixed[size : 2 * size]
        return replace(cls.from_triples(*splits, values=values), one_source=True)

    def with_facts(
        self,
        train: Rows,
        valid: Rows,
        test: Rows,
        values: Iterable[Triple] | None = None,
        first: Vocabulary | None = None,
    ) -> "Dataset":
        """Other facts from the same source. By default it keeps its values."""
        values = self.vocabulary.value_facts() if values is None else values
        dataset = Dataset.from_triples(train, valid, test, values=values, first=first)
        dataset = replace(
            dataset, one_source=self.one_source, schema=self.schema, denied=self.denied
        )
        return dataset.labelled(self.vocabulary.display_names)

    def with_pairs_together(self, mirrored: Set[Triple]) -> "Dataset":
        """One row gave each of these facts and its reverse, so neither may give the other away."""
        if not (mirrored and self.one_source):
            return self
        splits = [self.vocabulary.decode(split) for split in (self.train, self.valid, self.test)]
        train, valid, test = (
            [f for f in own if f not in mirrored]
            + [each for f in own if f in mirrored and f <= f[::-1] for each in (f, f[::-1])]
            for own in splits
        )
        return self.with_facts(train, valid, test)

    def changed(self, added: Set[Triple], removed: Set[tuple[str, str, str | float]]) -> "Dataset":
        """A new fact is a training fact, and a value to remove is its number.

        A name that loses its last training fact stays, since rules may have it.
        """
        if not (added or removed):
            return self
        names, own = self.vocabulary, self.vocabulary.values
        rows = zip(names.value_facts(), own.numbers.tolist(), strict=True)
        values = {fact for fact, number in rows if (*fact[:2], number) not in removed}
        values |= {fact for fact in added if fact[1] in own.ids}
        if lost := own.ids.keys() - {fact[1] for fact in values}:
            raise InputError(f"{min(lost)} would have no value left; skip it with --schema")
        train, valid, test = (
            {fact for fact in names.decode(split) if fact not in removed and fact not in added}
            for split in (self.train, self.valid, self.test)
        )
        train |= added - values
        seen, learned = self.for_learning().vocabulary, train | valid
        heads, relations, tails = (set(part) for part in zip(*learned or [("",) * 3], strict=True))
        entities = {*seen.entities, *(e for f in removed for e in f[::2] if e in names.entity_ids)}
        first = Vocabulary(
            tuple(sorted(map(str, entities - heads - tails))),
            tuple(sorted({*seen.relations, *(f[1] for f in removed)} - relations - own.ids.keys())),
        )
        return self.with_facts(train, valid, test, values, first)

    @cached_property
    def graph(self) -> Graph:
        """The training facts, on which rules are grounded."""
        names = self.vocabulary
        return Graph(self.train, len(names.entities), len(names.relations), names.values)

    @cached_property
    def known(self) -> Graph:
        """The facts of all splits."""
        if self.one_source:
            return self.shown.graph
        return Graph(self.facts, len(self.vocabulary.entities), len(self.vocabulary.relations))

    @cached_property
    def held_out(self) -> Graph:
        """The validation and test facts."""
        names = self.vocabulary
        return Graph(np.r_[self.valid, self.test], len(names.entities), len(names.relations))

    @property
    def facts(self) -> np.ndarray:
        return np.concatenate([self.train, self.valid, self.test])

    @property
    def usable(self) -> np.ndarray:
        """The facts that predictions and proofs start from."""
        return self.facts if self.one_source else self.train

    @cached_property
    def shown(self) -> "Dataset":
        """The usable facts, as training facts. All that a person is shown rests on these."""
        if not self.one_source:
            return self
        return Dataset(self.vocabulary, self.facts, self.valid[:0], self.test[:0])

    @property
    def measured(self) -> "Dataset":
        """As a folder of these splits would be: predictions start from the training facts."""
        return replace(self, one_source=False) if self.one_source else self

    @cached_property
    def checksum(self) -> str:
        """SHA-256 of the names, the values and the three splits, whatever files they came from."""
        sizes = [len(self.train), len(self.valid), len(self.test)]
        names = json.dumps([self.vocabulary.entities, self.vocabulary.relations, sizes])
        names += self.vocabulary.values.checksum * bool(self.vocabulary.values)
        return hashlib.sha256(names.encode() + self.facts.astype("<i4").tobytes()).hexdigest()

    @property
    def sizes(self) -> dict[str, int]:
        names, facts = self.vocabulary, len(self.train) + len(self.valid) + len(self.test)
        sizes = {"facts": facts, "entities": len(names.entities), "relations": len(names.relations)}
        return sizes | ({"values": len(names.values)} if names.values else {})

    def labelled(self, labels: Mapping[str, str]) -> "Dataset":
        """With these readable names for its ids, in place of those that it had."""
        return replace(self, vocabulary=replace(self.vocabulary, display_names=labels))

    def splits(self) -> dict[Triple, str]:
        """`valid` or `test`, for each fact that predictions do not start from."""
        held_out = {"valid": self.shown.valid, "test": self.shown.test}
        return {f: name for name, own in held_out.items() for f in self.vocabulary.decode(own)}

    def for_learning(self) -> "Dataset":
        """All that a learner may see: no test fact, and no name that only test facts use."""
        own = [split for split in (self.train, self.valid) if len(split)]
        head, relation, tail = (max(int(s[:, at].max()) for s in own) + 1 for at in range(3))
        names, size = self.vocabulary, max(head, tail)
        values = names.values.of_first(size)
        seen = Vocabulary(names.entities[:size], names.relations[:relation], values=values)
        return replace(self, vocabulary=seen, test=self.test[:0])

    def anonymous(self) -> "Dataset":
        """Without the names of its entities, and all that is said in them."""
        return Dataset(
            self.vocabulary.anonymous(), self.train, self.valid, self.test, self.one_source
        )

    def with_relations(self, relations: Iterable[str]) -> "Dataset":
        """The same facts, with names for more relations."""
        new = (name for name in relations if name not in self.vocabulary.values.ids)
        names = tuple(dict.fromkeys([*self.vocabulary.relations, *new]))
        return replace(self, vocabulary=replace(self.vocabulary, relations=names))

    def asking_for(self, relations: Iterable[str] | None) -> "Dataset":
        """With only the validation and test facts of some relations, if any are given."""
        if relations is None:
            return self
        ids = list(map(self.vocabulary.relation, relations))
        valid, test = (split[np.isin(split[:, 1], ids)] for split in (self.valid, self.test))
        return replace(self, valid=valid, test=test)

    def resplit(self, seed: int) -> "Dataset":
        """Pools the splits and divides them 9:1 into training and test facts, as GRiD does."""
        facts, decode = self.facts, self.vocabulary.decode
        test = np.random.default_rng(seed).permutation(len(facts)) < len(facts) // 10
        return self.with_facts(decode(facts[~test]), (), decode(facts[test]))

    def save(self, path: str | Path) -> None:
        names = storage.pack_json([self.vocabulary.entities, self.vocabulary.relations])
        splits = {"train": self.train, "valid": self.valid, "test": self.test}
        arrays = {"names": names, "one_source": self.one_source, **splits}
        if values := self.vocabulary.values:
            arrays["values"] = storage.pack_json([values.attributes, values.spellings])
            arrays["value_ids"] = np.stack([values.owners, values.kinds])
        if self.schema is not None:
            arrays["schema"] = storage.pack_json(self.schema)
        if self.denied:
            arrays["denied"] = storage.pack_json(self.denied)
        storage.write_arrays(Path(path), arrays)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        verify(path := Path(path))
        arrays = storage.read_arrays(path)
        if not arrays.keys() >= {"names", "train", "valid", "test"}:
            raise InputError(f"{path}: is not a graph")
        entities, relations = storage.unpack_json(arrays["names"])
        values = Values()
        if "values" in arrays:
            attributes, spellings = storage.unpack_json(arrays["values"])
            typed, (owners, kinds) = tuple(map(Attribute._make, attributes)), arrays["value_ids"]
            values = Values(typed, owners, kinds, tuple(spellings))
        vocabulary = Vocabulary(tuple(entities), tuple(relations), values=values)
        return cls(
            vocabulary,
            arrays["train"],
            arrays["valid"],
            arrays["test"],
            bool(arrays.get("one_source")),
            storage.unpack_json(arrays["schema"]) if "schema" in arrays else None,
            tuple(map(tuple, storage.unpack_json(arrays["denied"]))) if "denied" in arrays else (),
        )


def _as_columns(rows: Rows) -> Triples:
    return rows if isinstance(rows, Triples) else Triples.of(as_triples(rows))
