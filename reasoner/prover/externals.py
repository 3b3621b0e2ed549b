"""Evaluates the goals that have no clauses: tests, arithmetic, negations and aggregates."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import repeat
from typing import Any, NamedTuple, Protocol

from reasoner.logic import arithmetic, order
from reasoner.logic.arithmetic import ArithmeticFault, Value
from reasoner.logic.flattening import External
from reasoner.logic.goals import signature_of, spell
from reasoner.logic.terms import (
    AGGREGATE,
    BETWEEN,
    COMPARISONS,
    IDENTITIES,
    IS,
    NOT,
    ORDERS,
    Atom,
    Term,
    Var,
    variables,
)
from reasoner.logic.unification import substitute
from reasoner.prover.database.index import Entry, Index
from reasoner.prover.database.rows import DIFFERS, QUERY, Row, Rows, applied, freed
from reasoner.prover.limits import Limits
from reasoner.prover.program import Program

_MAX_DEPTH = 16  # of searches inside searches on Python's stack; deeper ones wait in a list


class Fault(Exception):
    """An arithmetic error, or a value that depends on itself. Its message names the place."""


class Inner(Protocol):
    """Solves what a goal has to know in full."""

    def every(self, query: Rows) -> tuple[int, Sequence[Sequence[int]]]:
        """From a query, as a clause, to the number of all its answers and their columns."""

    def optima(self, pattern: Row) -> list[Entry]:
        """The answers that a table with a mode keeps, for a call that leaves their value free."""


class Nesting(NamedTuple):
    """What searches inside each other share. Goals are an external with its inputs, or a call."""

    known: dict[Row, Any]  # each goal's result, or its Fault
    begun: set[Row]
    depth: int = 0


class _TooDeep(Exception):
    """The outermost search has to solve this goal first, and then start again."""

    def __init__(self, goal: Row) -> None:
        self.goal = goal


class Externals:
    def __init__(
        self, program: Program, limits: Limits, nesting: Nesting, inner: Callable[[Nesting], Inner]
    ) -> None:
        self._program, self._limits = program, limits
        self._nesting, self._make_inner = nesting, inner

    def __call__(self, pattern: Row) -> list[Row] | None:
        """The instances that hold; None if the goal has to wait.

        Raises:
            Fault: If it has no value.
            LimitError: If a search inside it is cut off.
        """
        if pattern[0] == DIFFERS and pattern[1] == pattern[2]:
            return []
        inputs = self._program.waits(pattern)
        if min(inputs, default=0) < 0:
            return None
        if pattern[0] == DIFFERS:
            return [pattern]
        given = pattern[: 1 + len(inputs)]
        if given != pattern and self._program.externals[given[0]].goal.predicate == BETWEEN:
            found = self._evaluated(given, self._between, pattern[-1])
            return [(*given, value) for value in found or ()]
        if (value := self.value(given)) is None or given == pattern:
            return [pattern] * (value is not None)
        return [(*given, value)] * (pattern[-1] < 0 or pattern[-1] == value)

    def value(self, given: Row) -> int | None:
        """The symbol that an external gives for its inputs. None if it fails; 0 if a test holds."""
        if self._program.externals[given[0]].inner:
            return self._settled(given)
        return self._evaluated(given, self._evaluate)

    def optima(self, pattern: Row) -> list[Entry]:
        """The answers of a predicate that keeps only the least or the greatest values."""
        position = self._program.optima[pattern[0]].position
        return self._settled(freed(pattern, position)).matching(pattern)

    @cached_property
    def _inner(self) -> Inner:
        return self._make_inner(self._nesting._replace(depth=self._nesting.depth + 1))

    def _settled(self, goal: Row) -> Any:
        """The result of a goal that takes a search of its own."""
        if goal not in (known := self._nesting.known):
            if goal in self._nesting.begun:
                raise Fault(
                    f"{self._place(goal)}a cycle through an aggregate:"
                    f" `{self._shown(goal)}` depends on itself"
                )
            if self._nesting.depth == _MAX_DEPTH:
                raise _TooDeep(goal)
            self._settle([goal])
        if isinstance(known[goal], Fault):
            raise Fault(*known[goal].args)
        return known[goal]

    def _settle(self, waiting: list[Row]) -> None:
        known, begun = self._nesting.known, self._nesting.begun
        try:
            while waiting:
                begun.add(goal := waiting[-1])
                try:
                    known[goal] = self._search(goal)
                except Fault as fault:
                    known[goal] = Fault(*fault.args)
                except _TooDeep as deeper:
                    if self._nesting.depth:
                        raise
                    self._limits.check()
                    waiting.append(deeper.goal)
                    continue
                begun.remove(waiting.pop())
        finally:
            begun.difference_update(waiting)

    def _search(self, goal: Row) -> Index | int | None:
        if goal[0] in self._program.externals:
            return self._evaluated(goal, self._evaluate)
        index = Index()
        for answer in self._inner.optima(goal):
            index.add(answer)
        return index

    def _place(self, goal: Row) -> str:
        external = self._program.externals.get(goal[0])
        return f"{external.place}: " if external else ""

    def _shown(self, goal: Row) -> Atom:
        return self._program.atom((*goal, -1) if goal[0] in self._program.externals else goal)

    def _evaluated(self, given: Row, function: Callable[..., Any], *more: int) -> Any:
        external = self._program.externals[given[0]]
        values = dict(zip(external.inputs, self._program.terms(given[1:]), strict=True))
        if None in values.values() and not external.inner:  # An empty cell is no value.
            return None
        try:
            return function(external, given[1:], values, *more)
        except ArithmeticFault as error:
            goal = substitute(external.goal, values)
            raise Fault(f"{external.place}: {error}, in `{goal}`") from None

    def _evaluate(self, external: External, inputs: Row, values: dict[Var, Term]) -> int | None:
        name, parts, numerals = external.goal.predicate, external.goal.parts, self._program.numerals
        if name == IS:
            return self._symbol(arithmetic.evaluate(parts[1], values, numerals))
        if name == AGGREGATE:
            return self._aggregate(external, inputs, values)
        if name == NOT:
            return None if any(self._answers(head, inputs)[0] for head in external.inner) else 0
        if name in COMPARISONS:
            a, b = (arithmetic.evaluate(part, values, numerals) for part in parts)
            return 0 if arithmetic.compare(name, a, b) else None
        terms = [values.get(part, part) for part in parts]
        if name in IDENTITIES:
            holds = (terms[0] == terms[1]) == (name == "==")
        elif name in ORDERS:
            holds = order.in_order(name, terms[0], terms[1], numerals)
        elif name in order.TYPES:
            holds = order.has_type(name, terms[0], numerals)
        elif name == BETWEEN:
            holds = arithmetic.evaluate(terms[2], {}, numerals) in self._integers(external, values)
        else:
            return next(map(self._symbol, self._integers(external, values)), None)
        return 0 if holds else None

    def _between(self, external: External, _: Row, values: dict[Var, Term], last: int) -> list[int]:
        """The symbols of its range; or only the `last` argument, if the caller binds that."""
        if last == self._program.symbols.get(None):
            return []
        if last < 0:
            return list(map(self._symbol, arithmetic.listed(self._integers(external, values))))
        values |= zip(
            variables([Atom("", external.output)]), self._program.terms([last]), strict=True
        )
        return [last] * (self._evaluate(external._replace(computed=None), (), values) is not None)

    def _integers(self, external: External, values: dict[Var, Term]) -> range:
        name, terms = external.goal.predicate, [values.get(p, p) for p in external.goal.parts]
        if name == BETWEEN and terms[1] in ("inf", "infinite"):
            terms[1] = arithmetic.INFINITE
        given = [
            None if at == external.computed else arithmetic.evaluate(t, {}, self._program.numerals)
            for at, t in enumerate(terms)
        ]
        return arithmetic.integers(name, given)

    def _aggregate(self, external: External, inputs: Row, values: dict[Var, Term]) -> int | None:
        """As in Prolog, an answer counts once for each branch that gives it."""
        (kind, summed), program = external.goal.parts[0], self._program
        found = [(head, *self._answers(head, inputs)) for head in external.inner]
        if kind == "count" and not program.repeats.merged:
            return self._symbol(sum(number for _, number, _ in found))
        numbers: list[Value] = []
        spellings, needed = set(), variables([Atom("", summed)])
        for head, number, columns in found:
            own = variables([head])[len(inputs) :]
            if kind == "sum" and program.repeats.merged:
                self._check_repeats(external, head, needed)
            for row in self._each(
                head, inputs, zip(*columns, strict=True) if own else [()] * number
            ):
                values.update(zip(own, program.terms(row), strict=True))
                if kind == "count":
                    numbers.append(1)
                elif all(values[variable] is not None for variable in needed):
                    numbers.append(arithmetic.evaluate(summed[0], values, program.numerals))
                    if program.numerals and kind != "sum" and summed[0] in values:
                        spellings.add((numbers[-1], str(values[summed[0]])))
        if kind == "count":
            return self._symbol(len(numbers))
        if (result := arithmetic.aggregate(kind, numbers)) is None:
            return None
        names = [name for number, name in spellings if number == result]  # The least may be 1.50.
        return program.symbols[min(names)] if names else self._symbol(result)

    def _each(self, head: Atom, inputs: Row, answers: Iterable[Row]) -> Iterator[Row]:
        """An answer comes as often as the tables have its rows."""
        weights = self._program.repeats.weights
        own, *body = self._clause(head) if weights else [()]
        goals = [
            goal for goal in body if goal[0] in weights and goal[0] not in self._program.optima
        ]
        if not goals:
            yield from answers
        for answer in answers if goals else ():
            bindings = dict(zip(own[1:], inputs + answer, strict=True))
            times = math.prod(weights[goal[0]].get(applied(goal, bindings), 1) for goal in goals)
            yield from repeat(answer, times)

    def _check_repeats(self, external: External, head: Atom, summed: list[Var]) -> None:
        own, *body = self._clause(head)
        terms = dict(zip(head.args, own[1:], strict=True))
        if table := self._program.repeats.lost(body, (terms[variable] for variable in summed)):
            name = spell(self._program.symbols.names[table])
            raise Fault(
                f"{external.place}: {name} has equal rows, which a rule merges before"
                f" `{external.goal}` adds them up; call {name} in the aggregate itself, add a"
                " column that tells its rows apart, or remove the repeats"
            )

    def _clause(self, head: Atom) -> Rows:
        (number,) = self._program.rules_of(self._program.symbols[signature_of(head)])
        return self._program.rows[number]

    def _symbol(self, number: Value) -> int:
        return self._program.symbols[arithmetic.constant(number, self._program.numerals)]

    def _answers(self, head: Atom, inputs: Row) -> tuple[int, Sequence[Sequence[int]]]:
        own = range(-1, len(inputs) - len(head.args) - 1, -1)
        symbol = self._program.symbols[head.predicate, len(head.args)]
        return self._inner.every(((QUERY, *own), (symbol, *inputs, *own)))
