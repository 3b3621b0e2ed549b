"""A clause's body as joins and conditions, in whichever language it is then written."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from reasoner.errors import InputError
from reasoner.kg.data.values import OPERATORS, as_date
from reasoner.kg.data.vocabulary import Vocabulary
from reasoner.logic.terms import AND, NOT, Atom, Builtin, Real, Term, Var, variables


class Stage(NamedTuple):
    """Joins some atoms to the stage before it, and keeps the distinct rows of some variables.

    Without that, a long rule would list every path between two entities.
    """

    atoms: list[Atom]
    conditions: list[Atom]  # tests of values, comparisons of entities, and negations
    kept: list[Var]


def stages(
    body: Sequence[Atom],
    wanted: Sequence[Var],
    names: Vocabulary,
    outer: Collection[Var] | None = None,
) -> list[Stage]:
    """Raises InputError for a clause that no query stands for.

    A negated body has the `outer` variables, and is one stage.
    """
    atoms = [goal for goal in body if not (isinstance(goal, Builtin) or goal.is_comparison)]
    conditions = [goal for goal in body if goal not in atoms]
    bound = {*variables(atoms), *(outer or ())}
    if not atoms and outer is None:
        raise InputError("a query cannot stand for a clause whose body has no fact")
    _check(atoms, conditions, bound, wanted, names)
    if outer is not None:
        return [Stage(atoms, conditions, [])]
    found, own, seen = list[Stage](), list[Atom](), list[Var]()
    while atoms:
        atoms.remove(atom := max(atoms, key=lambda atom: _appeal(atom, seen)))
        own.append(atom)
        seen = list(dict.fromkeys([*seen, *variables([atom])]))
        ready = [c for c in conditions if bound.intersection(variables([c])) <= set(seen)]
        later = [condition for condition in conditions if condition not in ready]
        live = [v for v in seen if v in {*wanted, *variables([*atoms, *later])}]
        if not atoms or (live and live != seen and len(own) + bool(found) > 1):
            found.append(Stage(own, ready, live if atoms else list(wanted)))
            own, seen, conditions = [], live, later
    return found


def negated(goal: Atom) -> Sequence[Atom] | None:
    """The goals that a negation denies together."""
    if not (isinstance(goal, Builtin) and goal.predicate == NOT):
        return None
    (inner,) = goal.parts
    return inner.parts if isinstance(inner, Builtin) and inner.predicate == AND else [inner]


def number(term: Term) -> float:
    """Of a test's bound that is no date."""
    return term.value if isinstance(term, Real) else float(term)  # type: ignore[arg-type]


def _appeal(atom: Atom, seen: Collection[Var]) -> tuple[bool, int]:
    """An atom should join with those before it, and bring few new variables."""
    own = variables([atom])
    return any(v in seen for v in own), -sum(v not in seen for v in own)


def _check(
    atoms: list[Atom],
    conditions: list[Atom],
    bound: set[Var],
    wanted: Sequence[Var],
    names: Vocabulary,
) -> None:
    def faults() -> Iterator[str]:
        for atom in atoms:
            is_value = atom.predicate in names.values.ids
            if len(atom.args) != 2 or not (is_value or atom.predicate in names.relation_ids):
                yield f"the graph has no relation {atom.predicate}/{len(atom.args)}"
            elif not all(isinstance(term, Var | str) for term in atom.args[: 2 - is_value]):
                yield f"{atom} has a number in place of an entity"
        tests = [goal for goal in conditions if negated(goal) is None]
        for test in tests:
            is_test = test.predicate in OPERATORS and all(map(_is_operand, test.args))
            if not (is_test or test.is_comparison):
                yield f"`{test}` is no test of a value, no comparison and no negation"
        yield from (
            f"no fact binds {v.name}" for v in [*wanted, *variables(tests)] if v not in bound
        )

    if fault := next(faults(), None):
        raise InputError(f"a query cannot stand for this clause: {fault}")


def _is_operand(term: object) -> bool:
    return isinstance(term, Var | int | Real) or (
        isinstance(term, str) and as_date(term) is not None
    )
