"""Best-first backward chaining, for a first answer.

Depth-first search follows one wrong recursive clause for ever. Here every untried clause waits in
one queue, under an estimate of the steps that its goal list still needs, and a goal list that was
seen before is not expanded again. Goals are rows, since cells could serve only one branch.
"""

import heapq
from collections.abc import Iterator
from itertools import chain, count
from typing import NamedTuple

from reasoner.prover.backward.depth_first import assemble
from reasoner.prover.backward.resolution import Option
from reasoner.prover.backward.strategies import FailFirst
from reasoner.prover.database.rows import Row, Rows, applied, canonical
from reasoner.prover.limits import DEPTH_LIMIT, FLOUNDERED, NODE_LIMIT
from reasoner.prover.program import Program
from reasoner.prover.proof import Proof

_PAST_WEIGHT = 0.3  # of a step taken, against one still to take: any proof will do
_MAX_GOALS = 24  # A node costs time for each goal, so longer lists are left to tabling.


class _Step(NamedTuple):
    goal: Row
    clause: int
    body: list[Row]
    bindings: dict[int, int]
    earlier: "_Step | None"


class _Choice(NamedTuple):
    goal: Row
    options: list[tuple[float, Option]]  # with their costs, cheapest first
    others: list[Row]
    estimate: float  # of everything but the goal
    depth: int
    earlier: _Step | None


class BestFirst:
    """A node is a goal list that is built, as in `DepthFirst`."""

    def __init__(self, program: Program, strategy: FailFirst) -> None:
        self._program = program
        self._strategy = strategy
        self._steps: list[_Step] = []  # of the answer, last first
        self._bindings: dict[int, int] = {}
        self.nodes = 0
        self.cut_off: str | None = None

    def answers(self, query: Rows, max_nodes: float) -> Iterator[Row]:
        """At most one instance of the query's head."""
        head, *self._goals = query
        self._steps, self._bindings, self.cut_off = [], {}, None
        self._variables = count(min(0, *map(min, query)) - 1, -1)
        queue: list[tuple[float, int, int, int, _Choice]] = []
        seen: set[Row] = set()
        goals, depth, step, self.nodes = self._goals, 0, None, 1

        def offer(choice: _Choice, index: int) -> None:
            cost = choice.estimate + choice.options[index][0]
            heapq.heappush(queue, (cost, -choice.depth, self.nodes, index, choice))

        while goals:
            goals = sorted(dict.fromkeys(goals), key=canonical)
            if len(goals) > _MAX_GOALS:
                self.cut_off = DEPTH_LIMIT
            elif (key := canonical(tuple(chain.from_iterable(goals)))) not in seen:
                seen.add(key)
                if choice := self._choose(goals, depth, step):
                    offer(choice, 0)
            if not queue:
                return
            if self.nodes >= max_nodes:
                self.cut_off = NODE_LIMIT
                return
            *_, index, choice = heapq.heappop(queue)
            if index + 1 < len(choice.options):
                offer(choice, index + 1)
            self.nodes += 1
            depth, step = choice.depth + 1, self._resolve(choice, choice.options[index][1])
            goals = step.body + [applied(goal, step.bindings) for goal in choice.others]

        while step is not None:
            self._steps.append(step)
            self._bindings |= {v: self._bindings.get(t, t) for v, t in step.bindings.items()}
            step = step.earlier
        yield self._final(head)

    def proofs(self) -> tuple[Proof, ...]:
        steps = ((self._final(s.goal), s.clause, map(self._final, s.body)) for s in self._steps)
        return assemble(self._program, steps, map(self._final, self._goals))

    def _final(self, row: Row) -> Row:
        return canonical(applied(row, self._bindings))

    def _choose(self, goals: list[Row], depth: int, earlier: _Step | None) -> _Choice | None:
        """The goal with the fewest clauses; None if one has none, or if all are waiting."""
        priced = [self._strategy.priced[canonical(goal)] for goal in goals]
        ready = [index for index, options in enumerate(priced) if options is not None]
        if not ready:
            self.cut_off = FLOUNDERED
            return None
        chosen = min(ready, key=lambda index: len(priced[index]))
        if not priced[chosen]:
            return None
        estimate = _PAST_WEIGHT * depth + sum(priced[i][0][0] for i in ready if i != chosen)
        others = goals[:chosen] + goals[chosen + 1 :]
        return _Choice(goals[chosen], priced[chosen], others, estimate, depth, earlier)

    def _resolve(self, choice: _Choice, option: Option) -> _Step:
        free = tuple(dict.fromkeys(term for term in choice.goal if term < 0))
        terms = (*option.constants, *free, *(next(self._variables) for _ in option.fresh))
        values = zip(free, option.bind(terms), strict=True)
        bindings = {variable: value for variable, value in values if value is not None}
        body = [goal(terms) for goal in reversed(option.body)]
        return _Step(choice.goal, option.clause, body, bindings, choice.earlier)
