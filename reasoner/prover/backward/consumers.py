"""A clause that is part of the way through its body, as both kinds of tabled search keep it.

A clause runs over a flat tuple of *terms*, which holds each of its symbols and variables once. When
it calls a goal it leaves a `Consumer` at that goal's table, and each answer carries the clause on.
An answer is an entry: (row, clause number) for a fact, or (row, consumer, last answer consumed).
"""

from operator import itemgetter
from typing import Any, NamedTuple

from reasoner.prover.backward.ordering import Plan, Planner
from reasoner.prover.index import Entry
from reasoner.prover.program import Program
from reasoner.prover.proof import Proof
from reasoner.prover.rows import Picker, Row, applied, canonical, picker, shifted, unifier

State = tuple[Any, int, int, Row]  # a table, a clause, its goals so far, and the terms still needed


class Consumer(NamedTuple):
    table: Any  # where the clause's answers go
    plan: Plan
    called: int  # goals of the plan so far
    terms: Row
    fill: Picker | None  # from `terms` and an answer, the terms after it
    earlier: Any  # the consumer before this one, and the answer that it consumed
    consumed: Any


def start(planner: Planner, table: Any, clause: int, rows: tuple[Row, ...]) -> Consumer:
    """Of a clause whose head unifies with the table's `pattern`."""
    layout = planner.layout(rows)
    bindings = unifier(rows[0], shifted(table.pattern, len(layout)))
    assert bindings is not None
    terms = applied(layout, bindings)
    return Consumer(table, planner.plan(clause, rows, terms), 0, terms, None, None, None)


def calling(
    earlier: Consumer, consumed: Entry | None, terms: Row, states: set[State]
) -> tuple[Row, Consumer] | None:
    """The next goal's pattern, and what waits for its answers. None if `states` has been here."""
    table, plan, called = earlier[:3]
    if called:
        # Answers that differ only in variables that are not used again lead to the same work.
        state = (table, plan.clause, called, canonical(plan.live[called](terms)))
        if state in states:
            return None
        states.add(state)
    goal, size = plan.goals[called](terms), len(terms)
    if min(goal) >= 0:
        fill: Picker = itemgetter(slice(size))
    else:
        places = [size + goal.index(t) if t < 0 and t in goal else i for i, t in enumerate(terms)]
        fill = picker(tuple(places))
    return canonical(goal), Consumer(table, plan, called + 1, terms, fill, earlier, consumed)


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
