"""Answers in the order of their most confident proofs."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from reasoner.errors import InputError
from reasoner.logic.terms import Clause
from reasoner.prover.backward.confident import MostConfident
from reasoner.prover.backward.consumers import proofs_of
from reasoner.prover.limits import Limits
from reasoner.prover.program import Program
from reasoner.prover.proof import Proof, product
from reasoner.prover.rows import Row, common_instance
from reasoner.prover.solver import Found, Solver

_NODES_BEFORE_COUNTING = 30_000
_COUNTING, _IMPROVING = 0.3, 0.1  # shares of a query's time
_ROUNDING = 1e-12


class Ranked(NamedTuple):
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
        weights = {number: confidences[c] for number, c in rules if c and c in confidences}
        self._program, self._confidences = program, confidences
        self._solver, self._limits = solver, limits
        self._search = MostConfident(program, weights, solver.externals, limits)

    def top(self, query: tuple[Row, ...], number: int, report: Callable[[Ranked], None]) -> Found:
        """Reports each answer as soon as no other can come before it."""
        if self._confidences and self._program.has_optima(query):
            raise InputError("top_k cannot rank proofs that pass through a table with min or max")
        search, found, nodes = self._search, list[Ranked](), 0
        patterns: list[Row] = []  # the answers that hold a variable
        shared: dict[int, Proof] = {}
        may_count = self._limits.nodes == math.inf
        for answer in search.answers(query, self._limits.nodes):
            if answer is not None:
                row = (entry := answer[0])[0]
                if not any(common_instance(other, row) == row for other in patterns):
                    patterns += [row] * (min(row) < 0)
                    found.append(
                        Ranked(row[1:], answer[1], proofs_of(self._program, entry, shared))
                    )
                    report(found[-1])
            elif may_count and search.nodes > _NODES_BEFORE_COUNTING:
                # To show that there is no further answer takes far less time a set at a time.
                with self._limits.share_of_time(_COUNTING):
                    every = self._solver.solve(query, all_answers=True)
                may_count, nodes = False, every.nodes
                if not every.cut_off and min(map(min, every.columns), default=0) >= 0:
                    number = min(number, every.number)
            if len(found) >= number:
                break
        cut_off = search.cut_off if len(found) < number else None
        if search.has_faults and len(found) < number:
            self._solver.solve(query, all_answers=True)  # It raises the one that counts.
        columns = list(zip(*(each.values for each in found), strict=True))
        first = found[0].proofs if found else ()
        return Found(len(found), columns, lambda: first, nodes + search.nodes, cut_off)

    def improved(self, query: tuple[Row, ...], found: Found) -> tuple[Found, bool]:
        """With the most confident proof, and its answer first; and whether that is settled."""
        search, known = self._search, product(found.proofs(), self._confidences)
        if known == 1 or self._program.has_optima(query):  # Such a table keeps one proof.
            return found, known == 1
        with self._limits.share_of_time(_IMPROVING):
            answers = search.answers(query, self._limits.nodes - found.nodes, known + _ROUNDING)
            better = next(filter(None, answers), None)
        found = found._replace(nodes=found.nodes + search.nodes)
        if better is None:
            return found, search.cut_off is None
        best, rows = better[0][0][1:], list(zip(*found.columns, strict=True))
        rows = list(dict.fromkeys([best, *rows])) if found.number > 1 else [best]
        columns, proofs = (
            list(zip(*rows, strict=True)),
            partial(proofs_of, self._program, better[0], {}),
        )
        return found._replace(number=len(rows), columns=columns, proofs=proofs), True
