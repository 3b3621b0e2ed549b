"""The constraints that a user writes, and those of another graph."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import permutations

import numpy as np

from reasoner.errors import InputError
from reasoner.kg.constraints.checking import Checker
from reasoner.kg.constraints.constraint import ALWAYS, AT_MOST_ONE, DEPENDENCY, OWN, Constraint
from reasoner.kg.constraints.facts import Facts
from reasoner.kg.constraints.matching import Body
from reasoner.kg.data.dataset import Dataset
from reasoner.kg.data.vocabulary import Vocabulary
from reasoner.logic.goals import called
from reasoner.logic.terms import Atom, Clause, Var, mapped

_ODDS = 1000.0  # that what a person states holds for a fact, however often the data breaks it
_UNEQUAL = ("\\=", "=\\=", "<", ">")


def checked(clause: Clause, names: Vocabulary, place: str) -> Clause:
    """With ids in place of labels. Raises InputError if it is no constraint on this graph."""
    entities, relations = names.labels.entities, names.labels.relations

    def with_ids(goal: Atom) -> Atom:
        return mapped(
            goal,
            lambda term: entities.id_or_same(term) if isinstance(term, str) else term,
            relations.id_or_same,
        )

    clause = Clause(clause.head, tuple(map(with_ids, clause.body)))
    try:
        body = Body(clause.body, names)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    if not body.atoms or not clause.head.args or not body.variables.issuperset(clause.head.args):
        raise InputError(f"{place}: a constraint's head has variables that its body's facts bind")
    for pattern in body.patterns():
        for end in pattern[:: 2 if pattern.name in names.relation_ids else 3]:
            if not isinstance(end, Var):
                entities.id(str(end), place)
    return clause


def counted(clause: Clause, facts: Facts) -> Constraint:
    """Its cases are the answers that its first fact would give alone."""
    body = Body(clause.body, facts.vocabulary)
    (form, names), first = _form(body, clause.head), body.atoms[0]
    own = Constraint(OWN, clause, "", names, 0, 0, _ODDS, own_form=form)
    asked = [end for end in (0, 1) if first[2 * end] in clause.head.args] or [0, 1]
    cases = len({tuple(pair[end] for end in asked) for pair in facts.pairs(first.name)})
    exceptions = sum(1 for _ in Checker(facts, [own]).exceptions(0))
    return replace(own, cases=max(cases, exceptions), exceptions=exceptions)


def _form(body: Body, head: Atom) -> tuple[str | None, tuple[str, ...]]:
    """The kind of learned constraint that it is written as; for a dependency, with its names."""
    if body.negations:
        return ALWAYS if all(inner.atoms for inner in body.negations) else None, ()
    if len(body.tests) != 1 or body.tests[0].name not in _UNEQUAL:
        return None, ()
    differing = set(body.tests[0][::2])
    if not differing <= body.variables or len(body.variables) != len(body.atoms) + 1:
        return None, ()
    if len(body.atoms) == 2:
        (x, name, a), (y, other, b) = body.atoms
        is_single = (x == y and {a, b} == differing) or (a == b and {x, y} == differing)
        return AT_MOST_ONE if name == other and is_single else None, ()
    for (x, key, z), (_, name, a), (y, _, _), (_, _, b) in permutations(body.atoms[:4], 4):
        wanted = {(x, key, z), (x, name, a), (y, key, z), (y, name, b)}
        if set(body.atoms) == wanted and {a, b} == differing and head.args == (z,):
            return DEPENDENCY, (key, name)
    return None, ()


def applicable(constraints: Iterable[Constraint], dataset: Dataset) -> Iterator[Constraint]:
    """Those whose relations a graph has. A learned one also needs some fact of each."""
    names = dataset.vocabulary
    filled = {names.relations[r] for r in np.flatnonzero(dataset.shown.graph.sizes)} | {
        *names.values.ids
    }
    for each in constraints:
        needed = (name for name, _ in called(each.clause.body, ()) if name != "\\=")
        present = names.labels.relations if each.kind == OWN else filled
        if all(name in present for name in needed):
            yield replace(each, offenders=None)
