"""Tabled search for the most confident proofs (Knuth's generalisation of Dijkstra's algorithm).

A proof's confidence is the product of its rules'. All work waits in one queue, under the product of
what it has used so far and of the best context in which its table was called. That never rises, so
each table gets its answers from the most confident down, and an answer's first proof is its best.
"""

import heapq
from collections.abc import Iterable, Iterator, Mapping
from itertools import count
from typing import Any

from reasoner.errors import LimitError
from reasoner.prover.backward.consumers import Consumer, State, calling, start
from reasoner.prover.backward.ordering import Planner
from reasoner.prover.backward.resolution import ByPattern
from reasoner.prover.externals import Externals, Fault
from reasoner.prover.index import Entry
from reasoner.prover.limits import FLOUNDERED, NODE_LIMIT, Limits
from reasoner.prover.program import BUILT_IN, Program
from reasoner.prover.redundancy import redundant
from reasoner.prover.rows import Row, canonical, shifted

_NODES_BETWEEN_CHECKS = 2048  # of the limits
_CARRY_ON, _NEW_RULE = 0, 1  # At equal confidence, in this order: shallow proofs come first.


class _Table:
    __slots__ = ("answers", "closed", "consumers", "context", "pattern", "rows", "rules")

    def __init__(self, pattern: Row, context: float) -> None:
        self.pattern, self.context = pattern, context
        self.rules: Iterator[int] = iter(())  # not yet offered
        self.answers: list[tuple[float, list[Entry]]] = []  # by confidence, falling
        self.rows: set[Row] = set()
        self.consumers: list[tuple[Consumer, float]] = []  # each with its confidence so far
        self.closed = False


