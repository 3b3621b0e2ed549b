"""Tabled evaluation: each call is solved once and its answers are shared, so every search ends.

A call is answered from the table of its predicate's most general call where there is one, so that a
query for everything costs no more than bottom-up evaluation.

A table with a mode keeps the best value of each key. It passes its improvements on in rounds, as
Bellman and Ford do, since depth first the same key could improve exponentially often.
"""

from collections.abc import Callable, Container, Iterator
from itertools import islice, repeat
from typing import Any

from reasoner.logic.order import rank
from reasoner.prover.backward.consumers import Consumer, State, calling, proofs_of, start
from reasoner.prover.backward.ordering import Plan, Planner
from reasoner.prover.externals import Externals, Fault
from reasoner.prover.index import Entry, Index
from reasoner.prover.limits import FLOUNDERED, NODE_LIMIT, Limits
from reasoner.prover.program import BUILT_IN, Program
from reasoner.prover.proof import Proof
from reasoner.prover.rows import (
    Row,
    bound_positions,
    canonical,
    common_instance,
    freed,
    picker,
    shifted,
)

_Work = Iterator[tuple[Consumer, Entry | None]]

_NODES_BETWEEN_CHECKS = 8192  # of the limits
_MANY = 8  # answers, from which `_fruitful` pays


class _Table:
    __slots__ = ("answers", "best", "closed", "consumers", "index", "narrower", "pattern", "rows")

    def __init__(self, pattern: Row) -> None:
        self.pattern = pattern
        self.answers: list[Entry] = []
        self.rows: set[Row] = set()
        self.consumers: list[Consumer] = []
        self.closed = False  # no further answer can matter
        self.best: dict[Row, Entry] | None = None  # with a mode: by the rest of the row
        # For a most general call: the tables that it feeds, by bound positions and their values.
        self.index: Index | None = None
        self.narrower: dict[Row, dict[Row, list[_Table]]] = {}


