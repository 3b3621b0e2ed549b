"""At most one, and dependencies: a country has one capital; one postcode has one town."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from reasoner.kg.constraints.constraint import AT_MOST_ONE, DEPENDENCY, Constraint
from reasoner.kg.constraints.mining import counted as c
from reasoner.kg.constraints.mining.counted import MAX_SHARE, MIN_CASES, A, B, Counted, X, Y, Z
from reasoner.kg.data.arcs import given_variable
from reasoner.kg.data.space import BITS, Space, distinct, is_first, packed, starts_of
from reasoner.logic.terms import DIFFERENT, Atom, Builtin


class _Column(NamedTuple):
    """A relation that gives an entity one tail or one value."""

    name: str
    owners: Space
    ends: np.ndarray  # for each of those, its tail or the rank of its value
    is_value: bool


def at_most_one(data: Counted) -> Iterator[Constraint]:
    """By chance, each fact would go to any entity of the type."""
    tried, size = len(data.arcs) + len(data.values.attributes), data.graph.num_entities

    def counts(members: np.ndarray, degrees: np.ndarray) -> tuple[tuple[int, int], float]:
        cases, exceptions = len(members), int((degrees > 1).sum())
        if not c.is_near(cases, int(degrees.sum()) - cases):
            return (cases, exceptions), 0
        places = np.flatnonzero(data.by_type(members) / cases > MAX_SHARE).tolist()
        kinds = [data.types[place].members.ids for place in places]
        pool = len(distinct(np.concatenate([members, *kinds]), size)) if kinds else size
        rate = degrees.sum() / pool  # of a Poisson distribution
        saved = c.nats(cases, exceptions, 1 - rate / np.expm1(min(rate, 50)))
        return (cases, exceptions), saved * c.is_beyond_chance(saved, tried)

    for arc in data.arcs:
        members, degrees = data.sources(arc), data.graph.adjacency(arc).degree.values
        found, saved = counts(members, degrees)
        if saved:
            noun, other = (data.called(data.sources(each)) for each in (arc, arc ^ 1))
            text = f"No {noun} has more than one {{0}}."
            if given_variable(arc):
                text = f"No {noun} is the {{0}} of more than one {other}."
            body = data.atom(arc, X, Y), data.atom(arc, X, Z), Atom(DIFFERENT, (Y, Z))
            wording, offenders = (text, data.name(arc)), data.named(members[degrees > 1])
            yield c.constraint(AT_MOST_ONE, [X], body, wording, found, saved, offenders)
    for index, (name, _, _) in enumerate(data.values.attributes):
        owners = data.values.owners[data.values.rows(index)]
        members, degrees = np.unique(owners, return_counts=True)
        found, saved = counts(members, degrees)
        if saved:
            text = f"No {data.called(members)} has more than one {{0}}."
            body = Atom(name, (X, A)), Atom(name, (X, B)), Builtin.of("<", A, B)
            yield c.constraint(
                AT_MOST_ONE, [X], body, (text, name), found, saved, data.named(members[degrees > 1])
            )


def dependencies(data: Counted) -> Iterator[Constraint]:
    """By chance, two entities would agree as often as any two do."""
    if not (columns := list(_columns(data))):
        return
    owners = np.concatenate([each.owners.ids for each in columns])
    starts = starts_of(np.array([each.owners.size for each in columns]))
    has = sparse.csr_array((np.ones(len(owners), np.int32), owners, starts))
    shared = (has @ has.T).tocoo()
    is_pair = (shared.data >= MIN_CASES) & (shared.row != shared.col)
    pairs = sorted(zip(shared.row[is_pair].tolist(), shared.col[is_pair].tolist(), strict=True))
    for key, other in ((columns[i], columns[j]) for i, j in pairs):
        rows = np.flatnonzero((places := other.owners.places(key.owners.ids)) < other.owners.size)
        ends = other.ends[places[rows]]
        cells, times = np.unique(packed(key.ends[rows], ends), return_counts=True)
        firsts = np.flatnonzero(is_first(cells >> BITS))
        if (repeats := len(rows) - len(firsts)) < MIN_CASES:
            continue
        dissent = len(rows) - int(np.maximum.reduceat(times, firsts).sum())
        commonest = np.unique(ends, return_counts=True)[1].max() / len(rows)
        saved = c.nats(repeats, dissent, 1 - commonest)
        # An error in either column may count, and a column that seldom varies says nothing.
        is_near = dissent <= 2 * MAX_SHARE * (1 - commonest) * repeats
        if is_near and c.is_beyond_chance(saved, len(pairs)):
            split = cells[firsts[np.diff(firsts, append=len(cells)) > 1]] >> BITS
            counts, members = (
                ((np.add.reduceat(times, firsts) > 1).sum(), len(split)),
                key.owners.ids[rows],
            )
            text = f"One {{0}} goes with one {{1}}, in every {data.called(members)}."
            differ = Builtin.of("<", A, B) if other.is_value else Atom(DIFFERENT, (A, B))
            body = [Atom(key.name, (X, Z)), Atom(other.name, (X, A))]
            body += [Atom(key.name, (Y, Z)), Atom(other.name, (Y, B)), differ]
            found = c.constraint(DEPENDENCY, [Z], body, (text, key.name, other.name), counts, saved)
            odds = (repeats - dissent + 1) / (dissent + 1)
            yield replace(found, odds=odds, offenders=None if key.is_value else data.named(split))


def _columns(data: Counted) -> Iterator[_Column]:
    def column(
        name: str, owners: np.ndarray, ends: np.ndarray, is_value: bool
    ) -> Iterator[_Column]:
        """Of an owner's several ends, the last counts."""
        lasts = np.flatnonzero(np.diff(owners, append=-1))
        if c.is_near(len(owners), len(owners) - len(lasts)):
            yield _Column(
                name, Space(owners[lasts], data.graph.num_entities), ends[lasts], is_value
            )

    for relation, name in enumerate(data.names.relations):
        if data.graph.sizes[relation]:
            pairs = data.graph.pairs(relation)
            yield from column(name, pairs[:, 0], pairs[:, 1], False)
    for index, (name, _, _) in enumerate(data.values.attributes):
        rows = data.values.rows(index)
        ranks = np.unique(data.values.numbers[rows], return_inverse=True)[1]
        yield from column(name, data.values.owners[rows], ranks, True)
