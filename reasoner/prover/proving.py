"""Answers queries with a strategy chosen by name."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

from reasoner.errors import InputError, LimitError
from reasoner.logic.flattening import INTERNAL
from reasoner.logic.parser import parse_query
from reasoner.logic.terms import Atom, Clause, Term
from reasoner.prover.answers import Found, collect
from reasoner.prover.backward.depth_first import DepthFirst
from reasoner.prover.backward.strategies import MinGoal, Standard, Strategy
from reasoner.prover.database.rows import Rows
from reasoner.prover.externals import Fault
from reasoner.prover.limits import MAX_MEMORY, Limits
from reasoner.prover.numerals import numbers_shown
from reasoner.prover.program import Program
from reasoner.prover.proof import Proof, shown
from reasoner.prover.ranking import BestAnswer, Ranker
from reasoner.prover.solver import Solver

if TYPE_CHECKING:
    from reasoner.prover.guide import Guide
    from reasoner.prover.why_not import Miss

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
    confidences: tuple[float, ...] = ()  # with `top_k`: of each answer's most confident proof
    best_proofs: tuple[tuple[Proof, ...], ...] = ()  # with `top_k`: `proofs` for each answer


class Solution(NamedTuple):
    """A `Result` in the program's own numbers, whose proofs are built when they are asked for."""

    status: Status
    names: list[str]
    number: int
    columns: Sequence[Sequence[int]]  # for each name; a negative number is a variable
    nodes: int
    proofs: Callable[[], tuple[Proof, ...]]
    cut_off: str | None
    ranked: list[BestAnswer] | None = None  # with `top_k`
    is_best: bool = False  # whether the proofs are known to be the most confident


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
        max_seconds: float | None = None,
        confidences: Mapping[Clause, float] | None = None,
    ) -> None:
        """
        Args:
            strategy: One of `STRATEGIES`. By default `guided` with a guide, else `unguided`. Those
                two are tabled, and always end, unless `max_depth` is given.
            max_nodes: For each query. By default none with tabling, else 100,000.
            max_depth: Steps in a derivation. By default 15 for `standard` and `min_goal`.
            max_memory: MB by which a tabled query may grow the process.
            max_seconds: For a tabled query.
            confidences: Of the uncertain rules. A tabled query then gives its most confident proof.
        """
        name = strategy or ("guided" if guide else "unguided")
        if name not in STRATEGIES:
            raise InputError(f"strategy must be one of {', '.join(STRATEGIES)}, not {name!r}")
        if any(limit is not None and limit < 1 for limit in (max_nodes, max_depth, max_memory)):
            raise InputError("max_nodes, max_depth and max_memory must be at least 1")
        if max_seconds is not None and not max_seconds > 0:
            raise InputError("max_seconds must be above 0")
        if name in ("min_goal", "guided") and guide is None:
            raise InputError(f"the strategy {name} needs a guide; launch.horn trains one")
        self.program = program
        self._max_depth = max_depth or (_PAPER_DEPTH if name in ("standard", "min_goal") else None)
        self._is_tabled = name in ("unguided", "guided") and max_depth is None
        self._max_nodes = max_nodes or (math.inf if self._is_tabled else _ENDLESS_NODES)
        self._limits = Limits(max_nodes or math.inf, max_memory, max_seconds or math.inf)
        self.confidences = confidences or {}
        self._name, self._guide = name, guide
        self._start()

    def prove(
        self, query: str | Sequence[Atom], *, all_answers: bool = False, top_k: int | None = None
    ) -> Result:
        """Finds one answer, or each answer that is not an instance of another.

        With `top_k`, finds that many in the order of their most confident proofs, by a search of
        its own, whatever the strategy.

        Raises:
            InputError: If the query is not well formed or names an unknown predicate, and for an
                arithmetic error in a body whose other goals hold.
        """
        found = self.solve(query, all_answers, top_k=top_k)
        names, ranked = found.names, found.ranked or ()
        rows = zip(*map(self.program.terms, found.columns), strict=True)
        answers = [
            dict(zip(names, r, strict=True)) for r in (rows if names else [()] * found.number)
        ]
        best = tuple(each.confidence for each in ranked), tuple(each.proofs for each in ranked)
        return Result(found.status, answers, found.nodes, found.proofs(), found.cut_off, *best)

    def why_not(self, query: str | Sequence[Atom], place: str = "<query>") -> list["Miss"]:
        """How each clause that could give a false query fails, the closest miss first."""
        from reasoner.prover.why_not import misses

        _, clause = self._compiled(query, place)
        self._limits.start()
        return misses(self.program, self._solver, clause)

    def solve(
        self,
        query: str | Sequence[Atom],
        all_answers: bool,
        place: str = "<query>",
        top_k: int | None = None,
        report: Callable[[list[str], BestAnswer], None] | None = None,
    ) -> Solution:
        """As `prove`, for a caller that writes very many answers, or each as it is settled."""
        if top_k is not None and top_k < 1:
            raise InputError("top_k must be at least 1")
        names, clause = self._compiled(query, place)
        all_answers, ranked = (all_answers or bool(top_k)) and bool(names), list[BestAnswer]()
        as_shown = numbers_shown(self.program, clause)

        def settled(each: BestAnswer) -> None:
            values = tuple(column[0] for column in as_shown(list(zip(each.values, strict=True))))
            ranked.append(BestAnswer(values, each.confidence, _of_goals(each.proofs)))
            if report:
                report(names, ranked[-1])

        self._limits.start()
        try:
            if is_best := bool(top_k):
                found = self._ranker.top(clause, top_k if top_k and names else 1, settled)
            else:
                found = self._search(clause, all_answers)
                if found.number and self.confidences and self._is_tabled:
                    found, is_best = self._ranker.improved(clause, found)
        except Fault as fault:
            raise InputError(str(fault)) from None
        except RecursionError:
            raise LimitError(f"{place}: a clause is too long, or nested too deeply") from None
        cut_off = found.cut_off if all_answers or not found.number else None
        return Solution(
            "limit" if cut_off else "proved" if found.number else "false",
            names,
            found.number,
            as_shown(found.columns) if found.number else [[] for _ in names],
            found.nodes,
            lambda: _of_goals(found.proofs()),
            cut_off,
            ranked if top_k else None,
            is_best,
        )

    def _start(self) -> None:
        """Also when a query has changed the types of the program's tables."""
        program, name, guide = self.program, self._name, self._guide
        heuristic = guide.heuristic if guide and name == "guided" else None
        self._version = program.version
        vars(self).pop("_ranker", None)
        self._solver = Solver(
            program,
            self._limits,
            guide.scorer(program) if guide and heuristic == "scorer" else None,
            guide.priorities(program) if guide and heuristic == "usage" else None,
        )
        self.strategy: Strategy = self._solver.strategy
        if name == "standard":
            self.strategy = Standard(program, self._solver.externals)
        elif name == "min_goal" and guide:
            self.strategy = MinGoal(program, self._solver.externals, guide.scorer(program))

    @cached_property
    def _ranker(self) -> Ranker:
        return Ranker(self.program, self.confidences, self._solver, self._limits)

    def _compiled(self, query: str | Sequence[Atom], place: str) -> tuple[list[str], Rows]:
        numerals = self.program.numerals
        goals = parse_query(query, numerals_as_names=numerals) if isinstance(query, str) else query
        named, clause = self.program.query(goals, place)
        if self._version != self.program.version:
            self._start()
        return [variable.name for variable in named], clause

    def _search(self, query: Rows, all_answers: bool) -> Found:
        if not (self._is_tabled or self.program.has_optima(query)):
            search = DepthFirst(self.program, self.strategy, self._max_depth)
            with suppress(Fault):  # Only tabling can tell whether it counts.
                return collect(search, query, self._max_nodes, all_answers=all_answers)
        return self._solver.solve(query, all_answers, is_dense=bool(self.confidences))


def _of_goals(proofs: tuple[Proof, ...]) -> tuple[Proof, ...]:
    """A query with a disjunction is one goal of our own."""
    proofs = shown(proofs)
    is_disjunction = len(proofs) == 1 and proofs[0].atom.predicate.startswith(INTERNAL)
    return proofs[0].premises if is_disjunction else proofs
