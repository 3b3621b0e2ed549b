"""Rules over ids as Horn clauses over names, and back."""

from string import ascii_uppercase

from reasoner.errors import InputError
from reasoner.kg.dataset import Vocabulary
from reasoner.kg.rule import Rule, X, Y, make_rule
from reasoner.logic.terms import Atom, Clause, Var, variables


def to_clause(rule: Rule, vocabulary: Vocabulary) -> Clause:
    terms = [term for a, _, b in rule.body for term in (a, b)]

    def variable(term: int) -> Var:
        if term in (X, Y):
            return Var("XY"[term])
        return Var("_", term) if terms.count(term) == 1 else Var(ascii_uppercase[term - 2])

    def atom(a: int, relation: int, b: int) -> Atom:
        return Atom(vocabulary.relations[relation], (variable(a), variable(b)))

    return Clause(atom(X, rule.relation, Y), tuple(atom(*edge) for edge in rule.body))


def from_clause(clause: Clause, vocabulary: Vocabulary, place: str = "<rule>") -> Rule:
    """Raises InputError, naming `place`, for a clause that is not a valid rule of the graph."""
    atoms = [clause.head, *clause.body]
    numbers = {variable: index for index, variable in enumerate(variables(atoms))}
    edges = []
    for atom in atoms:
        if atom.predicate not in vocabulary.relation_ids:
            raise InputError(f"{place}: the graph has no relation {atom.predicate!r}")
        ends = [numbers[term] for term in atom.args if isinstance(term, Var)]
        if len(atom.args) != 2 or len(ends) != 2:
            raise InputError(f"{place}: {atom} must have two variables")
        edges.append((ends[0], vocabulary.relation_ids[atom.predicate], ends[1]))
    (_, relation, tail), *body = edges
    rule = make_rule(relation, body) if tail == Y else None
    if rule is None:
        raise InputError(
            f"{place}: the body must connect the head's two variables without the head"
        )
    return rule
