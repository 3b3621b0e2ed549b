"""What all miners share: a graph's types, the test against chance, and the making of a clause."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from reasoner.kg.constraints.constraint import HEAD, Constraint
from reasoner.kg.data.arcs import orient, relation_of
from reasoner.kg.data.graph import Graph
from reasoner.kg.data.space import Space, spans, starts_of
from reasoner.kg.data.vocabulary import Vocabulary
from reasoner.logic.terms import AND, NOT, Atom, Builtin, Clause, Term, Var

MIN_CASES = 20
MAX_SHARE = 0.05  # of the cases that may be exceptions

X, Y, Z, A, B = map(Var, "XYZAB")

_MIXED = 0.1  # of an arc's entities, which may have another type
_NOUN = re.compile(r"(?:^|[/#])([^\W\d][\w ]*)[/:][^/]*$")  # `city/Bern` and `city:7` are cities


class Type(NamedTuple):
    """The entities that one arc leaves."""

    arc: int
    members: Space
    noun: str | None  # if their ids share one


class Counted:
    """A graph, as the miners look at it."""

    def __init__(self, names: Vocabulary, graph: Graph) -> None:
        self.names, self.graph = names, graph
        self.values = self.names.values
        self.arcs = [a for a in range(2 * self.graph.num_relations) if self.graph.sizes[a // 2]]

    def sources(self, arc: int) -> np.ndarray:
        """The entities that it leaves, sorted."""
        return self.graph.fans.sources(arc)

    @cached_property
    def types(self) -> list[Type]:
        """They hardly overlap. Each is named by the arc that most of its entities have."""
        found, taken = [], np.zeros(self.graph.num_entities, bool)
        for arc in sorted(self.arcs, key=lambda arc: -len(self.sources(arc))):
            members = self.sources(arc)
            if taken[members].mean() <= _MIXED and self.noun(members) != "":
                found.append(Type(arc, Space(members, len(taken)), self.noun(members)))
                taken[members] = True
        return found

    @cached_property
    def is_typed(self) -> np.ndarray:
        """[E] whether an entity has one of the `types`."""
        return np.diff(self._kinds.indptr) > 0

    @cached_property
    def _kinds(self) -> sparse.csr_array:
        """[E, K] whether an entity has each of the `types`."""
        members = np.concatenate([np.zeros(0, np.int32), *(t.members.ids for t in self.types)])
        starts = starts_of(np.array([each.members.size for each in self.types], int))
        shape = self.graph.num_entities, len(self.types)
        return sparse.csc_array((np.ones(len(members), bool), members, starts), shape).tocsr()

    def by_type(self, entities: np.ndarray) -> np.ndarray:
        """[K] how many of some entities have each of the `types`."""
        lows, highs = self._kinds.indptr[entities], self._kinds.indptr[entities + 1]
        return np.bincount(
            self._kinds.indices[spans(lows, highs - lows)], minlength=len(self.types)
        )

    def kind_of(self, entity: str) -> int | None:
        """The place of its type among the `types`."""
        low, high = self._kinds.indptr[self.names.entity_ids[entity] :][:2]
        return int(self._kinds.indices[low]) if low < high else None

    def type_of(self, entities: np.ndarray) -> Type | None:
        """That all but a few of some entities have."""
        fitting = np.flatnonzero(self.by_type(entities) / len(entities) >= 1 - MAX_SHARE)
        return self.types[fitting[0]] if len(fitting) else None

    def share_of_ends(self, members: np.ndarray, end: int) -> float:
        """The chance that a fact has one of them at that end: as an entity, or as any fact does."""
        facts = self._facts_by_end[end][members].sum()
        return float(max(len(members) / self.graph.num_entities, facts / self.graph.sizes.sum()))

    @cached_property
    def _facts_by_end(self) -> tuple[np.ndarray, np.ndarray]:
        """[E] those with each entity as their head, and as their tail."""
        ends = np.concatenate([self.graph.ends(arc)[0] for arc in self.arcs[::2]])
        heads = np.bincount(ends, minlength=self.graph.num_entities)
        return heads, self.graph.degrees - heads

    def named(self, entities: np.ndarray) -> tuple[str, ...]:
        """Each once."""
        return tuple(self.names.entities[e] for e in np.unique(entities).tolist())

    def noun(self, members: np.ndarray) -> str | None:
        """What most of their ids call them: None if those do not say, and empty if they differ."""
        if self._has_one_noun:
            return None
        sample = members[:: 1 + len(members) // 200].tolist()
        found = (_NOUN.search(self.names.entities[e]) for e in sample)
        counts = Counter(match and match[1].replace("_", " ").lower() for match in found)
        ((noun, number),) = counts.most_common(1) or [(None, 0)]
        return noun if noun is None or number >= (1 - _MIXED) * counts.total() else ""

    def called(self, members: np.ndarray) -> str:
        return self.noun(members) or "entity"

    @cached_property
    def _has_one_noun(self) -> bool:
        """Then it is a namespace, as in `/m/02mjmr`."""
        sample = self.names.entities[:: 1 + len(self.names.entities) // 2000]
        return len({match and match[1] for match in map(_NOUN.search, sample)}) == 1

    def name(self, arc: int) -> str:
        return self.names.relations[relation_of(arc)]

    def atom(self, arc: int, start: Term, end: Term) -> Atom:
        return Atom(self.name(arc), orient(arc, start, end))

    def guard(self, kind: Type, variable: Var, serial: int = 1) -> Atom:
        return self.atom(kind.arc, variable, Var("_", serial))


def nats(cases: float, exceptions: float, expected: float) -> float:
    """By how much so few exceptions are likelier at their own rate than at the `expected` share."""
    share, expected = exceptions / max(cases, 1), min(expected, 1 - 1e-4)
    if share >= expected:
        return 0.0
    return float(cases * special.rel_entr([share, 1 - share], [expected, 1 - expected]).sum())


def is_beyond_chance(saved: float, tried: int) -> bool:
    """The best of so many would seldom save as much: at odds of 150 to 1."""
    return saved > math.log(max(tried, 1)) + 5


def is_near(cases: int, exceptions: int) -> bool:
    return cases >= MIN_CASES and exceptions <= MAX_SHARE * cases


def negation(*goals: Atom) -> Builtin:
    return Builtin.of(NOT, Builtin.of(AND, *goals))


def constraint(
    kind: str,
    head: Sequence[Var],
    body: Sequence[Atom],
    wording: tuple[str, ...],
    counts: tuple[int, int],
    saved: float,
    offenders: tuple[str, ...] | None = None,
) -> Constraint:
    """`wording` is the sentence and then its names, and `counts` the cases and the exceptions."""
    (cases, exceptions), clause = map(int, counts), Clause(Atom(HEAD, tuple(head)), tuple(body))
    odds = (cases - exceptions + 1) / (exceptions + 1)
    figures = cases, exceptions, odds, saved
    return Constraint(kind, clause, wording[0], wording[1:], *figures, offenders=offenders)


def a(noun: str) -> str:
    return f"an {noun}" if noun[0] in "aeiou" else f"a {noun}"