class Tabled:
    """Solves queries one after another, keeping the tables of each that ran to its end.

    A node is a call, or an answer consumed.
    """

    def __init__(
        self,
        program: Program,
        order: Callable[[Row, list[int]], list[int]],
        externals: Externals,
        limits: Limits,
        cycle: Container[int] = (),
    ) -> None:
        """Of the predicates with a mode, it works out those in `cycle`, and asks for the others."""
        self._optima = program.optima
        self._asked = {predicate for predicate in program.optima if predicate not in cycle}
        self._improved: dict[tuple[_Table, Row], Entry] = {}  # in this round
        self._program, self._externals, self._limits = program, externals, limits
        self._order = order
        self._planner = Planner(program)
        self._tables: dict[Row, _Table] = {}
        self._general: dict[int, _Table] = {}
        self._agenda: list[_Work] = []
        self._open: list[_Table] = []  # made for the present query
        self._states: set[State] = set()
        self._latest: Any = None
        self._max_nodes = self._pause = 0.0
        self.faults: list[tuple[Fault, tuple[Row, ...]]] = []  # each with the goals after it
        self.nodes = 0
        self.cut_off: str | None = None

    def answers(self, query: tuple[Row, ...], max_nodes: float) -> Iterator[Row]:
        """The distinct instances of the head of `query`, a clause."""
        self._discard_unfinished()
        agenda, root = self._agenda, _Table(query[0])
        agenda.append(iter([(start(self._planner, root, BUILT_IN, query), None)]))
        self.nodes, self.cut_off, self._max_nodes = 0, None, max_nodes
        self._pause = min(max_nodes, _NODES_BETWEEN_CHECKS)
        while agenda or self._next_round():
            height = len(agenda)
            for consumer, answer in agenda[-1]:
                table, plan, called, terms, fill, _, _ = consumer
                if table.closed:
                    continue
                if self.nodes >= self._pause and self._is_spent():
                    return
                if answer is not None and fill is not None:
                    self.nodes += 1
                    if min(row := answer[0]) >= 0:
                        terms = fill(terms + row)
                    else:
                        terms = canonical(fill(terms + shifted(row, -min(terms))))
                if called < len(plan.goals):
                    if self.nodes >= max_nodes:
                        self.cut_off = NODE_LIMIT
                        return
                    self._call(consumer, answer, terms)
                elif (row := plan.head(terms)) in table.rows or (
                    min(row) < 0 and (row := canonical(row)) in table.rows
                ):
                    continue
                elif table.best is not None:
                    self._improve(table, (row, consumer, answer))
                else:
                    self._add(table, (row, consumer, answer))
                    if table is root:
                        self._latest = table.answers[-1]
                        yield row
                if len(agenda) > height:
                    break
            else:
                agenda.pop()
        if self.cut_off is None:
            for table in self._open:
                table.closed, table.consumers, table.narrower = True, [], {}
                if table.best is not None:
                    table.answers = list(table.best.values())
            self._open = []

    def answers_of(self, pattern: Row) -> list[Entry]:
        """Of a call that a finished query has made."""
        return self._tables[pattern].answers

    def proofs(self) -> tuple[Proof, ...]:
        """A proof of each goal of the query, for the answer that was just yielded."""
        return proofs_of(self._program, self._latest, {})

    def forget(self) -> None:
        """Drops all tables."""
        self._discard_unfinished()
        self._tables, self._general, self.faults = {}, {}, []

    def _is_spent(self) -> bool:
        if self.nodes >= self._max_nodes:
            self.cut_off = NODE_LIMIT
            return True
        self._limits.check()
        self._pause = min(self._max_nodes, self.nodes + _NODES_BETWEEN_CHECKS)
        return False

    def _discard_unfinished(self) -> None:
        for table in self._open:
            del self._tables[table.pattern]
            if self._general.get(table.pattern[0]) is table:
                del self._general[table.pattern[0]]
        self._open, self._agenda, self._states, self._improved = [], [], set(), {}

    def _call(self, earlier: Consumer, consumed: Entry | None, terms: Row) -> None:
        if (call := calling(earlier, consumed, terms, self._states)) is None:
            return
        self.nodes += 1
        (pattern, consumer), (_, plan, called) = call, earlier[:3]
        if self._program.is_test(pattern[0]) or pattern[0] in self._asked:
            answers = self._test(pattern, plan, called, terms)
        elif pattern[0] not in self._program.rules and pattern[0] not in self._optima:
            answers = self._program.matching_facts(pattern)
        elif (general := self._general.get(pattern[0])) and general.closed:
            assert general.index is not None
            answers = general.index.matching(pattern)
        else:
            source = self._tables.get(pattern) or self._open_table(pattern)
            answers = source.answers
            if not source.closed:
                source.consumers.append(consumer)
        if len(answers) > _MANY and called + 1 == len(plan.goals):
            self._agenda.append(self._fruitful(consumer, answers[:]))
        elif answers:
            self._agenda.append(zip(repeat(consumer), islice(answers, len(answers))))

    def _fruitful(self, consumer: Consumer, answers: list[Entry]) -> _Work:
        """For a clause's last goal: consumes at once the answers that give the table nothing."""
        table, plan, _, terms, fill, _, _ = consumer
        assert fill is not None
        head = picker(plan.head(fill(tuple(range(len(terms) + len(answers[0][0]))))))
        for answer in answers:
            if table.closed:
                return
            row = head(terms + answer[0])
            if row in table.rows and min(row) >= 0 and self.nodes < self._max_nodes:
                self.nodes += 1
            else:
                yield consumer, answer

    def _test(self, pattern: Row, plan: Plan, called: int, terms: Row) -> list[Entry]:
        try:
            if pattern[0] in self._asked:
                return self._externals.optima(pattern)
            instances = self._externals(pattern)
        except Fault as fault:
            self.faults.append((fault, tuple(goal(terms) for goal in plan.goals[called + 1 :])))
            return []
        if instances is None and plan.comes_again(called):
            return [(pattern, BUILT_IN)]
        if instances is None:
            self.cut_off = FLOUNDERED
        return [(instance, BUILT_IN) for instance in instances or ()]

    def _open_table(self, pattern: Row) -> _Table:
        table = self._tables[pattern] = _Table(pattern)
        self._open.append(table)
        general, optimum = self._general.get(pattern[0]), self._optima.get(pattern[0])
        if optimum and (wider := freed(pattern, optimum.position)) != pattern:
            general = self._tables.get(wider) or self._open_table(wider)
        if general is not None and general.index is not None:
            known = general.index.matching(pattern)
            if not general.closed:
                bound = bound_positions(pattern)
                general.narrower.setdefault(bound, {}).setdefault(
                    picker(bound)(pattern), []
                ).append(table)
        else:
            known = self._program.matching_facts(pattern)
            if optimum:
                table.best, table.index = {}, Index()
            elif min(pattern) == 1 - len(pattern) < 0:
                self._general[pattern[0]], table.index = table, Index()
            self._agenda.append(self._clauses(table))
        for answer in known:
            if table.best is not None:
                self._improve(table, answer)
            elif answer[0] not in table.rows:
                self._add(table, answer)
        return table

    def _improve(self, table: _Table, answer: Entry) -> None:
        assert table.best is not None
        row, program = answer[0], self._program
        kind, at = self._optima[row[0]]
        if row[at] < 0:
            self.cut_off = FLOUNDERED
            return
        if program.symbols.names[row[at]] is None:  # an empty cell
            return
        if known := table.best.get(key := row[:at] + row[at + 1 :]):
            new, old = (
                rank(program.symbols.names[r[at]], program.numerals) for r in (row, known[0])
            )
            if new >= old if kind == "min" else new <= old:
                return
        table.best[key] = self._improved[table, key] = answer

    def _next_round(self) -> bool:
        """Whether there is more to do."""
        improved, self._improved = self._improved, {}
        for (table, _), answer in improved.items():
            self._add(table, answer)
        return bool(self._agenda)

    def _clauses(self, table: _Table) -> _Work:
        for clause in self._order(table.pattern, self._program.matching_rules(table.pattern)):
            if table.closed:
                return
            yield start(self._planner, table, clause, self._program.rows[clause]), None

    def _add(self, table: _Table, answer: Entry) -> None:
        row = answer[0]
        table.rows.add(row)
        table.answers.append(answer)
        table.closed = row == table.pattern
        if table.consumers:
            self._agenda.append(zip(table.consumers[:], repeat(answer)))
        if table.index is not None:
            table.index.add(answer)
            for bound, by_values in table.narrower.items():
                values = picker(bound)(row)
                groups = [by_values.get(values, ())] if min(values) >= 0 else by_values.values()
                for narrower in (member for group in groups for member in group):
                    instance = common_instance(narrower.pattern, row)
                    if instance is not None and instance not in narrower.rows:
                        self._add(narrower, (instance, *answer[1:]))
