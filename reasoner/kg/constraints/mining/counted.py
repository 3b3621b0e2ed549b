"""What all miners share: a graph's types, the test against chance, and the making of a clause."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from reasoner.kg.constraints.constraint import HEAD, Constraint
from reasoner.kg.data.arcs import given_variable, orient, relation_of
from reasoner.kg.data.graph import Graph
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
    members: np.ndarray  # [E]
    noun: str | None  # if their ids share one


class Counted:
    """A graph, as the miners look at it."""

    def __init__(self, names: Vocabulary, graph: Graph) -> None:
        self.names, self.graph = names, graph
        self.values = self.names.values
        self.arcs = [a for a in range(2 * self.graph.num_relations) if self.graph.sizes[a // 2]]
        self.sources = cache(self._sources)

    def _sources(self, arc: int) -> np.ndarray:
        """[E] whether the arc leaves an entity."""
        ends = self.graph.pairs(relation_of(arc))[:, given_variable(arc)]
        return np.bincount(ends, minlength=self.graph.num_entities) > 0

    @cached_property
    def types(self) -> list[Type]:
        """They hardly overlap. Each is named by the arc that most of its entities have."""
        found, taken = [], np.zeros(self.graph.num_entities, bool)
        for arc in sorted(self.arcs, key=lambda arc: -self.sources(arc).sum()):
            members = self.sources(arc)
            if taken[members].mean() <= _MIXED and self.noun(members) != "":
                found.append(Type(arc, members, self.noun(members)))
                taken |= members
        return found

    def kind_of(self, entity: str) -> int | None:
        """The place of its type among the `types`."""
        number = self.names.entity_ids[entity]
        return next((n for n, each in enumerate(self.types) if each.members[number]), None)

    def type_of(self, entities: np.ndarray) -> Type | None:
        """That all but a few of some entities have, as [E] or as ids."""
        return next((t for t in self.types if t.members[entities].mean() >= 1 - MAX_SHARE), None)

    def share_of_ends(self, members: np.ndarray, end: int) -> float:
        """The chance that a fact has one of them at that end: as an entity, or as any fact does."""
        return float(max(members.mean(), members[self.graph.facts[:, 2 * end]].mean()))

    def noun(self, members: np.ndarray) -> str | None:
        """What most of their ids call them: None if those do not say, and empty if they differ."""
        ids = np.flatnonzero(members)
        found = (_NOUN.search(self.names.entities[e]) for e in ids[:: 1 + len(ids) // 200].tolist())
        counts = Counter(match and match[1].replace("_", " ").lower() for match in found)
        ((noun, number),) = counts.most_common(1) or [(None, 0)]
        if self._has_one_noun:
            return None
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
) -> Constraint:
    """`wording` is the sentence and then its names, and `counts` the cases and the exceptions."""
    (cases, exceptions), clause = map(int, counts), Clause(Atom(HEAD, tuple(head)), tuple(body))
    odds = (cases - exceptions + 1) / (exceptions + 1)
    return Constraint(kind, clause, wording[0], wording[1:], cases, exceptions, odds, saved)


def a(noun: str) -> str:
    return f"an {noun}" if noun[0] in "aeiou" else f"a {noun}"
