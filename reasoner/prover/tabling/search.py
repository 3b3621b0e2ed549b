"""Tabled evaluation: each call is solved once and its answers are shared, so every search ends.

A call is answered from the table of its predicate's most general call where there is one, so that a
query for everything costs no more than bottom-up evaluation.

A table with a mode keeps the best value of each key. It passes its improvements on in rounds, as
Bellman and Ford do, since depth first the same key could improve exponentially often.
"""

from collections.abc import Container, Iterator, Mapping
from itertools import islice
from operator import itemgetter

from reasoner.errors import LimitError
from reasoner.logic.order import rank
from reasoner.prover.database.clauses import BUILT_IN
from reasoner.prover.database.index import Entry, Index
from reasoner.prover.database.ordering import runnable
from reasoner.prover.database.rows import (
    QUERY,
    Picker,
    Row,
    Rows,
    bound_positions,
    canonical,
    common_instance,
    freed,
    picker,
    shifted,
)
from reasoner.prover.externals import Externals, Fault
from reasoner.prover.limits import FLOUNDERED, NODE_LIMIT, Limits
from reasoner.prover.program import Program
from reasoner.prover.proof import Proof
from reasoner.prover.tabling.agendas import Agenda
from reasoner.prover.tabling.plans import Planner
from reasoner.prover.tabling.tables import Consumer, Table, proofs_of

_NODES_BETWEEN_CHECKS = 2048  # of the limits
_MANY = 8  # answers, from which `_without_repeats` pays


