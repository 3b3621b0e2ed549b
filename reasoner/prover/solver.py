"""Complete search: takes turns between best-first search, tabling and sets, as a query needs."""

import math
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple, Protocol

from reasoner.errors import LimitError
from reasoner.prover.backward.best_first import BestFirst
from reasoner.prover.backward.confident import MostConfident
from reasoner.prover.backward.consumers import proofs_of
from reasoner.prover.backward.search import DepthFirst
from reasoner.prover.backward.strategies import FailFirst, Scorer, Strategy
from reasoner.prover.backward.tabling import Tabled
from reasoner.prover.externals import Externals, Fault, Nesting
from reasoner.prover.index import Entry
from reasoner.prover.limits import FLOUNDERED, MEMORY_LIMIT, SPENT, Limits
from reasoner.prover.program import Program
from reasoner.prover.proof import Proof
from reasoner.prover.rows import QUERY, SAME, Row, most_general

if TYPE_CHECKING:
    from reasoner.prover.sets.evaluation import Sets

_USUAL_NODES = 20_000  # in the order of a guide's priorities, before any other turn
_UNTABLED_NODES = 10_000  # for a query that tabling could not settle
# Whether a turn is best-first, and its nodes. That search finds a short proof soonest, and tabling
# soonest shows that there is none.
_TURNS = ((True, 500), (False, 2000), (True, 10_000), (False, math.inf))
# Sets need NumPy, and pay only for a query that is larger than these.
_TABLED_NODES, _MANY_CLAUSES = 20_000, 20_000


class Found(NamedTuple):
    """Distinct answers, of which none is an instance of another."""

    number: int
    columns: Sequence[Sequence[int]]  # for each variable of the query's head
    proofs: Callable[[], tuple[Proof, ...]]  # of each goal, for the first answer
    nodes: int
    cut_off: str | None  # why the search is incomplete


class _Search(Protocol):
    nodes: int
    cut_off: str | None

    def proofs(self) -> tuple[Proof, ...]: ...


class Solver:
    """A query is a clause whose head has the variables that are asked for."""

    def __init__(
        self,
        program: Program,
        limits: Limits,
        scorer: Scorer | None = None,
        priorities: Mapping[int, float] | None = None,
        *,
        nesting: Nesting | None = None,
        cycle: Container[int] = (),
    ) -> None:
        """
        Args:
            priorities: Of rules. A first answer is looked for in their order.
            nesting: For a solver inside another.
            cycle: The predicates with a mode that it works out itself.
        """
        self._program, self._limits, self._nesting = program, limits, nesting or Nesting({}, set())
        self._by_cycle: dict[frozenset[int], Solver] = {}
        self.externals = Externals(program, limits, self._nesting, self._inner)
        self.strategy = FailFirst(program, self.externals, scorer)
        self._tabled = Tabled(program, self.strategy.order, self.externals, limits, cycle)
        self._usual = priorities and MostConfident(program, priorities, self.externals, limits)

    def solve(self, query: tuple[Row, ...], all_answers: bool, *, is_dense: bool = False) -> Found:
        """Raises Fault for an arithmetic error in a body whose other goals hold.

        If the program `is_dense`, as learned rules are, sets take a query without a short proof.
        """
        if self._tabled.faults:  # of a search that was given up
            self._tabled.forget()
        if only_tabled := self._program.has_optima(query):
            answers = self._tabled.answers(query, self._limits.nodes)
            found = _collect(self._tabled, answers, all_answers)
        else:
            found = self._all(query) if all_answers else self._first(query, is_dense)
        try:
            if self._tabled.faults and (all_answers or not found.number):
                self._confirm_faults()
        except LimitError as error:
            found = found._replace(cut_off=str(error))
        finally:
            if self._tabled.faults or found.cut_off == MEMORY_LIMIT:
                self._tabled.forget()  # Or the next query would miss the errors in its tables.
        left = 0 if only_tabled else self._limits.nodes - found.nodes
        if found.cut_off != FLOUNDERED or (found.number and not all_answers) or left <= 0:
            return found
        # A table cannot hold a test that waits for a goal of its caller. A goal list can.
        more = self.depth_first(self.strategy, query, all_answers, min(_UNTABLED_NODES, left))
        best = more if more.cut_off is None or not found.number else found
        return best._replace(nodes=found.nodes + more.nodes, cut_off=more.cut_off and FLOUNDERED)

    def every(self, query: tuple[Row, ...]) -> tuple[int, Sequence[Sequence[int]]]:
        """The number of all answers, and their columns. Raises LimitError if it is cut off."""
        found = self.solve(query, all_answers=True)
        if found.cut_off and not (found.number and len(query[0]) == 1):
            raise LimitError(found.cut_off)
        return found.number, found.columns

    def optima(self, pattern: Row) -> list[Entry]:
        """Only rules on a cycle with the predicate may see values that are not yet the best."""
        if (cycle := self._program.cycles[pattern[0]]) not in self._by_cycle:
            inside = Solver(self._program, self._limits, nesting=self._nesting, cycle=cycle)
            self._by_cycle[cycle] = inside
        (solver := self._by_cycle[cycle]).every(((QUERY, *pattern[1:]), pattern))
        return solver._tabled.answers_of(pattern)

    def depth_first(
        self,
        strategy: Strategy,
        query: tuple[Row, ...],
        all_answers: bool,
        max_nodes: float,
        max_depth: int | None = None,
    ) -> Found:
        search = DepthFirst(self._program, strategy, query, max_nodes, max_depth)
        return _collect(search, search.answers(), all_answers)

    def _first(self, query: tuple[Row, ...], is_dense: bool) -> Found:
        nodes, tabled = 0, self._tabled
        if search := self._usual:
            answers = search.answers(query, min(_USUAL_NODES, self._limits.nodes))
            if answer := next(filter(None, answers), None):
                proofs = partial(proofs_of, self._program, answer[0], {})
                return Found(
                    1, list(zip(answer[0][0][1:], strict=True)), proofs, search.nodes, None
                )
            nodes = search.nodes
            if nodes >= self._limits.nodes or not (search.cut_off or search.has_faults):
                return Found(0, [], tuple, nodes, search.cut_off)
        for best_first, allowance in _TURNS:
            if is_dense and allowance == self._limits.nodes == math.inf:
                every = self._all(query)
                columns = [column[:1] for column in every.columns]
                return Found(
                    min(every.number, 1), columns, every.proofs, nodes + every.nodes, every.cut_off
                )
            turn = BestFirst(self._program, self.strategy) if best_first else tabled
            try:
                found = _collect(
                    turn, turn.answers(query, min(allowance, self._limits.nodes - nodes))
                )
            except Fault:  # Only tabling can tell whether it counts.
                continue
            nodes += found.nodes
            is_final = found.cut_off in SPENT or nodes >= self._limits.nodes
            if found.number or not found.cut_off or is_final:
                break
        return found._replace(nodes=nodes)

    def _all(self, query: tuple[Row, ...]) -> Found:
        tabled, begun = self._tabled, Found(0, [], tuple, 0, None)
        if self._limits.nodes == math.inf:
            is_bound = any(term >= 0 for row in query[1:] for term in row[1:])
            if is_bound or self._program.num_clauses < _MANY_CLAUSES:
                begun = _collect(tabled, tabled.answers(query, _TABLED_NODES), True)
                if begun.nodes < _TABLED_NODES:
                    return begun
            if whole := self._sets.answers(query):
                return _further(begun, Found(*whole[:3], self._sets.nodes, whole[3]))
        return _further(begun, _collect(tabled, tabled.answers(query, self._limits.nodes), True))

    @cached_property
    def _sets(self) -> "Sets":
        from reasoner.prover.sets.evaluation import Sets

        return Sets(self._program, self.externals, self._limits)

    def _confirm_faults(self) -> None:
        """Goals that wait for the missing value are passed over. More faults may turn up."""
        seen = set()
        for fault, rest in self._tabled.faults:
            if (goals := runnable(self._program, rest)) not in seen:
                seen.add(goals)
                answers = self._tabled.answers(((QUERY,), *goals), self._limits.nodes)
                if list(answers):
                    raise fault
        self._tabled.faults.clear()

    def _inner(self, nesting: Nesting) -> "Solver":
        return Solver(self._program, self._limits, nesting=nesting)


