"""A constraint is a clause whose answers are its exceptions."""

import math
from dataclasses import dataclass

from reasoner.logic.labels import Labels
from reasoner.logic.subsumption import subsumes
from reasoner.logic.terms import Atom, Clause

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

    @property
    def weight(self) -> float:
        """The surprise of one exception."""
        return math.log1p(self.odds)

    def text(self, labels: Labels) -> str:
        if self.kind == OWN:
            return f"Never: {', '.join(map(labels.text, self.clause.body))}."
        return self.wording.format(*map(labels.relations.shown, self.names))

    def says_the_same_as(self, clause: Clause) -> bool:
        """Whatever their heads and their variables are called."""
        own, other = (Clause(Atom(HEAD), each.body) for each in (self.clause, clause))
        return subsumes(own, other) and subsumes(other, own)
