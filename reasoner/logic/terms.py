"""Terms, atoms and clauses. `str` of an atom or a clause is Prolog that reads back the same."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from reasoner.logic.names import quote

EQUAL = "="
DIFFERENT = "\\="


@dataclass(frozen=True, slots=True)
class Var:
    """A variable. Each `_` has a `serial` number of its own; a named variable has 0."""

    name: str
    serial: int = 0


@dataclass(frozen=True, slots=True)
class Real:
    """A floating-point constant. It is a type of its own because 1.0 does not unify with 1."""

    value: float


Constant = str | int | Real
Term = Constant | Var


class Atom(NamedTuple):
    """A predicate applied to terms. A `str` among them is always a name, never a variable."""

    predicate: str
    args: tuple[Term, ...] = ()

    @property
    def is_comparison(self) -> bool:
        return self.predicate in (EQUAL, DIFFERENT) and len(self.args) == 2

    def __str__(self) -> str:
        args = [format_term(term) for term in self.args]
        if self.is_comparison:
            return f"{args[0]} {self.predicate} {args[1]}"
        return quote(self.predicate) + (f"({', '.join(args)})" if args else "")


class Clause(NamedTuple):
    """`head :- body`. A fact has an empty body."""

    head: Atom
    body: tuple[Atom, ...] = ()

    def __str__(self) -> str:
        body = ", ".join(map(str, self.body))
        return f"{self.head} :- {body}." if body else f"{self.head}."


def variables(atoms: Iterable[Atom]) -> list[Var]:
    """The distinct variables, in order of first appearance."""
    return list(dict.fromkeys(t for atom in atoms for t in atom.args if isinstance(t, Var)))


def format_term(term: Term) -> str:
    if isinstance(term, str):
        return quote(term)
    if isinstance(term, Var):
        return term.name
    if isinstance(term, Real):
        mantissa, e, exponent = repr(term.value).partition("e")
        return f"{mantissa}{'' if '.' in mantissa else '.0'}{e}{exponent}"
    return str(term)
