"""A constraint is a clause whose answers are its exceptions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import permutations

from reasoner.logic.goals import negated
from reasoner.logic.labels import Labels
from reasoner.logic.terms import Atom, Clause, Var, mapped, variables

HEAD = "broken"  # starts the name of a constraint's head

AT_MOST_ONE, ALWAYS, NEVER = "at_most_one", "always", "never"
DEPENDENCY, ORDER, RANGE, OWN = "dependency", "order", "range", "own"


@dataclass(frozen=True)
class Constraint:
    kind: str
    clause: Clause
    wording: str  # a sentence, with `{0}` and so on for its `names`
    names: tuple[str, ...]  # of relations
    cases: int  # to which it applies
    exceptions: int  # among those
    odds: float  # that it holds for a fact to which it applies
    nats: float = 0.0  # by which the data is likelier under it than by chance
    own_form: str | None = None  # the kind that a user's clause has the form of, if any
    # What its head's first variable is in the exceptions. None if they must be searched for.
    offenders: tuple[str, ...] | None = field(default=None, compare=False)

    @property
    def form(self) -> str:
        """The kind as which it is checked."""
        return self.own_form or self.kind

    @property
    def weight(self) -> float:
        """The surprise of one exception."""
        return math.log1p(self.odds)

    def text(self, labels: Labels) -> str:
        if self.kind == OWN:
            return f"Never: {', '.join(map(labels.text, self.clause.body))}."
        return self.wording.format(*map(labels.relations.shown, self.names))


def is_constraint(clause: Clause) -> bool:
    return clause.head.predicate.startswith(HEAD) and bool(clause.body)


def say_the_same(first: Clause, second: Clause) -> bool:
    """Whatever their heads and their variables are called, and in any order of their goals."""
    if sorted(_names(first.body)) != sorted(_names(second.body)):
        return False
    own = _spelled(first.body)
    return any(_spelled(order) == own for order in permutations(second.body))


def bans(veto: Clause, clause: Clause) -> bool:
    """After an edit, another relation may stand for the type at a relation's end."""
    if is_typing(veto) and is_typing(clause):
        return veto.body[0].predicate == clause.body[0].predicate
    return say_the_same(veto, clause)


def is_typing(clause: Clause) -> bool:
    """Whether it says only that the ends of a relation each have some fact of a kind."""
    first, *rest = clause.body
    witnesses = negated(rest[0]) if len(rest) == 1 and clause.head.args == first.args else None
    is_open = (any(v.name == "_" for v in variables([goal])) for goal in witnesses or ())
    return bool(witnesses) and all(is_open)


def _names(goals: Sequence[Atom]) -> list[str]:
    return [goal.predicate for goal in goals]


def _spelled(goals: Sequence[Atom]) -> list[Atom]:
    """With the variables numbered as they come."""
    numbers = {variable: Var("V", n) for n, variable in enumerate(variables(goals))}
    return [mapped(goal, lambda t: numbers[t] if isinstance(t, Var) else t) for goal in goals]