class Tabled:
    """Solves queries one after another. A node is a call, or an answer consumed."""

    def __init__(
        self,
        program: Program,
        agenda: Agenda,
        externals: Externals,
        limits: Limits,
        cycle: Container[int] = (),
    ) -> None:
        """Of the predicates with a mode, it works out those in `cycle`, and asks for the others."""
        self._program, self._agenda, self._planner = program, agenda, Planner(program)
        self._externals, self._limits = externals, limits
        self._asked = {predicate for predicate in program.optima if predicate not in cycle}
        self._tables: dict[Row, Table] = {}  # by their calls
        self._general: dict[int, Table] = {}  # of each predicate's most general call
        # Of the present query:
        self._unfinished: list[Table] = []
        self._visited: set[tuple[Table, int, int, Row]] = set()  # places in clauses
        self._improved: dict[tuple[Table, Row], Entry] = {}  # in this round
        self._proofs: dict[int, Proof] = {}
        self._latest: Entry = ()
        self._max_nodes = self._next_check = 0.0
        self.confidence = 1.0  # of the answer that was just yielded
        self.faults: list[tuple[Fault, Rows]] = []  # each with the goals after it
        self.nodes = 0
        self.cut_off: str | None = None

    def answers(self, query: Rows, max_nodes: float) -> Iterator[Row | None]:
        """The distinct instances of the query's head, and None after each check of the limits."""
        self._discard_unfinished()
        self.nodes, self.cut_off, self._max_nodes = 0, None, max_nodes
        self._next_check = min(max_nodes, _NODES_BETWEEN_CHECKS)
        root = Table(query[0])
        self._agenda.add_answers(self._start(root, BUILT_IN, query), [None], 1)
        try:
            yield from self._run(root)
            while self._improved:
                self._start_round()
                yield from self._run(root)
        except LimitError as error:
            self.cut_off = str(error)
        if self.cut_off is None and self._agenda.shares_tables:
            self._finish()

    def proofs(self) -> tuple[Proof, ...]:
        return proofs_of(self._program, self._latest, self._proofs)

    def answers_of(self, pattern: Row) -> list[Entry]:
        """Of a call that a finished query has made."""
        return self._tables[pattern].answers[1]

    def raise_faults(self) -> str | None:
        """Raises the first of `faults` whose other goals hold. Returns a limit that left it open.

        Goals that wait for the missing value are passed over. More faults may turn up meanwhile.
        """
        seen = set()
        for fault, rest in self.faults:
            if (goals := runnable(self._program, rest)) not in seen:
                seen.add(goals)
                if any(self.answers(((QUERY,), *goals), self._limits.nodes)):
                    raise fault
                if self.cut_off not in (None, FLOUNDERED):
                    return self.cut_off
        self.faults.clear()
        return None

    def forget(self) -> None:
        """Drops all tables and faults."""
        self._discard_unfinished()
        self._tables, self._general, self.faults = {}, {}, []

    def _run(self, root: Table) -> Iterator[Row | None]:
        """Takes steps until the agenda is empty."""
        for consumer, answer, confidence in self._agenda:
            table, plan, called, terms, fill, _, _, _ = consumer
            if table.closed:
                continue
            if self.nodes >= self._next_check:
                self._check_limits()
                yield None
            if answer is not None and fill is not None:
                self.nodes += 1
                if min(row := answer[0]) >= 0:
                    terms = fill(terms + row)
                else:
                    terms = canonical(fill(terms + shifted(row, -min(terms))))
            if called < len(plan.goals):
                self._call(consumer, answer, terms, confidence)
            elif (row := canonical(plan.head(terms))) in table.rows:
                continue
            elif table.best is not None:
                self._improve(table, (row, consumer, answer))
            else:
                self._add(table, entry := (row, consumer, answer), confidence)
                if table is root:
                    self._latest, self.confidence = entry, confidence
                    yield row

    def _check_limits(self) -> None:
        if self.nodes >= self._max_nodes:
            raise LimitError(NODE_LIMIT)
        self._limits.check()
        self._next_check = min(self._max_nodes, self.nodes + _NODES_BETWEEN_CHECKS)

    def _start(self, table: Table, clause: int, rows: Rows = ()) -> Consumer:
        """A query has `rows` in place of a clause's number."""
        plan, terms = self._planner.plan(clause, rows or self._program.rows[clause], table.pattern)
        return Consumer(table, plan, 0, terms)

    def _call(
        self, earlier: Consumer, consumed: Entry | None, terms: Row, confidence: float
    ) -> None:
        """Takes a clause to its next goal, and gives it the answers that this has so far."""
        if self.nodes >= self._max_nodes:
            raise LimitError(NODE_LIMIT)
        table, plan, called = earlier[:3]
        if called:
            # Answers that differ only in variables that are not used again lead to the same work.
            place = table, plan.clause, called, canonical(plan.live[called](terms))
            if place in self._visited:
                return
            self._visited.add(place)
        self.nodes += 1
        goal = plan.goals[called](terms)
        fill = _filler(goal, terms)
        consumer = Consumer(table, plan, called + 1, terms, fill, confidence, earlier, consumed)
        for own, answers in self._look_up(canonical(goal), consumer).items():
            if len(answers) > _MANY and consumer.is_at_last_goal:
                self._agenda.add_answers(consumer, self._without_repeats(consumer, answers[:]), own)
            elif answers:
                self._agenda.add_answers(consumer, islice(answers, len(answers)), own)

    def _look_up(self, pattern: Row, consumer: Consumer) -> Mapping[float, list[Entry]]:
        """A goal's answers by their confidence. If more may come, the consumer waits for them."""
        program, predicate = self._program, pattern[0]
        if program.is_test(predicate) or predicate in self._asked:
            return {1: self._test(pattern, consumer)}
        if predicate not in program.rules and predicate not in program.optima:
            return {1: program.matching_facts(pattern)}
        if (general := self._general.get(predicate)) and general.closed:
            assert general.index is not None
            return {1: general.index.matching(pattern)}
        table = self._table(pattern, consumer.table.context * consumer.confidence)
        if not table.closed:
            table.consumers.append(consumer)
        return table.answers

    def _without_repeats(self, consumer: Consumer, answers: list[Entry]) -> Iterator[Entry]:
        """For a clause's last goal: consumes at once the answers that give the table nothing."""
        table, plan, _, terms, fill = consumer[:5]
        assert fill is not None
        head = picker(plan.head(fill(tuple(range(len(terms) + len(answers[0][0]))))))
        for answer in answers:
            if table.closed:
                return
            row = head(terms + answer[0])
            if row in table.rows and min(row) >= 0 and self.nodes < self._max_nodes:
                self.nodes += 1
            else:
                yield answer

    def _test(self, pattern: Row, consumer: Consumer) -> list[Entry]:
        _, plan, called, terms = consumer[:4]
        try:
            if pattern[0] in self._asked:
                return self._externals.optima(pattern)
            instances = self._externals(pattern)
        except Fault as fault:
            self.faults.append((fault, tuple(goal(terms) for goal in plan.goals[called:])))
            return []
        if instances is None and plan.comes_again(called - 1):
            return [(pattern, BUILT_IN)]
        if instances is None:
            self.cut_off = FLOUNDERED
        return [(instance, BUILT_IN) for instance in instances or ()]

    def _table(self, pattern: Row, context: float = 1) -> Table:
        """A new one is fed by a more general table if there is one, and else by its clauses."""
        if table := self._tables.get(pattern):
            return table
        table = self._tables[pattern] = Table(pattern, context)
        self._unfinished.append(table)
        general, optimum = self._general.get(pattern[0]), self._program.optima.get(pattern[0])
        if optimum and (wider := freed(pattern, optimum.position)) != pattern:
            general = self._table(wider)
        if general:
            self._feed(table, general)
            return table
        if optimum:
            table.best, table.index = {}, Index()
        elif self._agenda.shares_tables and min(pattern) == 1 - len(pattern) < 0:
            self._general[pattern[0]], table.index = table, Index()
        for fact in self._program.matching_facts(pattern):
            if optimum:
                self._improve(table, fact)
            elif fact[0] not in table.rows:
                self._add(table, fact)
        if not table.closed:
            self._agenda.add_rules(table, self._start)
        return table

    def _feed(self, table: Table, general: Table) -> None:
        """With the answers that a more general table has, and those that it will get."""
        assert general.index is not None
        if not general.closed:
            bound = bound_positions(table.pattern)
            by_values = general.narrower.setdefault(bound, {})
            by_values.setdefault(picker(bound)(table.pattern), []).append(table)
        for answer in general.index.matching(table.pattern):
            if answer[0] not in table.rows:
                self._add(table, answer)

    def _add(self, table: Table, answer: Entry, confidence: float = 1) -> None:
        row = answer[0]
        table.rows.add(row)
        table.answers[confidence].append(answer)
        if row == table.pattern:
            table.closed = True
        if table.consumers:
            self._agenda.add_consumers(table.consumers, answer, confidence)
        if table.index is not None:
            table.index.add(answer)
            for bound, by_values in table.narrower.items():
                values = picker(bound)(row)
                groups = [by_values.get(values, ())] if min(values) >= 0 else by_values.values()
                for narrower in (member for group in groups for member in group):
                    instance = common_instance(narrower.pattern, row)
                    if instance is not None and instance not in narrower.rows:
                        self._add(narrower, (instance, *answer[1:]))

    def _improve(self, table: Table, answer: Entry) -> None:
        """In place of `_add`, for a table with a mode."""
        assert table.best is not None
        row, program = answer[0], self._program
        kind, at = program.optima[row[0]]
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

    def _start_round(self) -> None:
        improved, self._improved = self._improved, {}
        for (table, _), answer in improved.items():
            self._add(table, answer)

    def _finish(self) -> None:
        """The tables are complete, and serve the queries to come."""
        for table in self._unfinished:
            table.closed, table.consumers, table.narrower = True, [], {}
            if table.best is not None:
                table.answers[1] = list(table.best.values())
        self._unfinished = []

    def _discard_unfinished(self) -> None:
        for table in self._unfinished:
            del self._tables[table.pattern]
            if self._general.get(table.pattern[0]) is table:
                del self._general[table.pattern[0]]
        self._unfinished, self._visited, self._improved, self._proofs = [], set(), {}, {}
        self._agenda.clear()


def _filler(goal: Row, terms: Row) -> Picker:
    """From the terms followed by an answer of the goal, to the terms with the answer's values."""
    size = len(terms)
    if min(goal) >= 0:
        return itemgetter(slice(size))
    places = [size + goal.index(t) if t < 0 and t in goal else i for i, t in enumerate(terms)]
    return picker(tuple(places))
