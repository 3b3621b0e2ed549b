"""Turns any clause into Horn clauses, in which each built-in goal is an atom of its own.

Such an *external* has no clauses: it is evaluated once its inputs are bound. The goals inside a
negation or an aggregate become the clauses of *auxiliary* predicates.
"""

from collections import defaultdict, deque
from collections.abc import Collection, Container, Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from reasoner.errors import InputError
from reasoner.logic import goals as meaning
from reasoner.logic.goals import Branch, Signature
from reasoner.logic.names import quote
from reasoner.logic.terms import AGGREGATE, Atom, Builtin, Clause, Var, variables

INTERNAL = "\0"  # starts the name of an external or an auxiliary predicate


class External(NamedTuple):
    """Its atom has the `inputs`, and then the goal's output if it has one."""

    goal: Builtin
    inputs: tuple[Var, ...]
    inner: tuple[Atom, ...]  # an auxiliary head for each branch; it starts with the `inputs`
    place: str


class Flattener:
    """`externals` and `auxiliary` collect what is new, until their reader empties them."""

    def __init__(self, defined: Container[Signature]) -> None:
        self._defined, self._names = defined, 0
        self._atoms: dict[tuple[Builtin, tuple[Var, ...], str], Atom] = {}
        self.externals: dict[Signature, External] = {}
        self.auxiliary: list[Clause] = []

    def clauses(self, clause: Clause, place: str) -> list[Clause]:
        """One for each branch. Raises InputError, naming `place`, if a goal could wait for ever."""
        outer = variables([clause.head])
        return [
            Clause(clause.head, self._body(branch, outer, (), place))
            for branch in meaning.branches(clause.body, self._defined, place)
        ]

    def new_name(self) -> str:
        self._names += 1
        return f"{INTERNAL}{self._names}"

    def _body(
        self, branch: Branch, outer: Iterable[Var], given: Collection[Var], place: str, *also: Var
    ) -> Branch:
        shared = {*outer, *meaning.visible(branch)}
        meaning.check_bound(branch, given, shared, place, also)
        return tuple(
            self._external(goal, meaning.inputs(goal, shared), place)
            if isinstance(goal, Builtin)
            else goal
            for goal in branch
        )

    def _external(self, goal: Builtin, inputs: tuple[Var, ...], place: str) -> Atom:
        if known := self._atoms.get((goal, inputs, place)):
            return known
        heads, inner, counts = [], meaning.inner_goals(goal), goal.predicate == AGGREGATE
        summed = variables(goal.parts[:1]) if counts else []
        for branch in [] if inner is None else meaning.branches(inner, self._defined, place):
            own = [v for v in meaning.visible(branch) if counts and v not in inputs]
            heads.append(head := Atom(self.new_name(), (*inputs, *own)))
            self.auxiliary.append(Clause(head, self._body(branch, inputs, inputs, place, *summed)))
        atom = self._atoms[goal, inputs, place] = Atom(
            self.new_name(), inputs + meaning.output(goal)
        )
        self.externals[_signature(atom)] = External(goal, inputs, tuple(heads), place)
        return atom


def check_strata(rules: Iterable[Sequence[Signature]], flattener: Flattener) -> None:
    """Raises InputError, with the cycle, if a negation or an aggregate depends on itself.

    Each of `rules` has the predicate of a head, and those of its body.
    """
    calls: dict[Signature, dict[Signature, None]] = defaultdict(dict)
    externals = flattener.externals
    own = ([_signature(atom) for atom in (head, *body)] for head, body in flattener.auxiliary)
    for head, *body in chain(rules, own):
        calls[head] |= dict.fromkeys(body)
    for signature, external in externals.items():
        calls[signature] = dict.fromkeys(map(_signature, external.inner))
    for start, (goal, _, _, place) in externals.items():
        callers, queue = dict[Signature, Signature](), deque([start])
        while queue and start not in callers:
            caller = queue.popleft()
            queue += (new := [callee for callee in calls[caller] if callee not in callers])
            callers |= dict.fromkeys(new, caller)
        if start in callers:
            cycle = [callers[start]]
            while cycle[-1] != start:
                cycle.append(callers[cycle[-1]])
            names = [spell(each) for each in reversed(cycle) if not each[0].startswith(INTERNAL)]
            kind = "an aggregate" if goal.predicate == AGGREGATE else "negation"
            raise InputError(
                f"{place}: a cycle through {kind}, in `{goal}`: {' -> '.join([names[-1], *names])}"
            )


def spell(signature: Signature) -> str:
    return f"{quote(signature[0])}/{signature[1]}"


def _signature(atom: Atom) -> Signature:
    return atom.predicate, len(atom.args)
