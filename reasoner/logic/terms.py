"""Terms, atoms and clauses. `str` of an atom or a clause is Prolog that reads back the same."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from reasoner.logic.names import quote

EQUAL = "="
DIFFERENT = "\\="
AND, OR, NOT, IS, AGGREGATE = ",", ";", "\\+", "is", "aggregate_all"
COMPARISONS = ("<", ">", "=<", ">=", "=:=", "=\\=")
ORDERS = ("@<", "@>", "@=<", "@>=")
BETWEEN = "between"
# `a + b - c + d` is the first operation and then a step for each further one, so that it is flat.
CHAIN = "chain"
IDENTITIES = ("==", "\\==", "dif")
# Of the operators of expressions. A lower one binds more tightly.
PRIORITIES = (
    dict.fromkeys(["+", "-", "/\\", "\\/", "xor"], 500)
    | dict.fromkeys(["*", "/", "//", "mod", "rem", "div", "<<", ">>"], 400)
    | dict.fromkeys(["**", "^"], 200)
)


@dataclass(frozen=True, slots=True)
class Var:
    """A variable. Each `_` has a `serial` number of its own; a named variable has 0."""

    name: str
    serial: int = 0


@dataclass(frozen=True, slots=True)
class Real:
    """A floating-point constant. It is a type of its own because 1.0 does not unify with 1."""

    value: float


@dataclass(frozen=True, slots=True)
class Text:
    """A string in double quotes. It does not unify with the name that is spelled the same."""

    value: str


Constant = str | int | Real | Text | None  # None is a table's empty cell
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


class Builtin(Atom):
    """A goal or an expression whose meaning is Prolog's. Its `parts` may be atoms themselves.

    What a negation, a disjunction or an aggregate holds is always a conjunction, `AND`.
    """

    __slots__ = ()

    @staticmethod
    def of(name: str, *parts: Any) -> "Builtin":
        return Builtin(name, parts)

    @property
    def parts(self) -> tuple[Any, ...]:
        return self.args

    def __str__(self) -> str:
        name, parts = self.predicate, self.parts
        if name == AND:
            goals = ", ".join(map(str, parts)) or "true"
            return f"({goals})" if len(parts) > 1 else goals
        if name == OR:
            branches = (", ".join(map(str, part.parts)) or "true" for part in parts)
            return f"({' ; '.join(branches)})"
        if name == NOT:
            return f"{NOT} {parts[0]}"
        if name == CHAIN:
            highest = priority_of(self) - 1
            steps = (f" {step.predicate} {_operand(step.args[0], highest)}" for step in parts[1:])
            return f"{parts[0]}{''.join(steps)}"
        if name in (IS, *COMPARISONS, *ORDERS, *IDENTITIES[:2]):
            return f"{_operand(parts[0], 699)} {name} {_operand(parts[1], 699)}"
        if name in PRIORITIES and len(parts) == 2:
            priority = PRIORITIES[name]
            left, right = priority - (priority == 200), priority - (name != "^")
            return f"{_operand(parts[0], left)} {name} {_operand(parts[1], right)}"
        return name + (f"({', '.join(_operand(part, 999) for part in parts)})" if parts else "")


class Clause(NamedTuple):
    """`head :- body`. A fact has an empty body."""

    head: Atom
    body: tuple[Atom, ...] = ()

    def __str__(self) -> str:
        body = ", ".join(map(str, self.body))
        return f"{self.head} :- {body}." if body else f"{self.head}."


def variables(atoms: Iterable[Atom]) -> list[Var]:
    """The distinct variables, in order of first appearance."""
    return list(dict.fromkeys(term for term in terms_of(atoms) if isinstance(term, Var)))


def terms_of(parts: Iterable[Term | Atom]) -> Iterator[Term]:
    """Each occurrence, at any depth."""
    for part in parts:
        if isinstance(part, Atom):
            yield from terms_of(part.args)
        else:
            yield part


def mapped(atom: Atom, term: Callable[[Term], Term], predicate: Callable[[str], str] = str) -> Atom:
    """With its terms replaced, and the names of predicates that are not built in."""
    if not isinstance(atom, Builtin):
        return Atom(predicate(atom.predicate), tuple(map(term, atom.args)))
    parts = (mapped(p, term, predicate) if isinstance(p, Atom) else term(p) for p in atom.parts)
    return Builtin.of(atom.predicate, *parts)


def format_term(term: Term) -> str:
    if isinstance(term, str):
        return quote(term)
    if isinstance(term, Var):
        return term.name
    if isinstance(term, Text):
        return quote(term.value, '"')
    if isinstance(term, Real):
        mantissa, e, exponent = repr(term.value).partition("e")
        return f"{mantissa}{'' if '.' in mantissa else '.0'}{e}{exponent}"
    return "<empty>" if term is None else str(term)


def priority_of(part: Term | Atom) -> int:
    """Of an expression's outermost operator; 0 if it has none."""
    if not isinstance(part, Builtin):
        return 0
    if part.predicate == CHAIN:
        return priority_of(part.parts[0])
    return PRIORITIES.get(part.predicate, 0) if len(part.args) == 2 else 0


def _operand(part: Term | Atom, highest: int) -> str:
    if not isinstance(part, Atom):
        return format_term(part)
    return f"({part})" if priority_of(part) > highest else str(part)
