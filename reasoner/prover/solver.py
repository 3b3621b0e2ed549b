"""Complete search: which of the searches a query gets, and for how long.

For a first answer, best-first search and tabling take turns. For all answers, tabling starts, and
evaluation by sets takes over if the query proves large.
"""

import math
from collections.abc import Callable, Container, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from reasoner.errors import LimitError
from reasoner.prover.answers import Found, Search, collect
from reasoner.prover.backward.best_first import BestFirst
from reasoner.prover.backward.depth_first import DepthFirst
from reasoner.prover.backward.strategies import FailFirst, Scorer
from reasoner.prover.database.index import Entry
from reasoner.prover.database.rows import QUERY, Row, Rows
from reasoner.prover.externals import Externals, Fault, Nesting
from reasoner.prover.limits import FLOUNDERED, MEMORY_LIMIT, SPENT, Limits
from reasoner.prover.program import Program
from reasoner.prover.tabling.agendas import MostConfidentFirst, NewestFirst
from reasoner.prover.tabling.search import Tabled

if TYPE_CHECKING:
    from reasoner.prover.sets.evaluation import Sets

# Best-first search finds a short proof soonest, and tabling soonest shows that there is none. These
# are the nodes of their turns, in that order, before tabling goes on to the end.
_TURNS = (500, 2000, 10_000)
_PRIORITY_NODES = 20_000  # in the order of a guide's priorities, before those turns
_UNTABLED_NODES = 10_000  # for a query that tabling could not settle
# Sets need NumPy, and pay only for a query that is larger than these.
_TABLED_NODES, _MANY_CLAUSES = 20_000, 20_000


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
            priorities: Of rules. A first answer is looked for as if they were confidences.
            nesting: For a solver inside another.
            cycle: The predicates with a mode that it works out itself.
        """
        self._program, self._limits, self._nesting = program, limits, nesting or Nesting({}, set())
        self._by_cycle: dict[frozenset[int], Solver] = {}
        self.externals = Externals(program, limits, self._nesting, self._inner)
        self.strategy = FailFirst(program, self.externals, scorer)
        agenda = NewestFirst(self.strategy.rules)
        self._tabled = Tabled(program, agenda, self.externals, limits, cycle)
        self._all_tabled = [self._tabled]
        best_first = BestFirst(program, self.strategy)
        searches: list[Search] = [best_first, self._tabled, best_first]
        self._turns = list(zip(searches, _TURNS, strict=True))
        if priorities:
            guided = Tabled(
                program, MostConfidentFirst(program, priorities), self.externals, limits
            )
            self._all_tabled.append(guided)
            self._turns.insert(0, (guided, _PRIORITY_NODES))

    def solve(self, query: Rows, all_answers: bool, *, is_dense: bool = False) -> Found:
        """Raises Fault for an arithmetic error in a body whose other goals hold.

        If the program `is_dense`, as learned rules are, sets take a query without a short proof.
        """
        for search in self._all_tabled:
            if search.faults:  # This query would not meet the errors behind its tables.
                search.forget()
        if has_optima := self._program.has_optima(query):
            found = collect(self._tabled, query, self._limits.nodes, all_answers=all_answers)
        else:
            found = self._all(query) if all_answers else self._first(query, is_dense)
        if found.number and not all_answers:
            return found
        for search in self._all_tabled:
            if search.faults and (cut_off := search.raise_faults()):
                found = found._replace(cut_off=cut_off)
            if found.cut_off == MEMORY_LIMIT:
                search.forget()
        if found.cut_off == FLOUNDERED and not has_optima and found.nodes < self._limits.nodes:
            return self._without_tables(query, all_answers, found)
        return found

    def every(self, query: Rows) -> tuple[int, Sequence[Sequence[int]]]:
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

    def _first(self, query: Rows, is_dense: bool) -> Found:
        nodes, max_nodes = 0, self._limits.nodes
        for search, allowance in self._turns:
            with suppress(Fault):  # Only tabling can tell whether it counts.
                found = collect(search, query, min(allowance, max_nodes - nodes))
                nodes += found.nodes
                if found.number or found.cut_off in (None, *SPENT) or nodes >= max_nodes:
                    return found._replace(nodes=nodes)
        if is_dense and max_nodes == math.inf:
            found = self._all(query)
            firsts = [column[:1] for column in found.columns]
            found = found._replace(number=min(found.number, 1), columns=firsts)
        else:
            found = collect(self._tabled, query, max_nodes - nodes)
        return found._replace(nodes=nodes + found.nodes)

    def _all(self, query: Rows) -> Found:
        begun = Found()
        if self._limits.nodes == math.inf:
            is_bound = any(term >= 0 for row in query[1:] for term in row[1:])
            if is_bound or self._program.num_clauses < _MANY_CLAUSES:
                begun = collect(self._tabled, query, _TABLED_NODES, all_answers=True)
                if begun.nodes < _TABLED_NODES:
                    return begun
            if by_sets := self._sets.answers(query):
                return _further(begun, by_sets)
        return _further(begun, collect(self._tabled, query, self._limits.nodes, all_answers=True))

    def _without_tables(self, query: Rows, all_answers: bool, tabled: Found) -> Found:
        """A table cannot hold a test that waits for a goal of its caller. A goal list can."""
        max_nodes = min(_UNTABLED_NODES, self._limits.nodes - tabled.nodes)
        search = DepthFirst(self._program, self.strategy)
        more = collect(search, query, max_nodes, all_answers=all_answers)
        best = more if more.cut_off is None or not tabled.number else tabled
        return best._replace(nodes=tabled.nodes + more.nodes, cut_off=more.cut_off and FLOUNDERED)

    @cached_property
    def _sets(self) -> "Sets":
        from reasoner.prover.sets.evaluation import Sets

        return Sets(self._program, self.externals, self._limits)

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
