"""Joins the goals of a body, on a column of values for each variable."""

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from reasoner.logic.terms import BETWEEN
from reasoner.prover.database.rows import DIFFERS, SAME, Row
from reasoner.prover.externals import Externals
from reasoner.prover.limits import Limits
from reasoner.prover.program import Program
from reasoner.prover.sets.relation import Relation, distinct, pack, unpack

_ROWS_BETWEEN_CHECKS = 50_000  # of the limits


class Bindings(NamedTuple):
    size: int
    values: dict[int, np.ndarray]  # by variable

    def columns(self, terms: Sequence[int]) -> list[np.ndarray]:
        return [self.values[t] if t < 0 else np.full(self.size, t, np.int32) for t in terms]

    def has(self, term: int) -> bool:
        return term >= 0 or term in self.values

    def at(self, rows: np.ndarray) -> "Bindings":
        return Bindings(len(rows), {name: column[rows] for name, column in self.values.items()})

    def unified(self, term: int, column: np.ndarray) -> "Bindings":
        if self.has(term):
            return self.at(np.flatnonzero(self.columns([term])[0] == column))
        return Bindings(self.size, self.values | {term: column})

    def only(self, needed: Collection[int], merged: bool) -> "Bindings":
        """If `merged`, rows that differed only in the other variables become one."""
        names = [name for name in self.values if name in needed]
        if not merged or len(names) == len(self.values):
            return Bindings(self.size, {name: self.values[name] for name in names})
        keys = distinct(pack(self.columns(names), self.size))
        return Bindings(len(keys), dict(zip(names, unpack(keys, len(names)), strict=True)))


NOTHING_BOUND = Bindings(1, {})


class Joiner:
    """`nodes` counts the rows that all joins have made."""

    def __init__(
        self,
        program: Program,
        relation: Callable[[int], Relation],
        externals: Externals,
        limits: Limits,
    ) -> None:
        self._program, self._relation = program, relation
        self._externals, self._limits = externals, limits
        self.nodes = self._checked = 0
        self.is_watched = True  # whether a limit ends a join

    def join(
        self,
        goals: Sequence[Row],
        wanted: Collection[int],
        bindings: Bindings = NOTHING_BOUND,
        *,
        first: Relation | None = None,
        before: int | None = None,
    ) -> Iterator[Bindings]:
        """In chunks. `first` stands for the first goal's relation; `before` is a round."""
        if not goals:
            yield bindings
            return
        needed = {*wanted, *(term for goal in goals[1:] for term in goal)}
        for found in self._step(goals[0], bindings, first, before):
            if found.size:
                self.nodes += found.size
                if self.is_watched and abs(self.nodes - self._checked) > _ROWS_BETWEEN_CHECKS:
                    self._checked = self.nodes
                    self._limits.check()
                yield from self.join(
                    goals[1:], wanted, found.only(needed, len(goals) > 1), before=before
                )

    def _step(
        self, goal: Row, bindings: Bindings, relation: Relation | None, before: int | None
    ) -> Iterator[Bindings]:
        predicate, *terms = goal
        if predicate == SAME:
            unknown, known = sorted(terms, key=bindings.has)
            yield bindings.unified(unknown, bindings.columns([known])[0])
        elif predicate == DIFFERS:
            yield bindings.at(np.flatnonzero(np.not_equal(*bindings.columns(terms))))
        elif external := self._program.externals.get(predicate):
            is_range = external.goal.predicate == BETWEEN and external.output
            yield self._range(goal, bindings) if is_range else self._external(goal, bindings)
        else:
            places = tuple(at for at, term in enumerate(terms) if bindings.has(term))
            keys = pack(bindings.columns([terms[at] for at in places]), bindings.size)
            for probes, columns, rows in (relation or self._relation(predicate)).matches(
                places, keys, before
            ):
                found, same = bindings.at(probes), None
                for at, term in enumerate(terms):
                    if at not in places and term not in found.values:
                        found.values[term] = columns[at][rows]
                    elif at not in places:  # The goal repeats a variable.
                        equal = found.values[term] == columns[at][rows]
                        same = equal if same is None else same & equal
                yield found if same is None else found.at(np.flatnonzero(same))

    def _external(self, goal: Row, bindings: Bindings) -> Bindings:
        """It is evaluated once for each distinct input."""
        inputs = self._program.waits(goal)
        keys, places = np.unique(pack(bindings.columns(inputs), bindings.size), return_inverse=True)
        columns = [column.tolist() for column in unpack(keys, len(inputs))]
        values = map(self._externals.value, zip([goal[0]] * len(keys), *columns, strict=True))
        has_output = len(goal) > 1 + len(inputs)
        results = np.array([-1 if value is None else value for value in values], np.int32)[places]
        found = bindings.at(holding := np.flatnonzero(results >= 0))
        return found.unified(goal[-1], results[holding]) if has_output else found

    def _range(self, goal: Row, bindings: Bindings) -> Bindings:
        """Of `between/3`, the one external that can have several instances."""
        known = [term for term in goal[1:] if bindings.has(term)]
        columns = (column.tolist() for column in bindings.columns(known))
        rows = zip([goal[0]] * bindings.size, *columns, strict=True)
        free = (-1,) * (not bindings.has(goal[-1]))
        found = []
        for row in rows:
            found.append([instance[-1] for instance in self._externals(row + free) or ()])
            if self.is_watched and len(found[-1]) > 1:
                self._limits.check()
        repeated = bindings.at(np.arange(bindings.size).repeat(list(map(len, found))))
        return repeated.unified(goal[-1], np.fromiter(chain.from_iterable(found), np.int32))
