"""What the goals of a body mean together: its branches, and which variables a goal shares."""

from collections.abc import Container, Iterable, Iterator, Sequence

from reasoner.errors import InputError
from reasoner.logic.names import quote
from reasoner.logic.order import TYPES
from reasoner.logic.terms import (
    AGGREGATE,
    AND,
    BETWEEN,
    IS,
    NOT,
    OR,
    Atom,
    Builtin,
    Var,
    variables,
)

Signature = tuple[str, int]  # a predicate's name and arity
Branch = tuple[Atom, ...]  # a conjunction without `OR` at its top

# Built in, unless the program defines them.
_EVALUATED = {("dif", 2), (IS, 2), (BETWEEN, 3), ("succ", 2), ("plus", 3), *((t, 1) for t in TYPES)}
OVERRIDABLE = {("not", 1), (AGGREGATE, 3), ("forall", 2), *_EVALUATED}

_COMPUTABLE = {IS: (0,), AGGREGATE: (2,), "succ": (1, 0), "plus": (2, 1, 0), BETWEEN: (None, 2)}
_MAX_BRANCHES = 1024


def signature_of(atom: Atom) -> Signature:
    return atom.predicate, len(atom.args)


def spell(signature: Signature) -> str:
    return f"{quote(signature[0])}/{signature[1]}"


def negated(goal: Atom) -> Sequence[Atom] | None:
    """The goals that a negation denies together."""
    if not (isinstance(goal, Builtin) and goal.predicate == NOT):
        return None
    (inner,) = goal.parts
    return inner.parts if isinstance(inner, Builtin) and inner.predicate == AND else [inner]


def branches(goals: Iterable[Atom], defined: Container[Signature], place: str) -> list[Branch]:
    """Each way through the disjunctions. `defined` has the program's own predicates."""
    found: list[Branch] = [()]
    for goal in (resolved(goal, defined) for goal in goals):
        ways: list[Branch] = [(goal,)]
        if isinstance(goal, Builtin) and goal.predicate == OR:
            ways = [way for part in goal.parts for way in branches(part.parts, defined, place)]
        if len(found) * len(ways) > _MAX_BRANCHES:
            raise InputError(
                f"{place}: the disjunctions give more than {_MAX_BRANCHES:,} cases; make some of"
                " them predicates of their own"
            )
        found = [before + way for before in found for way in ways]
    return found


def resolved(goal: Atom, defined: Container[Signature]) -> Atom:
    """As a `Builtin`, if it is one that the program does not define."""
    name, args = goal
    if (name, len(args)) not in OVERRIDABLE or any(isinstance(part, Atom) for part in args):
        return goal
    if (name, len(args)) in defined:
        return Atom(name, args)
    match name, args:
        case "not", (str(inner),):
            return Builtin.of(NOT, Builtin.of(AND, *[Atom(inner)] * (inner != "true")))
        case "aggregate_all", ("count", str(inner), result):
            return Builtin.of(AGGREGATE, Builtin.of("count"), Builtin.of(AND, Atom(inner)), result)
        case "forall", (str(condition), str(claim)):
            denial = resolved(Atom("not", (claim,)), ())
            return Builtin.of(
                NOT, Builtin.of(AND, *[Atom(condition)] * (condition != "true"), denial)
            )
    return Builtin(name, args) if (name, len(args)) in _EVALUATED else goal


def inner_goals(goal: Atom) -> Branch | None:
    """Of a negation or an aggregate."""
    if isinstance(goal, Builtin) and goal.predicate in (NOT, AGGREGATE):
        return goal.parts[goal.predicate == AGGREGATE].parts
    return None


def computable(goal: Atom) -> tuple[int | None, ...]:
    """The parts that it can compute from the others, the usual one first. None is for a test."""
    return _COMPUTABLE.get(goal.predicate, (None,)) if isinstance(goal, Builtin) else (None,)


def inputs(goal: Builtin, shared: Container[Var], computed: int | None) -> tuple[Var, ...]:
    """The variables that it waits for. In a negation or an aggregate, the others are local."""
    read = (part for at, part in enumerate(goal.parts) if at != computed)
    every = variables([Builtin.of(AND, *read)])
    return tuple(every if inner_goals(goal) is None else (v for v in every if v in shared))


def visible(branch: Branch) -> list[Var]:
    """The variables that occur outside negations and aggregates."""
    return variables(
        goal if inner_goals(goal) is None else Atom("", goal.args[2:]) for goal in branch
    )


def called(goals: Iterable[Atom], defined: Container[Signature]) -> Iterator[Atom]:
    """The goals at any depth that are not built in."""
    for goal in (resolved(goal, defined) for goal in goals):
        if not isinstance(goal, Builtin):
            yield goal
        elif goal.predicate in (AND, OR):
            yield from called(goal.parts, defined)
        else:
            yield from called(inner_goals(goal) or (), defined)
