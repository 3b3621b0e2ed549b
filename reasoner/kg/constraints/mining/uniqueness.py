"""At most one, and dependencies: a country has one capital; one postcode has one town."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations
from typing import NamedTuple

import numpy as np

from reasoner.kg.constraints.constraint import AT_MOST_ONE, DEPENDENCY, Constraint
from reasoner.kg.constraints.mining import counted as c
from reasoner.kg.constraints.mining.counted import MAX_SHARE, MIN_CASES, A, B, Counted, X, Y, Z
from reasoner.kg.data.arcs import arc_of, given_variable
from reasoner.logic.terms import DIFFERENT, Atom, Builtin


class _Column(NamedTuple):
    """A relation that gives an entity one tail or one value."""

    name: str
    codes: np.ndarray  # [E] of that end; -1 where there is none
    is_value: bool


def at_most_one(data: Counted) -> Iterator[Constraint]:
    """By chance, each fact would go to any entity of the type."""
    tried, size = len(data.arcs) + len(data.values.attributes), data.graph.num_entities

    def counts(degrees: np.ndarray) -> tuple[tuple[int, int], float]:
        members = degrees > 0
        cases, exceptions = int(members.sum()), int((degrees > 1).sum())
        kinds = [t.members for t in data.types if t.members[members].mean() > MAX_SHARE]
        pool = np.any([members, *kinds], axis=0).sum() if kinds else size
        rate = degrees.sum() / pool  # of a Poisson distribution
        saved = c.nats(cases, exceptions, 1 - rate / np.expm1(min(rate, 50)))
        holds = c.is_near(cases, int(degrees.sum()) - cases) and c.is_beyond_chance(saved, tried)
        return (cases, exceptions), saved * holds

    for arc in data.arcs:
        found, saved = counts(data.graph.adjacency(arc).degree)
        if saved:
            noun, other = (data.called(data.sources(each)) for each in (arc, arc ^ 1))
            text = f"No {noun} has more than one {{0}}."
            if given_variable(arc):
                text = f"No {noun} is the {{0}} of more than one {other}."
            body = data.atom(arc, X, Y), data.atom(arc, X, Z), Atom(DIFFERENT, (Y, Z))
            yield c.constraint(AT_MOST_ONE, [X], body, (text, data.name(arc)), found, saved)
    for index, (name, _, _) in enumerate(data.values.attributes):
        degrees = np.bincount(data.values.owners[data.values.rows(index)], minlength=size)
        found, saved = counts(degrees)
        if saved:
            text = f"No {data.called(degrees > 0)} has more than one {{0}}."
            body = Atom(name, (X, A)), Atom(name, (X, B)), Builtin.of("<", A, B)
            yield c.constraint(AT_MOST_ONE, [X], body, (text, name), found, saved)


def dependencies(data: Counted) -> Iterator[Constraint]:
    """By chance, two entities would agree as often as any two do."""
    columns = list(_columns(data))
    owners = np.array([each.codes >= 0 for each in columns], np.float32, ndmin=2)
    shared = owners @ owners.T
    pairs = [(i, j) for i, j in permutations(range(len(columns)), 2) if shared[i, j] >= MIN_CASES]
    for key, other in ((columns[i], columns[j]) for i, j in pairs):
        rows = np.flatnonzero((key.codes >= 0) & (other.codes >= 0))
        keys, sizes = np.unique(key.codes[rows], return_counts=True)
        if (repeats := len(rows) - len(keys)) < MIN_CASES:
            continue
        cells, times = np.unique(key.codes[rows] << 32 | other.codes[rows], return_counts=True)
        firsts = np.flatnonzero(np.diff(cells >> 32, prepend=-1))
        dissent = len(rows) - int(np.maximum.reduceat(times, firsts).sum())
        commonest = np.bincount(other.codes[rows]).max() / len(rows)
        saved = c.nats(repeats, dissent, 1 - commonest)
        # An error in either column may count, and a column that seldom varies says nothing.
        is_near = dissent <= 2 * MAX_SHARE * (1 - commonest) * repeats
        if is_near and c.is_beyond_chance(saved, len(pairs)):
            counts = (sizes > 1).sum(), (np.diff(firsts, append=len(cells)) > 1).sum()
            members = np.bincount(rows, minlength=len(key.codes)) > 0
            text = f"One {{0}} goes with one {{1}}, in every {data.called(members)}."
            differ = Builtin.of("<", A, B) if other.is_value else Atom(DIFFERENT, (A, B))
            body = [Atom(key.name, (X, Z)), Atom(other.name, (X, A))]
            body += [Atom(key.name, (Y, Z)), Atom(other.name, (Y, B)), differ]
            found = c.constraint(DEPENDENCY, [Z], body, (text, key.name, other.name), counts, saved)
            yield replace(found, odds=(repeats - dissent + 1) / (dissent + 1))


def _columns(data: Counted) -> Iterator[_Column]:
    def column(
        name: str, owners: np.ndarray, ends: np.ndarray, is_value: bool
    ) -> Iterator[_Column]:
        codes = np.full(data.graph.num_entities, -1, np.int64)
        codes[owners] = np.unique(ends, return_inverse=True)[1]
        if c.is_near(len(owners), len(owners) - int((codes >= 0).sum())):
            yield _Column(name, codes, is_value)

    for relation, name in enumerate(data.names.relations):
        if arc_of(relation) in data.arcs:
            pairs = data.graph.pairs(relation)
            yield from column(name, pairs[:, 0], pairs[:, 1], False)
    for index, (name, _, _) in enumerate(data.values.attributes):
        rows = data.values.rows(index)
        yield from column(name, data.values.owners[rows], data.values.numbers[rows], True)
