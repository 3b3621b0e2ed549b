"""Answers queries with a strategy chosen by name."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

from reasoner.errors import InputError, LimitError
from reasoner.logic.flattening import INTERNAL
from reasoner.logic.parser import parse_query
from reasoner.logic.terms import Atom, Term
from reasoner.prover.backward.strategies import MinGoal, Standard, Strategy
from reasoner.prover.externals import Fault
from reasoner.prover.limits import MAX_MEMORY, Limits
from reasoner.prover.numerals import with_numbers
from reasoner.prover.program import Program
from reasoner.prover.proof import Proof
from reasoner.prover.rows import Row
from reasoner.prover.solver import Found, Solver
from reasoner.prover.why_not import Miss, misses

if TYPE_CHECKING:
    from reasoner.prover.guide import Guide

STRATEGIES = ("standard", "min_goal", "fail_first", "unguided", "guided")

_PAPER_DEPTH = 15
_ENDLESS_NODES = 100_000  # the default limit of a search that might not end

Status = Literal["proved", "false", "limit"]


@dataclass(frozen=True)
class Result:
    """`false` follows only a complete search. `limit` may come with some of the answers."""

    status: Status
    answers: list[dict[str, Term]]  # values by variable name
    nodes: int
    proofs: tuple[Proof, ...] = ()  # of each goal, for the first answer
    cut_off: str | None = None  # why the status is `limit`


class Solution(NamedTuple):
    """A `Result` in the program's own numbers, whose proofs are built when they are asked for."""

    status: Status
    names: list[str]
    number: int
    columns: Sequence[Sequence[int]]  # for each name; a negative number is a variable
    nodes: int
    proofs: Callable[[], tuple[Proof, ...]]
    cut_off: str | None


class Prover:
    """Proves queries over one program, and keeps what it has worked out for the next."""

    def __init__(
        self,
        program: Program,
        strategy: str | None = None,
        *,
        guide: "Guide | None" = None,
        max_nodes: int | None = None,
        max_depth: int | None = None,
        max_memory: float = MAX_MEMORY,
    ) -> None:
        """
        Args:
            strategy: One of `STRATEGIES`. By default `guided` with a guide, else `unguided`. Those
                two are tabled, and always end, unless `max_depth` is given.
            max_nodes: For each query. By default none with tabling, else 100,000.
            max_depth: Steps in a derivation. By default 15 for `standard` and `min_goal`.
            max_memory: MB by which a tabled query may grow the process.
        """
        name = strategy or ("guided" if guide else "unguided")
        if name not in STRATEGIES:
            raise InputError(f"strategy must be one of {', '.join(STRATEGIES)}, not {name!r}")
        if any(limit is not None and limit < 1 for limit in (max_nodes, max_depth, max_memory)):
            raise InputError("max_nodes, max_depth and max_memory must be at least 1")
        if name in ("min_goal", "guided") and guide is None:
            raise InputError(f"the strategy {name} needs a guide; launch.horn trains one")
        self.program = program
        self._max_depth = max_depth or (_PAPER_DEPTH if name in ("standard", "min_goal") else None)
        self._is_tabled = name in ("unguided", "guided") and max_depth is None
        self._max_nodes = max_nodes or (math.inf if self._is_tabled else _ENDLESS_NODES)
        self._limits = Limits(max_nodes or math.inf, max_memory)
        scorer = guide.scorer(program) if guide and name in ("min_goal", "guided") else None
        self._solver = Solver(program, self._limits, scorer if name == "guided" else None)
        self.strategy: Strategy = self._solver.strategy
        if name == "standard":
            self.strategy = Standard(program, self._solver.externals)
        elif name == "min_goal" and scorer:
            self.strategy = MinGoal(program, self._solver.externals, scorer)

    def prove(self, query: str | Sequence[Atom], *, all_answers: bool = False) -> Result:
        """Finds one answer, or each answer that is not an instance of another.

        Raises:
            InputError: If the query is not well formed or names an unknown predicate, and for an
                arithmetic error in a body whose other goals hold.
        """
        status, names, number, columns, nodes, proofs, cut_off = self.solve(query, all_answers)
        rows = zip(*map(self.program.terms, columns), strict=True) if names else [()] * number
        answers = [dict(zip(names, row, strict=True)) for row in rows]
        return Result(status, answers, nodes, proofs(), cut_off)

    def why_not(self, query: str | Sequence[Atom], place: str = "<query>") -> list[Miss]:
        """How each clause that could give a false query fails, the closest miss first."""
        self._limits.start()
        return misses(self.program, self._solver, self._compiled(query, place)[1])

    def solve(
        self, query: str | Sequence[Atom], all_answers: bool, place: str = "<query>"
    ) -> Solution:
        """As `prove`, for a caller that writes very many answers."""
        names, clause = self._compiled(query, place)
        all_answers = all_answers and bool(names)
        self._limits.start()
        try:
            found = self._search(clause, all_answers)
        except Fault as fault:
            raise InputError(str(fault)) from None
        except RecursionError:
            raise LimitError(f"{place}: negations and aggregates are nested too deeply") from None

        def proofs() -> tuple[Proof, ...]:
            own = found.proofs()
            is_disjunction = len(own) == 1 and own[0].atom.predicate.startswith(INTERNAL)
            return own[0].premises if is_disjunction else own

        cut_off = found.cut_off if all_answers or not found.number else None
        status: Status = "limit" if cut_off else "proved" if found.number else "false"
        columns = found.columns if found.number else [[] for _ in names]
        columns = with_numbers(self.program, clause, columns) if self.program.numerals else columns
        return Solution(status, names, found.number, columns, found.nodes, proofs, cut_off)

    def _compiled(
        self, query: str | Sequence[Atom], place: str
    ) -> tuple[list[str], tuple[Row, ...]]:
        numerals = self.program.numerals
        goals = parse_query(query, numerals_as_names=numerals) if isinstance(query, str) else query
        named, clause = self.program.query(goals, place)
        return [variable.name for variable in named], clause

    def _search(self, query: tuple[Row, ...], all_answers: bool) -> Found:
        if not self._is_tabled:
            with suppress(Fault):  # Only tabling can tell whether it counts.
                return self._solver.depth_first(
                    self.strategy, query, all_answers, self._max_nodes, self._max_depth
                )
        return self._solver.solve(query, all_answers)
