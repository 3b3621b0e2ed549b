"""Rules over ids as Horn clauses over names, and back."""

from string import ascii_uppercase

from reasoner.errors import InputError
from reasoner.kg.data.arcs import X, Y, arc_of
from reasoner.kg.data.vocabulary import Vocabulary
from reasoner.kg.rules.rule import Rule, is_entity, make_rule
from reasoner.kg.rules.unary import ANY, unary_rule
from reasoner.kg.rules.value_tests import ValueTest, goals_of, read_tests
from reasoner.logic.terms import Atom, Builtin, Clause, Term, Var
from reasoner.runtime.suggestions import did_you_mean


def to_clause(rule: Rule, vocabulary: Vocabulary) -> Clause:
    terms = [term for a, _, b in rule.body for term in (a, b)]
    terms += [term for test in rule.tests for term in test.ends]
    constants = rule.constants

    def variable(term: int) -> Term:
        if term in constants:
            return vocabulary.entities[constants[term]]
        if term in (X, Y):
            return Var("XY"[term])
        return Var("_", term) if terms.count(term) == 1 else Var(ascii_uppercase[term - 2])

    def atom(a: int, relation: int, b: int) -> Atom:
        return Atom(vocabulary.relations[relation], (variable(a), variable(b)))

    body = [atom(*edge) for edge in rule.atoms]
    if rule.tests:
        inner = max(Y, *(term for term in terms if term not in constants or term <= Y)) - Y
        fresh = (Var(name) for name in ascii_uppercase[inner:] if name not in "XY")
        body += goals_of(rule.tests, vocabulary.values, variable, fresh)
    return Clause(atom(X, rule.relation, Y), tuple(body))


def from_clause(clause: Clause, vocabulary: Vocabulary, place: str = "<rule>") -> Rule:
    """Raises InputError, naming `place`, for a clause that is not a valid rule of the graph."""
    terms = dict.fromkeys(clause.head.args)  # in the order of their numbers

    def number(term: Term) -> int:
        terms.setdefault(term)
        return list(terms).index(term)

    if clause.head.predicate in vocabulary.values.ids:
        raise InputError(f"{place}: {clause.head.predicate} holds values, which no rule predicts")
    try:
        plain, written = read_tests(clause.body, vocabulary.values, number)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    atoms, tests = [clause.head, *plain], [each.test for each in written]
    for atom in atoms:
        if isinstance(atom, Builtin) or atom.is_comparison:
            raise InputError(
                f"{place}: a rule to weigh holds only relations and tests of values, not `{atom}`"
            )
        if atom.predicate not in vocabulary.relation_ids:
            hint = did_you_mean(atom.predicate, vocabulary.relations)
            raise InputError(f"{place}: the graph has no relation {atom.predicate!r}{hint}")
        if len(atom.args) != 2:
            raise InputError(f"{place}: {atom} must have two arguments")
        terms |= dict.fromkeys(atom.args)
    for term in terms:
        if not isinstance(term, Var) and term not in vocabulary.entity_ids:
            raise InputError(f"{place}: the graph has no entity {term!r}")
    if any(holder in terms for each in written for holder in each.holders if type(holder) is Var):
        raise InputError(f"{place}: a variable of the head stands for a value")
    rule = None if tests else _as_unary(clause, vocabulary)
    rule = rule or _general_rule(atoms, list(terms), tests, vocabulary)
    if rule is None:
        raise InputError(
            f"{place}: the body must connect the head's two variables, without the head, or be one"
            " atom about one of them. If the head has a constant, it must be about the variable"
        )
    if loose := _unconnected(clause, {h for each in written for h in each.holders}):
        raise InputError(
            f"{place}: `{loose[0]}` is not connected to the head, even through other atoms, and a"
            " rule cannot hold such a condition; connect it or remove it"
        )
    if not (rule.is_unary or tests) and rule.shape == "constant":  # It may have shrunk to one atom.
        return _as_unary(to_clause(rule, vocabulary), vocabulary) or rule
    return rule


def veto_from_clause(clause: Clause, vocabulary: Vocabulary, place: str) -> Rule:
    """As `from_clause`, but no atom may be lost, since a shorter veto bans more rules."""
    shortest = to_clause(rule := from_clause(clause, vocabulary, place), vocabulary)
    if len(shortest.body) < len(set(clause.body)):
        raise InputError(
            f"{place}: two variables may be one entity, so this veto says no more than"
            f" `{shortest}`; write that, if all rules that contain it are to be banned"
        )
    return rule


def _unconnected(clause: Clause, values: set[Term]) -> list[Atom]:
    """The atoms that `make_rule` would drop. Without them, a veto would ban more."""
    reached, left = set(clause.head.args), list(clause.body)
    left = [atom for atom in left if not (isinstance(atom, Builtin) or atom.is_comparison)]
    while near := [atom for atom in left if not reached.isdisjoint(atom.args)]:
        reached.update(term for atom in near for term in atom.args if term not in values)
        left = [atom for atom in left if atom not in near]
    return left


def _general_rule(
    atoms: list[Atom], terms: list[Term], tests: list[ValueTest], vocabulary: Vocabulary
) -> Rule | None:
    if tuple(terms[:2]) != atoms[0].args:
        return None
    (_, relation, _), *body = [
        (terms.index(args[0]), vocabulary.relation_ids[name], terms.index(args[1]))
        for name, args in atoms
    ]
    body += [
        is_entity(v, vocabulary.entity_ids[t]) for v, t in enumerate(terms) if isinstance(t, str)
    ]
    return make_rule(relation, body, tests)


def _as_unary(clause: Clause, vocabulary: Vocabulary) -> Rule | None:
    def entity(term: Term) -> int:
        return vocabulary.entity_ids[term] if isinstance(term, str) else ANY

    (name, ends), body = clause
    about = [term for term in ends if isinstance(term, Var) and all(term in a.args for a in body)]
    if len(about) != 1 or len(body) > 1 or clause.head in body:
        return None
    variable = ends.index(about[0])
    arc = value = ANY
    for predicate, args in body:
        if args[0] == args[1]:
            return None
        given = args.index(about[0])
        arc, value = arc_of(vocabulary.relation_ids[predicate], given), entity(args[1 - given])
    constant = entity(ends[1 - variable])
    return unary_rule(vocabulary.relation_ids[name], variable, arc, value, constant)
