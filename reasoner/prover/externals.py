"""Evaluates the goals that have no clauses: tests, arithmetic, negations and aggregates."""

from collections.abc import Callable, Sequence
from functools import cached_property

from reasoner.logic import arithmetic
from reasoner.logic.arithmetic import ArithmeticFault, Number
from reasoner.logic.flattening import External
from reasoner.logic.terms import AGGREGATE, IDENTITIES, IS, NOT, Atom, Term, Var, variables
from reasoner.logic.unification import substitute
from reasoner.prover.program import DIFFERS, QUERY, Program
from reasoner.prover.rows import Row

# From a query, as a clause, to the number of all its answers and their columns.
Solve = Callable[[tuple[Row, ...]], tuple[int, Sequence[Sequence[int]]]]


class Fault(Exception):
    """An arithmetic error. Its message names the place."""


class Externals:
    """`inner` makes the solver for what negations and aggregates hold, which is stratified."""

    def __init__(self, program: Program, inner: Callable[[], Solve]) -> None:
        self._program, self._inner = program, inner
        self._known: dict[Row, int | None] = {}  # by an external and its inputs

    def __call__(self, pattern: Row) -> list[Row] | None:
        """The instance that holds, if any; None if the goal has to wait.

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
        if (value := self.value(given)) is None or given == pattern:
            return [pattern] * (value is not None)
        return [(*given, value)] * (pattern[-1] < 0 or pattern[-1] == value)

    def value(self, given: Row) -> int | None:
        """The symbol that an external gives for its inputs. None if it fails; 0 if a test holds."""
        if given in self._known:
            return self._known[given]
        program, external = self._program, self._program.externals[given[0]]
        values = dict(zip(external.inputs, program.terms(given[1:]), strict=True))
        try:
            found = self._evaluate(external, given[1:], values)
        except ArithmeticFault as error:
            goal = substitute(external.goal, values)
            raise Fault(f"{external.place}: {error}, in `{goal}`") from None
        if external.inner:
            self._known[given] = found
        return found

    @cached_property
    def _solve(self) -> Solve:
        return self._inner()

    def _evaluate(self, external: External, inputs: Row, values: dict[Var, Term]) -> int | None:
        name, parts, numerals = external.goal.predicate, external.goal.parts, self._program.numerals
        if name == IS:
            return self._symbol(arithmetic.evaluate(parts[1], values, numerals))
        if name == AGGREGATE:
            return self._aggregate(external, inputs, values)
        if name == NOT:
            holds = not any(self._answers(head, inputs)[0] for head in external.inner)
        elif name in IDENTITIES:
            left, right = (values.get(part, part) for part in parts)
            holds = (left == right) == (name == "==")
        else:
            a, b = (arithmetic.evaluate(part, values, numerals) for part in parts)
            holds = arithmetic.compare(name, a, b)
        return 0 if holds else None

    def _aggregate(self, external: External, inputs: Row, values: dict[Var, Term]) -> int | None:
        """As in Prolog, an answer counts once for each branch that gives it."""
        (kind, summed), program = external.goal.parts[0], self._program
        found = [(head, *self._answers(head, inputs)) for head in external.inner]
        if kind == "count":
            return self._symbol(sum(number for _, number, _ in found))
        numbers, spellings = [], set()
        for head, number, columns in found:
            own = variables([head])[len(inputs) :]
            for row in zip(*map(program.terms, columns), strict=True) if own else [()] * number:
                values.update(zip(own, row, strict=True))
                numbers.append(arithmetic.evaluate(summed[0], values, program.numerals))
                if program.numerals and kind != "sum" and summed[0] in values:
                    spellings.add((numbers[-1], str(values[summed[0]])))
        if (result := arithmetic.aggregate(kind, numbers)) is None:
            return None
        names = [name for number, name in spellings if number == result]  # The least may be 1.50.
        return program.symbols[min(names)] if names else self._symbol(result)

    def _symbol(self, number: Number) -> int:
        return self._program.symbols[arithmetic.constant(number, self._program.numerals)]

    def _answers(self, head: Atom, inputs: Row) -> tuple[int, Sequence[Sequence[int]]]:
        own = range(-1, len(inputs) - len(head.args) - 1, -1)
        symbol = self._program.symbols[head.predicate, len(head.args)]
        return self._solve(((QUERY, *own), (symbol, *inputs, *own)))
