"""The constraints that a user writes, and those of another graph."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from reasoner.errors import InputError
from reasoner.kg.constraints.checking import Checker
from reasoner.kg.constraints.constraint import OWN, Constraint
from reasoner.kg.constraints.facts import Facts
from reasoner.kg.constraints.matching import Body
from reasoner.kg.data.vocabulary import Vocabulary
from reasoner.logic.goals import called
from reasoner.logic.terms import Atom, Clause, Var, mapped

_ODDS = 1000.0  # that what a person states holds for a fact, however often the data breaks it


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
    own = Constraint(OWN, clause, "", (), 0, 0, _ODDS)
    first = Body(clause.body, facts.vocabulary).atoms[0]
    asked = [end for end in (0, 1) if first[2 * end] in clause.head.args] or [0, 1]
    cases = len({tuple(pair[end] for end in asked) for pair in facts.pairs(first.name)})
    exceptions = sum(1 for _ in Checker(facts, [own]).exceptions(0))
    return replace(own, cases=max(cases, exceptions), exceptions=exceptions)


def applicable(constraints: Iterable[Constraint], names: Vocabulary) -> Iterator[Constraint]:
    """Those whose relations a graph has."""
    for each in constraints:
        needed = (name for name, _ in called(each.clause.body, ()) if name != "\\=")
        if all(name in names.labels.relations for name in needed):
            yield each
