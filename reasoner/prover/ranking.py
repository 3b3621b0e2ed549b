"""Answers in the order of their most confident proofs."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from reasoner.errors import InputError
from reasoner.logic.terms import Clause
from reasoner.prover.answers import Found
from reasoner.prover.database.rows import Row, Rows, is_instance
from reasoner.prover.limits import Limits
from reasoner.prover.program import Program
from reasoner.prover.proof import Proof, product
from reasoner.prover.solver import Solver
from reasoner.prover.tabling.agendas import MostConfidentFirst
from reasoner.prover.tabling.search import Tabled

_NODES_BEFORE_COUNTING = 30_000
_COUNTING, _IMPROVING = 0.3, 0.1  # shares of a query's time
_ROUNDING = 1e-12


class BestAnswer(NamedTuple):
    """An answer with its most confident proof."""

    values: Row  # of the variables that are asked for
    confidence: float
    proofs: tuple[Proof, ...]  # of each goal


class Ranker:
    def __init__(
        self, program: Program, confidences: Mapping[Clause, float], solver: Solver, limits: Limits
    ) -> None:
        for clause, value in confidences.items():
            if not (clause.body and 0 <= value <= 1):
                raise InputError(f"{clause}: a confidence is a rule's, and between 0 and 1")
        rules = ((n, program.clause(n)) for n, rows in enumerate(program.rows) if len(rows) > 1)
        by_number = {number: confidences[c] for number, c in rules if c and c in confidences}
        self._program, self._confidences = program, confidences
        self._solver, self._limits = solver, limits
        self._agenda = MostConfidentFirst(program, by_number)
        self._search = Tabled(program, self._agenda, solver.externals, limits)

    def top(self, query: Rows, number: int, report: Callable[[BestAnswer], None]) -> Found:
        """Reports each answer as soon as no other can come before it."""
        if self._confidences and self._program.has_optima(query):
            raise InputError("top_k cannot rank proofs that pass through a table with min or max")
        search, rows, counted = self._search, list[Row](), Found()
        patterns: list[Row] = []  # the answers that hold a variable
        first: tuple[Proof, ...] = ()
        may_count = self._limits.nodes == math.inf
        for row in self._answers(query, self._limits.nodes):
            if row and not any(is_instance(row, pattern) for pattern in patterns):
                rows.append(row)
                patterns += [row] * (min(row) < 0)
                report(answer := BestAnswer(row[1:], search.confidence, search.proofs()))
                first = first or answer.proofs
                if row == query[0]:  # Any further answer is an instance of it.
                    number = len(rows)
            elif not row and may_count and search.nodes > _NODES_BEFORE_COUNTING:
                # To show that there is no further answer takes far less time a set at a time.
                with self._limits.share_of_time(_COUNTING):
                    may_count, counted = False, self._solver.solve(query, all_answers=True)
                if not counted.cut_off and min(map(min, counted.columns), default=0) >= 0:
                    number = min(number, counted.number)
            if len(rows) >= number:
                break
        found = Found.of(rows, first, search)
        cut_off = (search.raise_faults() or found.cut_off) if len(rows) < number else None
        return found._replace(nodes=found.nodes + counted.nodes, cut_off=cut_off)

    def improved(self, query: Rows, found: Found) -> tuple[Found, bool]:
        """With the most confident proof, and its answer first; and whether that is settled."""
        search, known = self._search, product(found.proofs(), self._confidences)
        if known == 1 or self._program.has_optima(query):  # Such a table keeps one proof.
            return found, known == 1
        with self._limits.share_of_time(_IMPROVING):
            answers = self._answers(query, self._limits.nodes - found.nodes, known + _ROUNDING)
            better = next(filter(None, answers), None)
        found = found._replace(nodes=found.nodes + search.nodes)
        if better is None:
            return found, search.cut_off is None
        others = zip(*found.columns, strict=True) if found.number > 1 else ()
        rows, proofs = list(dict.fromkeys([better[1:], *others])), search.proofs()
        columns = list(zip(*rows, strict=True))
        return found._replace(number=len(rows), columns=columns, proofs=lambda: proofs), True

    def _answers(self, query: Rows, max_nodes: float, floor: float = -1) -> Iterator[Row | None]:
        """Those with a confidence above `floor`, the most confident first."""
        self._search.forget()
        self._agenda.floor = floor
        return self._search.answers(query, max_nodes)
