"""Which goal to resolve next, and in what order to try its clauses."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

from reasoner.prover.backward.resolution import (
    ByPattern,
    Cell,
    Goal,
    Goals,
    Option,
    chain,
    inspect,
    options,
)
from reasoner.prover.database.clauses import BUILT_IN
from reasoner.prover.database.rows import Row
from reasoner.prover.externals import Externals
from reasoner.prover.program import Program

_MAX_WAITING = 64  # Recursion can pile up tests that nothing will ever bind.
_LEAST_EASE = 0.05  # A guide can be wrong, so no clause is put off by more than 20 steps.

Choice = tuple[Goal, tuple[Cell, ...], Iterator[Option], Goals]  # the last is the other goals


class Scores(NamedTuple):
    """For each of some clauses, between 0 and 1."""

    success: Sequence[float]  # the chance that it proves the goal
    ease: Sequence[float]  # the same, divided by the steps that the proof takes


Scorer = Callable[[Row, Sequence[int]], Scores]  # of a pattern and clause numbers


class Strategy(Protocol):
    @property
    def leftmost(self) -> ByPattern | None:
        """The options by pattern, if the leftmost goal is always taken unless it has to wait.

        The search can then go from a rule to its first goal without looking at it.
        """

    def select(self, goals: tuple[Goal, Goals]) -> Choice | None:
        """The goal to resolve. None if those within reach are all waiting for their variables."""


class Standard:
    """Prolog's order: the leftmost goal, and clauses as they stand in the file."""

    def __init__(self, program: Program, externals: Externals) -> None:
        self.leftmost = ByPattern(lambda pattern: options(program, pattern, externals))

    def select(self, goals: tuple[Goal, Goals]) -> Choice | None:
        goal, rest = goals
        pattern, free = inspect(goal)
        if (found := self.leftmost[pattern]) is not None:
            return goal, free, iter(found), rest
        waiting = [goal]
        while rest is not None and len(waiting) < _MAX_WAITING:
            goal, rest = rest
            pattern, free = inspect(goal)
            if (found := self.leftmost[pattern]) is not None:
                return goal, free, iter(found), chain(waiting, rest)
            waiting.append(goal)
        return None


class LowestRank:
    """Takes the goal of lowest rank; a goal that no clause matches comes before all others."""

    leftmost: ByPattern | None = None
    merges_duplicates = False
    # Only the newest goals compete, so that a node's cost does not grow with the depth.
    window = 48  # Fifteen steps through bodies of four atoms stay within it.

    def __init__(self, program: Program, externals: Externals) -> None:
        self.program, self._externals = program, externals
        self.selected: set[Row] = set()  # the patterns of the goals taken so far
        self._arranged = ByPattern(self.arrange)

    def arrange(self, pattern: Row) -> tuple[float, list[Option] | None]:
        """The goal's rank, and its options in the order in which to try them; None if it waits."""
        raise NotImplementedError

    def select(self, goals: tuple[Goal, Goals]) -> Choice | None:
        rest: Goals = goals
        passed: list[Goal] = []
        seen, best, lowest = set(), None, math.inf
        while rest is not None and len(passed) < (self.window if best else _MAX_WAITING):
            goal, rest = rest
            pattern, free = inspect(goal)
            if self.merges_duplicates:
                if (identity := (pattern, *map(id, free))) in seen:
                    continue
                seen.add(identity)
            rank, found = self._arranged[pattern]
            if found is not None:
                if not found:
                    return goal, free, iter(found), None
                if best is None or rank < lowest:
                    best, lowest = (len(passed), pattern, free, found), rank
            passed.append(goal)
        if best is None:
            return None
        position, pattern, free, found = best
        self.selected.add(pattern)
        return passed.pop(position), free, iter(found), chain(passed, rest)


class MinGoal(LowestRank):
    """The paper's control: the goal whose best clause scores lowest, and its best clause first."""

    def __init__(self, program: Program, externals: Externals, scorer: Scorer) -> None:
        super().__init__(program, externals)
        self._scorer = scorer

    def arrange(self, pattern: Row) -> tuple[float, list[Option] | None]:
        found = options(self.program, pattern, self._externals)
        if not found or found[0].clause == BUILT_IN:
            return -1.0, found
        scores = self._scorer(pattern, [option.clause for option in found]).success
        order = sorted(range(len(found)), key=lambda index: -scores[index])
        return scores[order[0]], [found[index] for index in order]


class FailFirst(LowestRank):
    """The goal with the fewest clauses, and its cheapest clause first.

    A clause costs its number of atoms: the fewest steps that it can take. A scorer may raise that.
    """

    merges_duplicates = True
    window = 10  # It has no depth limit, and so meets far longer goal lists.

    def __init__(
        self, program: Program, externals: Externals, scorer: Scorer | None = None
    ) -> None:
        super().__init__(program, externals)
        self._scorer = scorer
        # A pattern's options after their costs, cheapest first; None if it has to wait.
        self.priced = ByPattern(self._price)

    def arrange(self, pattern: Row) -> tuple[float, list[Option] | None]:
        priced = self.priced[pattern]
        return (0, None) if priced is None else (len(priced), [option for _, option in priced])

    def rules(self, pattern: Row) -> list[int]:
        """The rules for a goal, cheapest first."""
        rules = self.program.matching_rules(pattern)
        return sorted(rules, key=self._costs(pattern, rules).__getitem__)

    def _price(self, pattern: Row) -> list[tuple[float, Option]] | None:
        found = options(self.program, pattern, self._externals)
        if found is None:
            return None
        costs = self._costs(pattern, [option.clause for option in found if option.body])
        return sorted((costs.get(option.clause, 1), option) for option in found)

    def _costs(self, pattern: Row, rules: list[int]) -> dict[int, float]:
        costs: list[float] = [len(self.program.rows[clause]) for clause in rules]
        if self._scorer is not None and rules:
            ease = self._scorer(pattern, rules).ease
            costs = [max(cost, 1 / (e + _LEAST_EASE)) for cost, e in zip(costs, ease, strict=True)]
        return dict(zip(rules, costs, strict=True))