def _further(first: Found, second: Found) -> Found:
    """A second search may reach a limit before it gets as far as the first."""
    best = first if second.cut_off and first.number > second.number else second
    return best._replace(nodes=first.nodes + second.nodes, cut_off=second.cut_off)


def lenient_tests(program: Program) -> Callable[[Row], list[Row]]:
    """For training: the instances of a test, which fails if it waits, errs or takes long."""
    externals = Solver(program, Limits(_UNTABLED_NODES)).externals

    def instances(pattern: Row) -> list[Row]:
        try:
            return externals(pattern) or []
        except (Fault, LimitError):
            return []

    return instances


def runnable(program: Program, goals: Sequence[Row]) -> tuple[Row, ...]:
    """With each test after what binds it. One that nothing binds is left out."""
    order, left, bound = [], list(goals), set[int]()

    def is_ready(goal: Row) -> bool:
        if goal[0] == SAME:
            return any(term >= 0 or term in bound for term in goal[1:])
        return all(term >= 0 or term in bound for term in program.waits(goal))

    while goal := next(filter(is_ready, left), None):
        left.remove(goal)
        order.append(goal)
        bound.update(goal)
    return (*order, *(goal for goal in left if goal[0] == SAME))


def _collect(search: _Search, answers: Iterator[Row], all_answers: bool = False) -> Found:
    """The first answer, which has its proofs, is an instance of no other."""
    found: dict[Row, None] = {}
    first: Row = ()
    proofs: tuple[Proof, ...] = ()
    try:
        for answer in answers:
            if not found or (
                min(answer) < 0 and answer != first and most_general([first, answer]) == [answer]
            ):
                first, proofs = answer, search.proofs()
            found[answer] = None
            if not all_answers:
                break
    except LimitError as error:
        search.cut_off = str(error)
    rows = most_general(list({first: None} | found)) if found else []
    columns = list(zip(*rows, strict=True))[1:]
    return Found(len(rows), columns, lambda: proofs, search.nodes, search.cut_off)
