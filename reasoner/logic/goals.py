"""What the goals of a body mean together: its branches, and which variables a goal shares."""

from collections.abc import Collection, Container, Iterable, Iterator, Sequence

from reasoner.errors import InputError
from reasoner.logic.terms import (
    AGGREGATE,
    AND,
    DIFFERENT,
    EQUAL,
    IS,
    NOT,
    OR,
    Atom,
    Builtin,
    Term,
    Var,
    variables,
)

Signature = tuple[str, int]  # a predicate's name and arity
Branch = tuple[Atom, ...]  # a conjunction without `OR` at its top

# Built in, unless the program defines them.
OVERRIDABLE = {("not", 1), ("dif", 2), (IS, 2), (AGGREGATE, 3), ("forall", 2)}

_MAX_BRANCHES = 1024


def branches(goals: Iterable[Atom], defined: Container[Signature], place: str) -> list[Branch]:
    """Each way through the disjunctions. `defined` has the program's own predicates."""
    found: list[Branch] = [()]
    for goal in (_resolved(goal, defined) for goal in goals):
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


def _resolved(goal: Atom, defined: Container[Signature]) -> Atom:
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
            denial = _resolved(Atom("not", (claim,)), ())
            return Builtin.of(
                NOT, Builtin.of(AND, *[Atom(condition)] * (condition != "true"), denial)
            )
        case ("dif" | "is", _):
            return Builtin(name, args)
    return goal


def inner_goals(goal: Atom) -> Branch | None:
    """Of a negation or an aggregate."""
    if isinstance(goal, Builtin) and goal.predicate in (NOT, AGGREGATE):
        return goal.parts[goal.predicate == AGGREGATE].parts
    return None


def output(goal: Builtin) -> tuple[Term, ...]:
    """The term that the goal computes, if any."""
    return {IS: goal.parts[:1], AGGREGATE: goal.parts[2:]}.get(goal.predicate, ())


def inputs(goal: Builtin, shared: Container[Var]) -> tuple[Var, ...]:
    """The variables that it waits for. In a negation or an aggregate, the others are local."""
    read = {IS: goal.parts[1:], AGGREGATE: goal.parts[:2]}.get(goal.predicate, goal.parts)
    every = variables([Builtin.of(AND, *read)])
    return tuple(every if inner_goals(goal) is None else (v for v in every if v in shared))


def visible(branch: Branch) -> list[Var]:
    """The variables that occur outside negations and aggregates."""
    return variables(
        Atom("", output(goal))
        if isinstance(goal, Builtin) and inner_goals(goal) is not None
        else goal
        for goal in branch
    )


def called(goals: Iterable[Atom], defined: Container[Signature]) -> Iterator[Atom]:
    """The goals at any depth that are not built in."""
    for goal in (_resolved(goal, defined) for goal in goals):
        if not isinstance(goal, Builtin):
            yield goal
        elif goal.predicate in (AND, OR):
            yield from called(goal.parts, defined)
        else:
            yield from called(inner_goals(goal) or (), defined)


def check_bound(
    branch: Branch,
    given: Collection[Var],
    shared: Container[Var],
    place: str,
    also: Sequence[Var] = (),
) -> None:
    """Raises InputError unless some order of the goals binds what each waits for, and `also`."""
    bound, waiting = set(given), list(branch)
    equated = set(variables(goal for goal in branch if goal.predicate == EQUAL))

    def missing(goal: Atom) -> list[Var]:
        needed = inputs(goal, shared) if isinstance(goal, Builtin) else variables([goal])
        unbound = [variable for variable in needed if variable not in bound]
        if isinstance(goal, Builtin):
            return unbound
        if goal.predicate == DIFFERENT:  # It may wait for the caller, as in a Horn program.
            return [variable for variable in unbound if variable not in equated]
        return unbound if goal.predicate == EQUAL and len(unbound) == len(set(goal.args)) else []

    while ready := [goal for goal in waiting if not missing(goal)]:
        bound.update(visible(tuple(goal for goal in ready if goal.predicate != DIFFERENT)))
        waiting = [goal for goal in waiting if missing(goal) or goal not in ready]
    stuck = [(missing(goal)[0], str(goal)) for goal in waiting if goal.predicate != EQUAL]
    for variable, who in [*stuck, *((v, "the aggregate") for v in also if v not in bound)][:1]:
        raise InputError(
            f"{place}: `{who}` needs {variable.name}, which no goal binds; add one that lists its"
            " values"
        )