class MostConfident:
    """A node is a call, or an answer consumed."""

    def __init__(
        self, program: Program, weights: Mapping[int, float], externals: Externals, limits: Limits
    ) -> None:
        """`weights` has the confidence of each uncertain clause, by its number."""
        self._program, self._weights, self._externals = program, weights, externals
        self._limits, self._planner = limits, Planner(program)
        self._redundant = ByPattern(lambda predicate: redundant(program, predicate, weights))
        self._rules = ByPattern(self._by_confidence)
        self.nodes, self.has_faults = 0, False
        self.cut_off: str | None = None

    def answers(
        self, query: tuple[Row, ...], max_nodes: float, floor: float = -1
    ) -> Iterator[tuple[Entry, float] | None]:
        """Each instance of the head of `query` that has a confidence above `floor`, with that.

        Now and then it yields None, so that its caller can do something else.
        """
        self._max_nodes = max_nodes
        self._tables: dict[Row, _Table] = {}
        self._states: set[State] = set()
        self._queue: list[tuple[float, int, int, Any, float, Any]] = []
        self._floor, self._ticks = floor, count()
        self.nodes, self.has_faults, self.cut_off = 0, False, None
        root = _Table(query[0], 1)
        self._offer(start(self._planner, root, BUILT_IN, query), 1, [None])
        try:
            yield from self._run(root)
        except LimitError as error:
            self.cut_off = str(error)

    def _run(self, root: _Table) -> Iterator[tuple[Entry, float] | None]:
        queue, pause = self._queue, 0.0
        while queue and not root.closed:
            item = heapq.heappop(queue)
            _, kind, _, consumer, confidence, answers = item
            if kind == _NEW_RULE:
                if (table := consumer).closed:
                    continue
                consumer = start(self._planner, table, answers, self._program.rows[answers])
                answers = iter([None])
                self._offer_next_rule(table)
            table, plan, called, before, fill, _, _ = consumer
            is_done = called == len(plan.goals)
            for answer in () if table.closed else answers:
                if self.nodes >= pause:
                    pause = self._checked()
                    yield None
                terms = before
                if answer is not None:
                    self.nodes += 1
                    if min(row := answer[0]) >= 0:
                        terms = fill(terms + row)
                    else:
                        terms = canonical(fill(terms + shifted(row, -min(terms))))
                if not is_done:
                    if self.nodes >= self._max_nodes:
                        raise LimitError(NODE_LIMIT)
                    self._call(consumer, answer, terms, confidence)
                    if kind == _CARRY_ON and queue and queue[0] < item:
                        heapq.heappush(queue, item)
                        break
                elif (row := canonical(plan.head(terms))) not in table.rows:
                    self._add(table, entry := (row, consumer, answer), confidence)
                    if table is root:
                        yield entry, confidence
                    if table.closed:
                        break

    def _checked(self) -> float:
        """Returns when to check again."""
        if self.nodes >= self._max_nodes:
            raise LimitError(NODE_LIMIT)
        self._limits.check()
        return min(self._max_nodes, self.nodes + _NODES_BETWEEN_CHECKS)

    def _call(self, earlier: Consumer, consumed: Entry | None, terms: Row, so_far: float) -> None:
        if (call := calling(earlier, consumed, terms, self._states)) is None:
            return
        self.nodes += 1
        (pattern, consumer), table = call, earlier.table
        if self._program.is_test(pattern[0]) or pattern[0] in self._program.optima:
            self._offer(consumer, so_far, self._test(pattern, consumer))
        elif pattern[0] not in self._program.rules:
            self._offer(consumer, so_far, self._program.matching_facts(pattern))
        else:
            source = self._tables.get(pattern) or self._open(pattern, table.context * so_far)
            for confidence, answers in source.answers:
                self._offer(consumer, so_far * confidence, answers[:])
            if not source.closed:
                source.consumers.append((consumer, so_far))

    def _test(self, pattern: Row, consumer: Consumer) -> list[Entry]:
        try:
            if pattern[0] in self._program.optima:
                return self._externals.optima(pattern)
            instances = self._externals(pattern)
        except Fault:
            self.has_faults = True
            return []
        if instances is None and consumer.plan.comes_again(consumer.called - 1):
            return [(pattern, BUILT_IN)]
        if instances is None:
            self.cut_off = FLOUNDERED
        return [(instance, BUILT_IN) for instance in instances or ()]

    def _open(self, pattern: Row, context: float) -> _Table:
        facts = self._program.matching_facts(pattern)
        table = self._tables[pattern] = _Table(pattern, context)
        if facts:
            table.answers.append((1, facts))
            table.rows.update(fact[0] for fact in facts)
            table.closed = pattern in table.rows
        if not table.closed:
            table.rules = iter(self._rules[pattern])
            self._offer_next_rule(table)
        return table

    def _add(self, table: _Table, answer: Entry, confidence: float) -> None:
        table.rows.add(answer[0])
        table.closed = answer[0] == table.pattern
        if not (table.answers and table.answers[-1][0] == confidence):
            table.answers.append((confidence, []))
        table.answers[-1][1].append(answer)
        for consumer, so_far in reversed(table.consumers):  # So that the oldest goes first.
            self._offer(consumer, so_far * confidence, (answer,))

    def _offer(
        self, consumer: Consumer, confidence: float, answers: Iterable[Entry | None]
    ) -> None:
        table = consumer[0]
        if answers and not table.closed and (bound := table.context * confidence) > self._floor:
            item = -bound, _CARRY_ON, -next(self._ticks), consumer, confidence, iter(answers)
            heapq.heappush(self._queue, item)

    def _offer_next_rule(self, table: _Table) -> None:
        if (clause := next(table.rules, None)) is not None:
            confidence = self._weights.get(clause, 1)
            if (bound := table.context * confidence) > self._floor:
                item = -bound, _NEW_RULE, next(self._ticks), table, confidence, clause
                heapq.heappush(self._queue, item)

    def _by_confidence(self, pattern: Row) -> list[int]:
        idle, rows = self._redundant[pattern[0]], self._program.rows
        rules = (clause for clause in self._program.matching_rules(pattern) if clause not in idle)
        return sorted(rules, key=lambda clause: (-self._weights.get(clause, 1), len(rows[clause])))
