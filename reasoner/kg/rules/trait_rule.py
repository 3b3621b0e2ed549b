"""Types and rules with a constant: the rules whose body says what is true of one entity."""

from typing import NamedTuple, TypeAlias

from reasoner.kg.rules.rule import Rule
from reasoner.runtime.parts import storable

ANY = -1


@storable
class TraitRule(NamedTuple):
    """A rule whose body is one atom about one variable of the head.

    `born_in(X, uk) :- studied_at(X, cambridge)` has a value and a constant, and
    `born_in(X, Y) :- capital(Y, _)` has neither.
    """

    relation: int
    variable: int  # X or Y
    label: int  # of the edge that leaves the variable; ANY for an empty body
    value: int = ANY  # where that edge leads
    constant: int = ANY  # the head's other argument

    @property
    def shape(self) -> str:
        return "type" if self.constant == ANY else "constant"


AnyRule: TypeAlias = Rule | TraitRule
