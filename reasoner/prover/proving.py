"""Answers queries with a strategy chosen by name."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from reasoner.errors import InputError
from reasoner.logic.parser import parse_query
from reasoner.logic.terms import Atom, Term, variables
from reasoner.prover.best_first import BestFirst
from reasoner.prover.program import QUERY, Program
from reasoner.prover.proof import Proof
from reasoner.prover.rows import Row, most_general
from reasoner.prover.search import FLOUNDERED, DepthFirst
from reasoner.prover.strategies import FailFirst, MinGoal, Standard, Strategy
from reasoner.prover.tabling import Tabled

if TYPE_CHECKING:
    from reasoner.prover.guide import Guide

STRATEGIES = ("standard", "min_goal", "fail_first", "unguided", "guided")

_PAPER_DEPTH = 15
_ENDLESS_NODES = 100_000  # the default limit of a search that might not end
_UNTABLED_NODES = 10_000  # for a query that tabling could not settle
# Whether a turn is best-first, and its nodes. That search finds a short proof soonest, and tabling
# soonest shows that there is none.
_TURNS = ((True, 500), (False, 2000), (True, 10_000), (False, math.inf))

_Found = dict[Row, tuple[Proof, ...]]


@dataclass(frozen=True)
class Result:
    """`false` follows only a complete search. `limit` may come with some of the answers."""

    status: Literal["proved", "false", "limit"]
    answers: list[dict[str, Term]]  # values by variable name
    nodes: int
    proofs: tuple[Proof, ...] = ()  # of each goal, for the first answer
    cut_off: str | None = None  # why the status is `limit`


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
    ) -> None:
        """
        Args:
            strategy: One of `STRATEGIES`. By default `guided` with a guide, else `unguided`. Those
                two are tabled, and always end, unless `max_depth` is given.
            max_nodes: For each query. By default none with tabling, else 100,000.
            max_depth: Steps in a derivation. By default 15 for `standard` and `min_goal`.
        """
        name = strategy or ("guided" if guide else "unguided")
        if name not in STRATEGIES:
            raise InputError(f"strategy must be one of {', '.join(STRATEGIES)}, not {name!r}")
        if any(limit is not None and limit < 1 for limit in (max_nodes, max_depth)):
            raise InputError("max_nodes and max_depth must be at least 1")
        self.program = program
        self.strategy = _make_strategy(name, program, guide)
        self._max_depth = max_depth or (_PAPER_DEPTH if name in ("standard", "min_goal") else None)
        self._tabled = None
        if name in ("unguided", "guided") and max_depth is None:
            assert isinstance(self.strategy, FailFirst)
            self._tabled = Tabled(program, self.strategy.order)
        self._max_nodes = max_nodes or (math.inf if self._tabled else _ENDLESS_NODES)

    def prove(self, query: str | Sequence[Atom], *, all_answers: bool = False) -> Result:
        """Finds one answer, or each answer that is not an instance of another.

        Raises:
            InputError: If the query is not well formed, or names an unknown predicate.
        """
        goals = parse_query(query) if isinstance(query, str) else query
        self.program.check_query(goals)
        rows, numbers = self.program.encode(goals)
        named = [variable for variable in variables(goals) if variable.name != "_"]
        clause = ((QUERY, *(numbers[variable] for variable in named)), *rows)

        all_answers = all_answers and bool(named)
        found, nodes, cut_off = self._search(clause, all_answers)
        kept = most_general(list(found))
        names = [variable.name for variable in named]
        values = [dict(zip(names, self.program.terms(row[1:]), strict=True)) for row in kept]
        proofs = found[kept[0]] if kept else ()
        if cut_off and (all_answers or not kept):
            return Result("limit", values, nodes, proofs, cut_off)
        return Result("proved" if kept else "false", values, nodes, proofs)

    def _search(self, query: tuple[Row, ...], all_answers: bool) -> tuple[_Found, int, str | None]:
        """The answers, the nodes of all searches together, and why the last was incomplete."""
        program, strategy, tabled = self.program, self.strategy, self._tabled
        if tabled is None or not isinstance(strategy, FailFirst):
            return self._depth_first(query, all_answers, self._max_nodes)
        nodes = 0
        for best_first, allowance in _TURNS[-1:] if all_answers else _TURNS:
            limit = min(allowance, self._max_nodes - nodes)
            turn = BestFirst(program, strategy) if best_first else tabled
            found = _collect(turn.answers(query, limit), turn.proofs, all_answers)
            nodes += turn.nodes
            if found or not turn.cut_off or nodes >= self._max_nodes:
                break
        if turn.cut_off != FLOUNDERED or (found and not all_answers) or nodes >= self._max_nodes:
            return found, nodes, turn.cut_off
        # A table cannot hold a `\\=` that waits for a goal of its caller. A goal list can.
        limit = min(_UNTABLED_NODES, self._max_nodes - nodes)
        more, more_nodes, cut_off = self._depth_first(query, all_answers, limit)
        if cut_off is None or not found:
            found = more
        return found, nodes + more_nodes, cut_off and FLOUNDERED

    def _depth_first(
        self, query: tuple[Row, ...], all_answers: bool, max_nodes: float
    ) -> tuple[_Found, int, str | None]:
        search = DepthFirst(self.program, self.strategy, query, max_nodes, self._max_depth)
        return _collect(search.answers(), search.proofs, all_answers), search.nodes, search.cut_off


def _make_strategy(name: str, program: Program, guide: "Guide | None") -> Strategy:
    if name == "standard":
        return Standard(program)
    if name in ("fail_first", "unguided"):
        return FailFirst(program)
    if guide is None:
        raise InputError(f"the strategy {name} needs a guide; launch.horn trains one")
    return (MinGoal if name == "min_goal" else FailFirst)(program, guide.scorer(program))


def _collect(
    answers: Iterator[Row], proofs: Callable[[], tuple[Proof, ...]], all_answers: bool
) -> _Found:
    """Distinct answers. The first, which has its proofs, is an instance of no other."""
    first = next(answers, None)
    if first is None:
        return {}
    found, shown = {first: ()}, proofs()
    for answer in answers if all_answers else ():
        found[answer] = ()
        if min(answer) < 0 and answer != first and most_general([first, answer]) == [answer]:
            first, shown = answer, proofs()
    return {first: shown} | {answer: () for answer in found if answer != first}
