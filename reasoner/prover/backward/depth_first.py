"""Depth-first backward chaining, which any strategy can steer."""

from collections.abc import Iterable, Iterator
from typing import Any

from reasoner.prover.backward.resolution import Goal, Option, chain, inspect
from reasoner.prover.backward.strategies import Choice, Strategy
from reasoner.prover.database.rows import Row, Rows
from reasoner.prover.limits import DEPTH_LIMIT, FLOUNDERED, NODE_LIMIT
from reasoner.prover.program import Program
from reasoner.prover.proof import Proof


class DepthFirst:
    """A node is a goal list that is visited, the first and last included."""

    def __init__(self, program: Program, strategy: Strategy, max_depth: int | None = None) -> None:
        self._program, self._strategy, self._max_depth = program, strategy, max_depth
        self._goals: list[Goal] = []  # of the query
        self._choices: list[Choice] = []
        self._taken: dict[int, tuple[Option, tuple[Any, ...]]] = {}  # by depth
        self.nodes = 0
        self.cut_off: str | None = None

    def answers(self, query: Rows, max_nodes: float) -> Iterator[Row]:
        """Instances of the query's head, once for each derivation."""
        cells: dict[int, list[None]] = {}
        head, *self._goals = (
            tuple(t if t >= 0 else cells.setdefault(t, [None]) for t in row) for row in query
        )
        self._choices, self._taken, self.nodes, self.cut_off = [], {}, 0, None
        select, leftmost = self._strategy.select, self._strategy.leftmost
        choices, taken, max_depth = self._choices, self._taken, self._max_depth
        goals, nodes, depth = chain(self._goals, None), 1, 0
        while True:
            if goals is None:
                self.nodes = nodes
                yield inspect(head)[0]
            elif choice := select(goals):
                choices.append(choice)
                depth += 1
            else:
                self.cut_off = FLOUNDERED

            while depth:
                _, free, untried, rest = choices[-1]
                for option in untried:
                    if nodes >= max_nodes:
                        self.nodes, self.cut_off = nodes, NODE_LIMIT
                        return
                    nodes += 1
                    if depth == max_depth and (rest or option.body):
                        self.cut_off = DEPTH_LIMIT
                        continue
                    _, constants, fresh, bind, body, first, first_free = option
                    following = leftmost[first] if first and leftmost else None
                    if following is None:
                        break
                    if following:
                        if depth + 1 != max_depth or not rest or nodes + len(following) > max_nodes:
                            break
                        # All of its children are at the depth limit: counted, not expanded.
                        nodes += len(following)
                        self.cut_off = DEPTH_LIMIT
                else:
                    # A step binds only its own goal's cells, so no trail is needed.
                    for cell in free:
                        cell[0] = None
                    choices.pop()
                    depth -= 1
                    continue
                terms: tuple[Any, ...] = constants + free
                if fresh:
                    for _ in fresh:
                        terms += ([None],)
                if len(free) == 1:
                    (free[0][0],) = bind(terms)
                elif len(free) == 2:
                    free[0][0], free[1][0] = bind(terms)
                elif free:
                    for cell, value in zip(free, bind(terms), strict=True):
                        cell[0] = value
                goals = rest
                for goal in body:
                    goals = (goal(terms), goals)
                taken[depth] = option, terms
                if following is None or goals is None:
                    break
                choices.append((goals[0], first_free(terms), iter(following), goals[1]))
                depth += 1
            else:
                self.nodes = nodes
                return

    def proofs(self) -> tuple[Proof, ...]:
        def step(depth: int) -> tuple[Row, int, list[Row]]:
            option, terms = self._taken[depth]
            body = [inspect(goal(terms))[0] for goal in reversed(option.body)]
            return inspect(self._choices[depth - 1][0])[0], option.clause, body

        steps = map(step, range(len(self._choices), 0, -1))
        return assemble(self._program, steps, (inspect(goal)[0] for goal in self._goals))


def assemble(
    program: Program, steps: Iterable[tuple[Row, int, Iterable[Row]]], goals: Iterable[Row]
) -> tuple[Proof, ...]:
    """Proofs of `goals` from a derivation's steps, last first: a goal, its clause and its body.

    Each goal of a body is resolved by a later step, or was merged with an equal goal that is.
    """
    proved: dict[Row, Proof] = {}
    for goal, clause, body in steps:
        if goal not in proved:
            proved[goal] = program.proof(goal, clause, tuple(proved[row] for row in body))
    return tuple(proved[goal] for goal in goals)
