"""Semi-naive evaluation: each round joins only the rows that the last one added.

A row keeps the round that derived it, or 0 for a fact, and nothing else. A proof is rebuilt from
those: some rule gives each row from older ones.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from operator import itemgetter

import numpy as np

from reasoner.errors import LimitError
from reasoner.prover.answers import Found
from reasoner.prover.database.clauses import BUILT_IN
from reasoner.prover.database.rows import SAME, Row, Rows, applied, unifier
from reasoner.prover.externals import Externals, Fault
from reasoner.prover.limits import SPENT, Limits
from reasoner.prover.program import Program
from reasoner.prover.proof import Proof
from reasoner.prover.sets.joins import Bindings, Joiner
from reasoner.prover.sets.magic import GUARD, Unsuited, join_order, rewrite
from reasoner.prover.sets.relation import Relation, distinct, pack, unpack

_FREE_ROUNDS, _ROWS_A_ROUND = 300, 30  # A round costs as much as tabling takes for so many rows.


class Sets:
    """What one query derives serves the next."""

    def __init__(self, program: Program, externals: Externals, limits: Limits) -> None:
        self._program, self._limits = program, limits
        self._relations: dict[int, Relation] = {}
        self._finished: set[int] = set()
        self._joiner = Joiner(program, self._relation, externals, limits)
        self._round = 0

    @property
    def nodes(self) -> int:
        return self._joiner.nodes

    def answers(self, query: Rows) -> Found | None:
        """None if answers hold variables, if arithmetic fails, or if rounds add too little."""
        self._joiner.nodes, cut_off, parts = 0, None, list[np.ndarray]()
        try:
            try:
                self._derive(query)
            except LimitError as error:
                if (cut_off := str(error)) not in SPENT:
                    return None
                self._joiner.is_watched = False
            for found in self._joiner.join(self._ordered(query[1:]), query[0]):
                parts.append(distinct(pack(found.columns(query[0][1:]), found.size)))
                if cut_off:  # Memory or time is short already.
                    break
        except (Unsuited, Fault):
            return None
        except LimitError as error:
            cut_off = str(error)
        finally:
            self._joiner.is_watched = True
        if not parts:
            return Found(nodes=self.nodes, cut_off=cut_off)
        keys = distinct(np.concatenate(parts)) if parts[1:] else parts[0]
        answers = self._shallowest_first(query, keys)
        first = dict(zip(query[0][1:], (int(column[0]) for column in answers), strict=True))
        goals = [applied(goal, first) for goal in query[1:]]
        columns = [column.tolist() for column in answers]
        return Found(len(keys), columns, partial(self._proofs, goals), self.nodes, cut_off)

    def _derive(self, query: Rows) -> None:
        for guard in [predicate for predicate in self._relations if predicate >= GUARD]:
            del self._relations[guard]
        rules, whole = rewrite(self._program, query, self._finished, self._size)
        users: dict[int, list[tuple[Row, Row, list[Row]]]] = defaultdict(list)
        for head, *body in rules:
            for at, goal in enumerate(body):
                users[goal[0]].append((head, goal, body[:at] + body[at + 1 :]))
            if head[0] >= GUARD:
                self._relations[head[0]] = Relation(len(head) - 1)
        self._relations[GUARD] = Relation(0)
        start, new = self._round, {GUARD: self._relations[GUARD].add(pack([], 1), 0)}
        while new:
            self._round += 1
            if (self._round - start - _FREE_ROUNDS) * _ROWS_A_ROUND > self.nodes:
                raise Unsuited
            derived: dict[int, list[np.ndarray]] = defaultdict(list)
            for predicate, rows in new.items():
                self._limits.check()
                for head, goal, others in users[predicate]:
                    if all(self._size(other[0]) for other in others):
                        self._fire(
                            head, [goal, *self._ordered(others, goal)], rows, derived[head[0]]
                        )
            added = (
                (predicate, self._relation(predicate).add(np.concatenate(keys), self._round))
                for predicate, keys in derived.items()
                if keys
            )
            new = {predicate: rows for predicate, rows in added if rows.size}
        self._finished |= whole

    def _fire(self, head: Row, goals: list[Row], first: Relation, keys: list[np.ndarray]) -> None:
        for found in self._joiner.join(goals, head, first=first):
            keys.append(pack(found.columns(head[1:]), found.size))
            if sum(map(len, keys[1:])) > max(len(keys[0]), 2**21):  # Most are often repeats.
                keys[:] = [distinct(np.concatenate(keys))]

    def _ordered(self, goals: Sequence[Row], bound: Row = ()) -> list[Row]:
        return join_order(self._program, goals, bound, self._size)

    def _is_stored(self, predicate: int) -> bool:
        return predicate != SAME and not self._program.is_test(predicate)

    def _size(self, predicate: int) -> int:
        return self._relation(predicate).size if self._is_stored(predicate) else 1

    def _relation(self, predicate: int) -> Relation:
        if predicate not in self._relations:
            facts, width = (
                self._program.facts.get(predicate),
                self._program.symbols.names[predicate][1],
            )
            if (entries := facts.ground if facts else []) is None:
                raise Unsuited
            cells = np.fromiter(chain.from_iterable(map(itemgetter(0), entries)), np.int32)
            columns = list(cells.reshape(-1, width + 1).T[1:])
            self._relations[predicate] = Relation(width).add(pack(columns, len(entries)), 0)
        return self._relations[predicate]

    def _shallowest_first(self, query: Rows, keys: np.ndarray) -> list[np.ndarray]:
        """So that the proof is short. Only goals that an answer fills wholly can tell."""
        names, depths = query[0][1:], np.zeros(len(keys), np.int32)
        columns = unpack(keys, len(names))
        answers = Bindings(len(keys), dict(zip(names, columns, strict=True)))
        for predicate, *terms in query[1:]:
            if predicate in self._program.rules and all(map(answers.has, terms)):
                own = self._relation(predicate).rounds(answers.columns(terms), len(keys))
                depths = np.maximum(depths, own)
        best = int(depths.argmin())
        for column in columns:
            column[[0, best]] = column[[best, 0]]
        return columns

    def _proofs(self, goals: list[Row]) -> tuple[Proof, ...]:
        steps: dict[Row, tuple[int, list[Row]]] = {}
        proofs: dict[Row, Proof] = {}
        self._joiner.is_watched = False
        stack = list(ground := self._instance(goals, None) or [])
        while stack:
            if (row := stack[-1]) not in steps:
                steps[row] = self._step(row)
            clause, premises = steps[row]
            if missing := [premise for premise in premises if premise not in proofs]:
                stack += missing
            elif stack.pop() not in proofs:
                proofs[row] = self._program.proof(
                    row, clause, tuple(map(proofs.__getitem__, premises))
                )
        self._joiner.is_watched = True
        return tuple(proofs[row] for row in ground)

    def _step(self, row: Row) -> tuple[int, list[Row]]:
        """The clause that gives a row, and its premises."""
        if not self._is_stored(row[0]):
            return BUILT_IN, []
        columns = Bindings(1, {}).columns(row[1:])
        if not (derived_in := int(self._relation(row[0]).rounds(columns, 1)[0])):
            return self._program.matching_facts(row)[0][1], []
        for clause in self._program.matching_rules(row):
            head, *body = self._program.rows[clause]
            bindings = unifier(head, row) or {}
            with suppress(Fault, LimitError, Unsuited):  # Another clause gave it, then.
                goals = [applied(goal, bindings) for goal in body]
                if premises := self._instance(goals, derived_in):
                    return clause, premises
        raise AssertionError(f"no rule gives {self._program.atom(row)}")

    def _instance(self, goals: list[Row], before: int | None) -> list[Row] | None:
        every = {term for goal in goals for term in goal}
        for found in self._joiner.join(self._ordered(goals), every, before=before):
            values = {name: int(column[0]) for name, column in found.values.items()}
            return [applied(goal, values) for goal in goals]
        return None
