"""Turns any clause into Horn clauses, in which each built-in goal is an atom of its own.

Such an *external* has no clauses: it is evaluated once its inputs are bound. The goals inside a
negation or an aggregate become the clauses of *auxiliary* predicates.
"""

from collections.abc import Collection, Container, Iterable
from typing import NamedTuple

from reasoner.logic import goals as meaning
from reasoner.logic.goals import Branch, Signature, signature_of
from reasoner.logic.modes import Needs, check_bound, given_by_caller, schedule
from reasoner.logic.terms import AGGREGATE, Atom, Builtin, Clause, Term, Var, variables

INTERNAL = "\0"  # starts the name of an external or an auxiliary predicate


class External(NamedTuple):
    """Its atom has the `inputs`, and then the goal's output if it has one."""

    goal: Builtin
    inputs: tuple[Var, ...]
    inner: tuple[Atom, ...]  # an auxiliary head for each branch; it starts with the `inputs`
    place: str
    computed: int | None  # the part of the goal that is its output

    @property
    def output(self) -> tuple[Term, ...]:
        return () if self.computed is None else (self.goal.args[self.computed],)


class Flattener:
    """`externals` and `auxiliary` collect what is new, until their reader empties them."""

    def __init__(self, defined: Container[Signature], needs: Needs) -> None:
        self._defined, self._needs, self._names = defined, needs, 0
        self._atoms: dict[tuple[Builtin, tuple[Var, ...], int | None, str], Atom] = {}
        self.externals: dict[Signature, External] = {}
        self.auxiliary: list[Clause] = []

    def clauses(self, clause: Clause, place: str) -> list[Clause]:
        """One for each branch. Raises InputError, naming `place`, if a goal could wait for ever."""
        outer, given = variables([clause.head]), given_by_caller(clause.head, self._needs)
        return [
            Clause(clause.head, self._body(branch, outer, given, place))
            for branch in meaning.branches(clause.body, self._defined, place)
        ]

    def new_name(self) -> str:
        self._names += 1
        return f"{INTERNAL}{self._names}"

    def _body(
        self, branch: Branch, outer: Iterable[Var], given: Collection[Var], place: str, *also: Var
    ) -> Branch:
        shared = {*outer, *meaning.visible(branch)}
        check_bound(order := schedule(branch, given, shared, self._needs), self._needs, place, also)
        return tuple(
            self._external(goal, shared, order.computed[at], place)
            if isinstance(goal, Builtin)
            else goal
            for at, goal in enumerate(branch)
        )

    def _external(
        self, goal: Builtin, shared: Container[Var], computed: int | None, place: str
    ) -> Atom:
        inputs = meaning.inputs(goal, shared, computed)
        if known := self._atoms.get(key := (goal, inputs, computed, place)):
            return known
        heads, inner, counts = [], meaning.inner_goals(goal), goal.predicate == AGGREGATE
        summed = variables(goal.parts[:1]) if counts else []
        for branch in [] if inner is None else meaning.branches(inner, self._defined, place):
            own = [v for v in meaning.visible(branch) if counts and v not in inputs]
            heads.append(head := Atom(self.new_name(), (*inputs, *own)))
            self.auxiliary.append(Clause(head, self._body(branch, inputs, inputs, place, *summed)))
        external = External(goal, inputs, tuple(heads), place, computed)
        atom = self._atoms[key] = Atom(self.new_name(), inputs + external.output)
        self.externals[signature_of(atom)] = external
        return atom
