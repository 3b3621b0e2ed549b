"""A clause's body as joins and conditions, in whichever language it is then written."""

import math
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from reasoner.errors import InputError
from reasoner.kg.data.dataset import Dataset
from reasoner.kg.data.values import OPERATORS, as_date
from reasoner.kg.data.vocabulary import Vocabulary
from reasoner.logic.goals import negated
from reasoner.logic.terms import Atom, Builtin, Real, Term, Var, variables

_REFUSAL = "no query stands for this clause"


class Stage(NamedTuple):
    """Joins some atoms to the stage before it, and keeps the distinct rows of some variables.

    Without that, a long rule would list every path between two entities.
    """

    atoms: list[Atom]
    conditions: list[Atom]  # tests of values, comparisons of entities, and negations
    kept: list[Var]


class Planner:
    """Orders joins by the sizes of a graph's relations."""

    def __init__(self, dataset: Dataset) -> None:
        self._facts, self._names = dataset.usable, dataset.vocabulary
        self._sizes: dict[str, tuple[int, int, int]] = {}

    def stages(self, body: Sequence[Atom], wanted: Sequence[Var]) -> list[Stage]:
        """Raises InputError for a clause that no query stands for."""
        atoms, conditions, _ = self.single(body, ())
        _check_bound(wanted, bound := set(variables(atoms)))
        if not atoms:
            raise InputError(f"{_REFUSAL}: its body has no fact")
        orders = (self._order(first, atoms, wanted) for first in atoms)
        atoms = min(orders, key=lambda pair: pair[0])[1]
        found, own, seen = list[Stage](), list[Atom](), list[Var]()
        while atoms:
            own.append(atoms.pop(0))
            seen = list(dict.fromkeys([*seen, *variables(own[-1:])]))
            ready = [c for c in conditions if bound.intersection(variables([c])) <= set(seen)]
            later = [condition for condition in conditions if condition not in ready]
            live = [v for v in seen if v in {*wanted, *variables([*atoms, *later])}]
            if not atoms or (live and live != seen and len(own) + bool(found) > 1):
                found.append(Stage(own, ready, live if atoms else list(wanted)))
                own, seen, conditions = [], live, later
        return found

    def single(self, body: Sequence[Atom], outer: Collection[Var]) -> Stage:
        """All of a body at once, as under a negation, which has the `outer` variables."""
        atoms = [goal for goal in body if not (isinstance(goal, Builtin) or goal.is_comparison)]
        conditions = [goal for goal in body if goal not in atoms]
        tests = [goal for goal in conditions if negated(goal) is None]
        if fault := next(_faults(atoms, tests, self._names), None):
            raise InputError(f"{_REFUSAL}: {fault}")
        _check_bound(variables(tests), {*variables(atoms), *outer})
        return Stage(list(dict.fromkeys(atoms)), conditions, [])

    def _order(
        self, first: Atom, atoms: list[Atom], wanted: Sequence[Var]
    ) -> tuple[float, list[Atom]]:
        """Each next atom is the one that adds fewest rows. Also a guess at all rows joined."""
        order, rows, work, domains = list[Atom](), 1.0, 0.0, dict[Term, int]()

        def growth(atom: Atom) -> float:
            size, *ends = self._size(atom.predicate)
            pairs = zip(atom.args, ends, strict=True)
            return size / math.prod(n for t, n in pairs if t in domains or not isinstance(t, Var))

        while left := [atom for atom in atoms if atom not in order]:
            near = [atom for atom in left if not domains.keys().isdisjoint(variables([atom]))]
            order.append(atom := min(near or left, key=growth) if order else first)
            work += (rows := rows * growth(atom))
            domains = dict(zip(atom.args, self._size(atom.predicate)[1:], strict=True)) | domains
            live = {*wanted, *variables(other for other in left if other != atom)}
            rows = min(rows, math.prod(n for term, n in domains.items() if term in live))
        return work, order

    def _size(self, relation: str) -> tuple[int, int, int]:
        """Its numbers of facts, of distinct heads and of distinct tails; each at least 1."""
        if relation not in self._sizes:
            if (kind := (values := self._names.values).ids.get(relation)) is not None:
                heads, tails = values.owners[values.rows(kind)], values.numbers[values.rows(kind)]
            else:
                own = self._facts[self._facts[:, 1] == self._names.relation_ids[relation]]
                heads, tails = own[:, 0], own[:, 2]
            sizes = len(heads), len(np.unique(heads)), len(np.unique(tails))
            self._sizes[relation] = sizes if len(heads) else (1, 1, 1)
        return self._sizes[relation]


def number(term: Term) -> float:
    """Of a test's bound that is no date."""
    return term.value if isinstance(term, Real) else float(term)  # type: ignore[arg-type]


def _faults(atoms: list[Atom], tests: list[Atom], names: Vocabulary) -> Iterator[str]:
    for atom in atoms:
        is_value = atom.predicate in names.values.ids
        if len(atom.args) != 2 or not (is_value or atom.predicate in names.relation_ids):
            yield f"the graph has no relation {atom.predicate}/{len(atom.args)}"
        elif not all(isinstance(term, Var | str) for term in atom.args[: 2 - is_value]):
            yield f"{atom} has a number in place of an entity"
        elif is_value and not _is_operand(atom.args[1]):
            yield f"{atom} has no value"
    for test in tests:
        is_test = test.predicate in OPERATORS and all(map(_is_operand, test.args))
        if not (is_test or test.is_comparison):
            yield f"`{test}` is no test of a value, no comparison and no negation"


def _check_bound(needed: Sequence[Var], bound: Collection[Var]) -> None:
    if free := [variable for variable in needed if variable not in bound]:
        raise InputError(f"{_REFUSAL}: no fact binds {free[0].name}")


def _is_operand(term: object) -> bool:
    return isinstance(term, Var | int | Real) or (
        isinstance(term, str) and as_date(term) is not None
    )
