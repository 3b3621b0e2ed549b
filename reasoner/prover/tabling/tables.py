"""Tables of answers, and the clauses that wait for them.

A clause runs over a flat tuple of *terms*, which holds each of its symbols and variables once. When
it calls a goal it leaves a `Consumer` at that goal's table, and each answer carries the clause on.
An answer is an entry: (row, clause number) for a fact, or (row, consumer, last answer consumed).
"""

from collections import defaultdict
from typing import NamedTuple

from reasoner.prover.database.index import Entry, Index
from reasoner.prover.database.rows import Picker, Row
from reasoner.prover.program import Program
from reasoner.prover.proof import Proof
from reasoner.prover.tabling.plans import Plan


class Table:
    """The answers of one call, which all who make that call share."""

    __slots__ = (
        "answers",
        "best",
        "closed",
        "consumers",
        "context",
        "index",
        "narrower",
        "pattern",
        "rows",
    )

    def __init__(self, pattern: Row, context: float = 1) -> None:
        self.pattern = pattern
        self.context = context  # the confidence of the best partial proof that makes the call
        self.answers: dict[float, list[Entry]] = defaultdict(list)  # by their confidence
        self.rows: set[Row] = set()  # of those answers
        self.consumers: list[Consumer] = []
        self.closed = False  # no further answer can matter
        self.best: dict[Row, Entry] | None = None  # with a mode: by the rest of the row
        # For a most general call: the tables that it feeds, by bound positions and their values.
        self.index: Index | None = None
        self.narrower: dict[Row, dict[Row, list[Table]]] = {}


class Consumer(NamedTuple):
    """A clause that is part of the way through its body."""

    table: Table  # where the clause's answers go
    plan: Plan
    called: int  # goals of the plan so far
    terms: Row
    fill: Picker | None = None  # from `terms` and an answer, the terms after it
    confidence: float = 1  # the product of its rule's, and of the answers that it has consumed
    earlier: "Consumer | None" = None  # the one before it, and the answer which that one consumed
    consumed: Entry | None = None

    @property
    def is_at_last_goal(self) -> bool:
        return self.called == len(self.plan.goals)


def proofs_of(program: Program, root: Entry, proofs: dict[int, Proof]) -> tuple[Proof, ...]:
    """A proof of each goal of the query that `root` answers. `proofs` keeps each answer's."""
    goals = _premises(root)[1]
    stack = list(goals)
    while stack:
        number, premises = _premises(stack[-1])
        if missing := [premise for premise in premises if id(premise) not in proofs]:
            stack += missing
            continue
        answer = stack.pop()
        parts = tuple(proofs[id(premise)] for premise in premises)
        proofs.setdefault(id(answer), program.proof(answer[0], number, parts))
    return tuple(proofs[id(goal)] for goal in goals)


def _premises(answer: Entry) -> tuple[int, list[Entry]]:
    """The clause that gave an answer, and the answers for its body, in the clause's order."""
    if len(answer) == 2:
        return answer[1], []
    _, consumer, consumed = answer
    plan = consumer.plan
    found: dict[int, Entry] = {}
    while consumed is not None:
        found.setdefault(plan.order[consumer.called - 1], consumed)
        consumer, consumed = consumer.earlier, consumer.consumed
    return plan.clause, [found[position] for position in sorted(found)]
