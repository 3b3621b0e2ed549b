"""A query of several atoms, as links between numbered nodes."""

from collections.abc import Sequence
from typing import NamedTuple

from reasoner.errors import InputError, LimitError
from reasoner.kg.data.vocabulary import Vocabulary
from reasoner.kg.rules.value_tests import ValueTest, read_tests
from reasoner.logic.terms import AND, DIFFERENT, NOT, Atom, Builtin, Term, Var, variables

MAX_ATOMS = 20

_UNEQUAL = (DIFFERENT, "\\==", "dif")


class Link(NamedTuple):
    relation: int | None  # None for equality, or for the failing of a `test`; both are negated
    ends: tuple[int, int]  # the nodes of the head and of the tail
    negated: bool
    test: ValueTest | None = None


class Query(NamedTuple):
    """A node is a variable, or one occurrence of a constant."""

    goals: tuple[Atom, ...]
    links: tuple[Link, ...]  # one for each goal
    constants: dict[int, int]  # the entity, by node
    asked: dict[str, int]  # the node of each variable of an answer, or of its value's entity
    nodes: dict[Var, int]  # of the variables that stand for entities
    holders: dict[Link, tuple[Term, ...]]  # what stands for the values of each test


def linked(goals: Sequence[Atom], names: Vocabulary) -> Query:
    """Raises InputError for a goal of another kind, and for a name that the graph lacks."""
    goals = given = tuple(dict.fromkeys(goals))
    if len(goals) > MAX_ATOMS:
        raise LimitError(f"a ranked query has at most {MAX_ATOMS} atoms, not {len(goals)}")
    values = {goal.args[-1] for goal in goals if goal.predicate in names.values.ids and goal.args}
    nodes = {v: node for node, v in enumerate(v for v in variables(goals) if v not in values)}
    constants: dict[int, int] = {}

    def node(term: Term) -> int:
        if isinstance(term, Var):
            if term not in nodes:
                raise InputError(f"{term.name} stands both for a value and for an entity")
            return nodes[term]
        constants[number := len(nodes) + len(constants)] = names.entity(str(term))
        return number

    def link(goal: Atom) -> Link:
        atom = plain(goal)
        ends = node(atom.args[0]), node(atom.args[1])
        if atom.predicate in _UNEQUAL and atom.predicate not in names.relation_ids:
            return Link(None, ends, negated=True)
        return Link(names.relation(atom.predicate), ends, negated=atom is not goal)

    others, tests = read_tests(goals, names.values, node)
    holders = {Link(None, each.test.ends, True, each.test): each.holders for each in tests}
    written = {each.test: Builtin.of(AND, *each.goals) for each in tests}
    goals, links = (*others, *written.values()), (*map(link, others), *holders)
    bound = {end for each in links if each.test or not each.negated for end in each.ends}
    if not bound:
        raise InputError("a ranked query needs an atom that is not negated")
    for variable, number in nodes.items():
        if number not in bound:
            goal = next(g for g, each in zip(goals, links, strict=True) if number in each.ends)
            raise InputError(
                f"`{goal}` needs {variable.name}, which no plain atom binds; launch.prove"
                " takes such a negation"
            )
    owners = {
        h: end for each, own in holders.items() for h, end in zip(own, each.ends, strict=False)
    }
    places = {v.name: nodes[v] if v in nodes else owners[v] for v in variables(given)}
    asked = {name: number for name, number in places.items() if not name.startswith("_")}
    return Query(goals, links, constants, asked, nodes, holders)


def plain(goal: Atom) -> Atom:
    """The goal without its negation."""
    atom = goal
    if is_negated := isinstance(goal, Builtin) and goal.predicate == NOT:
        inner = Builtin(*goal).parts[0].args
        atom = inner[0] if len(inner) == 1 else goal
    is_test = isinstance(atom, Builtin) or atom.is_comparison
    is_allowed = not is_test or (atom.predicate in _UNEQUAL and not is_negated)
    if (
        not is_allowed
        or len(atom.args) != 2
        or not all(isinstance(t, str | Var) for t in atom.args)
    ):
        raise InputError(
            f"`{goal}` cannot be ranked; a goal is r(X, Y), \\+ r(X, Y), X \\= Y or a test of"
            " values. launch.prove takes the whole language"
        )
    return atom
