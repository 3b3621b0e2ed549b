"""Explains a false query: for each clause that could give it, the goal that fails."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from reasoner.errors import LimitError
from reasoner.logic.terms import BETWEEN, NOT, Atom, Clause, Term, Var
from reasoner.prover.answers import Found
from reasoner.prover.database.ordering import known_arguments, runnable
from reasoner.prover.database.rows import (
    QUERY,
    Row,
    Rows,
    applied,
    canonical,
    freed,
    shifted,
    unifier,
)
from reasoner.prover.externals import Fault
from reasoner.prover.limits import Limits
from reasoner.prover.program import Program
from reasoner.prover.proof import Proof
from reasoner.prover.solver import Solver

_MAX_CLAUSES = 100  # that are tried for a goal
_NODES_AFTER_FAILURE = 50_000  # for a goal that the query itself never reached
_MAX_DEPTH = 3  # of causes behind causes


@dataclass(frozen=True)
class Miss:
    """How far one clause gets. Its goals have the values of one way in which `held` holds."""

    goal: Atom | None  # None for the query as a whole
    clause: Clause | None
    held: tuple[Atom, ...]
    failed: Atom
    also_failed: int = 0  # further goals that would not hold either
    counter: tuple[Proof, ...] = ()  # for a negation: of what it denies
    value: Term = None  # for a goal that computes a value: what it gives instead
    cause: "Miss | None" = None  # for a goal that has rules: their closest miss


def misses(program: Program, solver: Solver, query: Rows) -> list[Miss]:
    explainer, goals = _Explainer(program, solver), query[1:]
    with suppress(LimitError):
        if explainer.first(goals):
            return []
    found = explainer.of_goal(goals[0], []) if len(goals) == 1 else []
    return found or [miss for miss, _ in explainer.of_body(None, None, goals, [])]


def _is_unconnected(goal: Row, bound: set[int]) -> bool:
    """Goals are explained as written, but one that shares nothing with those before is put off."""
    return not any(known_arguments(goal, bound))


class _Explainer:
    def __init__(self, program: Program, solver: Solver) -> None:
        self._program, self._solver = program, solver
        self._hasty = Solver(program, Limits(_NODES_AFTER_FAILURE))

    def of_goal(self, goal: Row, above: list[Row]) -> list[Miss]:
        program, found = self._program, []
        above = [*above, goal := canonical(goal)]
        if self._optimum(goal) is not None:  # Its clauses may well give the goal's value too.
            return []
        for number in program.matching_rules(goal)[:_MAX_CLAUSES]:
            head, *body = (shifted(row, len(goal)) for row in program.rows[number])
            bindings = unifier(goal, head) or {}
            shown = applied(goal, bindings) if program.is_named(goal[0]) else None
            body = [applied(row, bindings) for row in body]
            found += self.of_body(shown, program.clause(number), body, above)
        return [miss for miss, _ in sorted(found, key=lambda pair: pair[1])]

    def of_body(
        self, head: Row | None, clause: Clause | None, body: Sequence[Row], above: list[Row]
    ) -> list[tuple[Miss, tuple[int, ...]]]:
        """Keeps each goal in turn that holds with those before it. Gives the miss and its rank."""
        program, held, failed, values = self._program, list[Row](), list[Row](), dict[int, int]()
        for goal in runnable(program, body, _is_unconnected):
            if goal not in runnable(program, [*held, goal]):  # It waits for one that failed.
                continue
            with suppress(LimitError):  # Then nothing can be said of it.
                if (found := self.first([*held, goal], self._hasty if failed else None)) is None:
                    failed.append(goal)
                else:
                    held, values = [*held, goal], found[0]
        if not failed:
            return []
        first = applied(failed[0], values)
        miss = Miss(
            self._atom(applied(head, values)) if head else None,
            clause,
            tuple(
                self._atom(applied(goal, values)) for goal in held if not program.is_hidden(goal)
            ),
            self._atom(first),
            len(failed) - 1,
        )
        is_circular = canonical(first) in above
        if first[0] in program.externals:
            with suppress(Fault, LimitError):
                miss = self._with_evidence(miss, first)
        elif (value := self._optimum(canonical(first))) is not None:
            miss = replace(miss, value=value)
        elif len(above) < _MAX_DEPTH and not is_circular:
            miss = replace(miss, cause=next(iter(self.of_goal(first, above)), None))
        return [(miss, (is_circular, len(failed), -len(held)))]

    def _with_evidence(self, miss: Miss, goal: Row) -> Miss:
        program, external = self._program, self._program.externals[goal[0]]
        inputs = program.waits(goal)
        if external.goal.predicate == NOT:
            for name, args in external.inner:
                if found := self.first([(program.symbols[name, len(args)], *inputs)]):
                    return replace(miss, counter=found[1].proofs()[0].premises)
        elif external.output and external.goal.predicate != BETWEEN and min(inputs, default=0) >= 0:
            value = self._solver.externals.value((goal[0], *inputs))
            return replace(miss, value=None if value is None else program.terms([value])[0])
        return miss

    def _optimum(self, goal: Row) -> Term | None:
        """The value that a table with a mode has in place of the goal's."""
        if (optimum := self._program.optima.get(goal[0])) and goal[optimum.position] >= 0:
            with suppress(Fault, LimitError):
                for row, *_ in self._solver.externals.optima(freed(goal, optimum.position)):
                    return self._program.terms([row[optimum.position]])[0]
        return None

    def first(
        self, goals: Sequence[Row], solver: Solver | None = None
    ) -> tuple[dict[int, int], Found] | None:
        names = list(dict.fromkeys(term for goal in goals for term in goal if term < 0))
        with suppress(Fault):  # It does not count, since the rest of the body fails.
            if (found := (solver or self._solver).solve(((QUERY, *names), *goals), False)).number:
                own = zip(names, found.columns, strict=True)
                return {name: column[0] for name, column in own if column[0] >= 0}, found
            if found.cut_off:
                raise LimitError(found.cut_off)
        return None

    def _atom(self, row: Row) -> Atom:
        atom = self._program.atom(row)
        if row[0] in self._program.externals:
            return atom
        own = (
            Var("_") if t < 0 and row.count(t) == 1 else a
            for t, a in zip(row[1:], atom.args, strict=True)
        )
        return Atom(atom.predicate, tuple(own))
