"""Goal, clause and score examples, from a randomised search for all answers (section 3)."""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

from horn_jax.config import Config
from reasoner.logic.terms import Atom
from reasoner.prover.database.clauses import BUILT_IN
from reasoner.prover.database.ordering import runnable
from reasoner.prover.database.rows import Row, applied, canonical, shifted, unifier
from reasoner.prover.program import Program
from reasoner.prover.solver import lenient_tests
from reasoner.runtime.parts import storable

T = TypeVar("T")

_MAX_ANSWERS = 20  # of a goal that are carried on; also the facts tried for it


@storable
class Example(NamedTuple):
    goal: Row  # a pattern
    clause: int
    success: float  # 1 if the goal was proved through the clause, else 0
    ease: float  # 1 / the steps of the shortest such proof, or 0


def collect_examples(program: Program, queries: Sequence[Atom], config: Config) -> list[Example]:
    search = _Search(program, random.Random(f"examples {config.seed}"))
    for query in queries:
        # Deepening, so that a query that runs out of steps has still labelled its first clauses.
        search.steps_left = config.example_steps
        try:
            for depth in range(1, config.example_depth + 1):
                search.solve(program.encode([query])[0][0], depth)
        except _OutOfSteps:
            pass
    labels = search.ease.items()
    examples = [Example(goal, clause, float(ease > 0), ease) for (goal, clause), ease in labels]
    # A dead end counts against a fact's success in context; by itself the fact is still one step.
    return examples + [Example(goal, clause, 0, 1) for goal, clause in search.dead_ends]


class _OutOfSteps(Exception):
    pass


class _Search:
    def __init__(self, program: Program, rng: random.Random) -> None:
        self._program = program
        self._rng, self._tests = rng, lenient_tests(program)
        self._solved: dict[tuple[Row, int], dict[Row, tuple[int, int]]] = {}
        self.steps_left = 0
        self.ease: dict[tuple[Row, int], float] = {}
        self.dead_ends: dict[tuple[Row, int], None] = {}  # facts that left the next goal no match

    def solve(self, goal: Row, depth: int) -> dict[Row, tuple[int, int]]:
        """Some answers, each with the steps of its shortest proof and that proof's clause."""
        if (goal, depth) in self._solved:
            return self._solved[goal, depth]
        if self._program.is_test(goal[0]):
            return dict.fromkeys(self._tests(goal), (1, BUILT_IN))
        answers: dict[Row, tuple[int, int]] = {}
        for answer, clause in self._some(self._program.matching_facts(goal)):
            answers[answer] = (1, clause)
            if clause != BUILT_IN:
                self.ease[goal, clause] = 1
        rules = self._program.matching_rules(goal) if depth else []
        for clause in self._rng.sample(rules, len(rules)):
            head, *body = (shifted(row, len(goal)) for row in self._program.rows[clause])
            bindings = unifier(goal, head) or {}
            self._rng.shuffle(body)
            body.sort(key=lambda row: self._program.is_test(row[0]))
            if any(row[0] in self._program.externals for row in body):
                body = list(runnable(self._program, body))
            for answer, size in self._join(
                [applied(row, bindings) for row in (goal, *body)], depth
            ):
                answers[answer] = min(answers.get(answer, (size, clause)), (size, clause))
                self.ease[goal, clause] = max(self.ease.get((goal, clause), 0), 1 / size)
            self.ease.setdefault((goal, clause), 0)
        self._solved[goal, depth] = dict(self._some(list(answers.items())))
        return self._solved[goal, depth]

    def _join(self, rows: list[Row], depth: int) -> Iterator[tuple[Row, int]]:
        """Instances of the head, `rows[0]`, each with the steps that prove it."""
        stack = [(rows, 1)]
        while stack:
            self.steps_left -= 1
            if self.steps_left < 0:
                raise _OutOfSteps
            (head, *body), size = stack.pop()
            if not body:
                yield canonical(head), size
                continue
            goal, used = canonical(body[0]), max(0, -min(map(min, (head, *body))))
            for answer, (steps, clause) in self.solve(goal, depth - 1).items():
                bindings = unifier(body[0], shifted(answer, used)) or {}
                rest = [applied(row, bindings) for row in (head, *body[1:])]
                if len(rest) == 1 or self._has_match(canonical(rest[1])):
                    stack.append((rest, size + steps))
                elif steps == 1 and clause != BUILT_IN and rest[1] != body[1]:
                    self.dead_ends[goal, clause] = None

    def _has_match(self, goal: Row) -> bool:
        program = self._program
        return bool(
            program.is_test(goal[0]) or program.matching_rules(goal) or program.matching_facts(goal)
        )

    def _some(self, items: list[T]) -> list[T]:
        return self._rng.sample(items, min(len(items), _MAX_ANSWERS))
