"""The order in which a tabled search does its work. Any order gives the same answers."""

import heapq
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import count, repeat
from typing import Protocol

from reasoner.prover.database.clauses import Database
from reasoner.prover.database.index import Entry
from reasoner.prover.database.redundancy import redundant
from reasoner.prover.database.rows import Row
from reasoner.prover.tabling.tables import Consumer, Table

# A clause to carry on, the answer that it consumes unless it is just starting, and the confidence
# of the two together.
Step = tuple[Consumer, Entry | None, float]
Start = Callable[[Table, int], Consumer]  # of a rule, by its number

_CARRY_ON, _NEW_RULE = 0, 1  # At equal confidence, in this order: shallow proofs come first.


class Agenda(Protocol):
    shares_tables: bool  # Whether a table may also serve narrower calls, and later queries.

    def __iter__(self) -> Iterator[Step]:
        """Takes each step off the agenda, including those that are added meanwhile."""

    def clear(self) -> None: ...

    def add_rules(self, table: Table, start: Start) -> None:
        """For a new table."""

    def add_answers(
        self, consumer: Consumer, answers: Iterable[Entry | None], confidence: float
    ) -> None:
        """For a new consumer. Each of the answers has that confidence."""

    def add_consumers(
        self, consumers: Sequence[Consumer], answer: Entry, confidence: float
    ) -> None:
        """For a new answer."""


class NewestFirst:
    """A stack, for a search in which every rule is certain."""

    shares_tables = True

    def __init__(self, rules: Callable[[Row], list[int]]) -> None:
        """`rules` gives those for a goal, in the order in which to try them."""
        self._rules = rules
        self._stack: list[Iterator[Step]] = []

    def __iter__(self) -> Iterator[Step]:
        stack = self._stack
        while height := len(stack):
            for step in stack[-1]:
                yield step
                if len(stack) > height:
                    break
            else:
                stack.pop()

    def clear(self) -> None:
        self._stack = []

    def add_rules(self, table: Table, start: Start) -> None:
        rules = self._rules(table.pattern)
        self._stack.append((start(table, rule), None, 1) for rule in rules if not table.closed)

    def add_answers(
        self, consumer: Consumer, answers: Iterable[Entry | None], confidence: float
    ) -> None:
        self._stack.append(zip(repeat(consumer), answers, repeat(1)))

    def add_consumers(
        self, consumers: Sequence[Consumer], answer: Entry, confidence: float
    ) -> None:
        self._stack.append(zip(consumers[:], repeat(answer), repeat(1)))


class MostConfidentFirst:
    """A priority queue, as in Knuth's generalisation of Dijkstra's algorithm.

    A proof's confidence is the product of its rules'. A step waits under the product of its own
    confidence and its table's context. That never rises, so each table gets its answers from the
    most confident down, and an answer's first proof is its best.
    """

    shares_tables = False  # A table's context is that of one call in one query.

    def __init__(self, program: Database, confidences: Mapping[int, float]) -> None:
        """`confidences` has that of each uncertain rule, by its number."""
        self.floor = -1.0  # A step that cannot lead to a more confident proof is dropped.
        self._program, self._confidences = program, confidences
        self._redundant = cache(lambda predicate: redundant(program, predicate, confidences))
        self._rules = cache(self._by_confidence)
        # Three keys to sort by, the table, its steps, and whether other work may come between them.
        self._queue: list[tuple[float, int, int, Table, Iterable[Step], bool]] = []
        self._ticks = count()

    def __iter__(self) -> Iterator[Step]:
        queue = self._queue
        while queue:
            _, _, _, table, steps, gives_way = item = heapq.heappop(queue)
            for step in () if table.closed else steps:
                yield step
                if table.closed:
                    break
                if gives_way and queue and queue[0] < item:
                    heapq.heappush(queue, item)
                    break

    def clear(self) -> None:
        self._queue = []

    def add_rules(self, table: Table, start: Start) -> None:
        self._add_next_rule(table, iter(self._rules(table.pattern)), start)

    def add_answers(
        self, consumer: Consumer, answers: Iterable[Entry | None], confidence: float
    ) -> None:
        table, joint = consumer.table, consumer.confidence * confidence
        steps = zip(repeat(consumer), answers, repeat(joint))
        self._push(table, joint, _CARRY_ON, steps, gives_way=not consumer.is_at_last_goal)

    def add_consumers(
        self, consumers: Sequence[Consumer], answer: Entry, confidence: float
    ) -> None:
        for consumer in reversed(consumers):  # So that the oldest goes first.
            if not consumer.table.closed:
                joint = consumer.confidence * confidence
                self._push(consumer.table, joint, _CARRY_ON, ((consumer, answer, joint),))

    def _add_next_rule(self, table: Table, rules: Iterator[int], start: Start) -> None:
        """Only one of a table's rules waits at a time, since most are never reached."""
        if (rule := next(rules, None)) is not None:
            steps = self._try_rule(table, rule, rules, start)
            self._push(table, self._confidences.get(rule, 1), _NEW_RULE, steps)

    def _try_rule(
        self, table: Table, rule: int, later: Iterator[int], start: Start
    ) -> Iterator[Step]:
        self._add_next_rule(table, later, start)
        yield start(table, rule), None, self._confidences.get(rule, 1)

    def _push(
        self,
        table: Table,
        confidence: float,
        kind: int,
        steps: Iterable[Step],
        gives_way: bool = False,
    ) -> None:
        """Of equal work, the newest clause is carried on first, and the oldest rule is tried."""
        if (bound := table.context * confidence) > self.floor:
            tick = next(self._ticks) if kind == _NEW_RULE else -next(self._ticks)
            heapq.heappush(self._queue, (-bound, kind, tick, table, steps, gives_way))

    def _by_confidence(self, pattern: Row) -> list[int]:
        idle, rows = self._redundant(pattern[0]), self._program.rows
        rules = (rule for rule in self._program.matching_rules(pattern) if rule not in idle)
        return sorted(rules, key=lambda rule: (-self._confidences.get(rule, 1), len(rows[rule])))
