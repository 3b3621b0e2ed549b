"""A rule over a graph's ids, in the one form that it shares with every equivalent rule."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, groupby, permutations, product
from typing import NamedTuple

from reasoner.kg.data.arcs import X, Y, arc_of
from reasoner.kg.rules.value_tests import ValueTest
from reasoner.runtime.parts import storable

BRANCHED = ("branching", "hybrid")  # the shapes that can have an atom which joins nothing

# An atom of a body: variable, relation, variable. Inner variables count on from X and Y.
# In place of a relation, a negative number makes it a test of one variable: see `is_entity`.
Edge = tuple[int, int, int]
Body = tuple[Edge, ...]

_FIRST_TEST = 2**30


def is_entity(variable: int, entity: int) -> Edge:
    """The test that a variable stands for one entity. It is how every rule holds a constant."""
    return variable, ~entity, variable


@storable
class Rule(NamedTuple):
    """`relation(X, Y) :- body`.

    Make one with `make_rule`, `unary_rule` or `from_clause`, so that equal rules compare equal.
    """

    relation: int
    body: Body
    tests: tuple[ValueTest, ...] = ()

    @property
    def length(self) -> int:
        return len(self.atoms) + len(self.tests)

    @property
    def atoms(self) -> list[Edge]:
        """The part of the body that facts must satisfy."""
        return [edge for edge in self.body if edge[1] >= 0]

    @property
    def constants(self) -> dict[int, int]:
        """The entity of each variable that stands for one."""
        return {variable: ~entity for variable, entity, _ in self.body if entity < 0}

    @property
    def relations(self) -> set[int]:
        """Of the head and the body."""
        return {self.relation, *(relation for _, relation, _ in self.atoms)}

    @property
    def is_recursive(self) -> bool:
        return any(relation == self.relation for _, relation, _ in self.body)

    @property
    def is_unary(self) -> bool:
        """Whether the body only gives X or Y a type: it has one atom at most, which joins nothing.

        Such a rule is looked up in a table of types. Any other is grounded along a plan.
        """
        atoms = self.atoms
        joins_nothing = not atoms or (len(atoms) == 1 and max(atoms[0][0], atoms[0][2]) > Y)
        return joins_nothing and not self.tests

    @property
    def shape(self) -> str:
        """A body of GRiD's Figure 2 or a `hybrid`; `constant` for such a head; `type`; `tested`."""
        constants = self.constants
        if X in constants or Y in constants:
            return "constant"
        if self.is_unary:
            return "type"
        if self.tests:
            return "tested"
        if constants:
            return "hybrid"
        links = {frozenset((a, b)) for a, _, b in self.body if a != b}
        degree = Counter(variable for link in links for variable in link)
        present = {
            "branching": any(count == 1 for variable, count in degree.items() if variable > Y),
            "edge_cycle": len(self.body) > len(links),
            "node_cycle": len(links) >= len(degree),
        }
        found = [name for name, holds in present.items() if holds] or ["linear"]
        return found[0] if len(found) == 1 else "hybrid"


def length_penalty(atoms: int) -> float:
    """What a rule of this length pays, as a multiple of what a rule of one atom does.

    It is the one way in which length counts. It multiplies the L1 penalty in the fit, the price of
    a place in the rulebook and the errors of a definition, and it divides a reason's appeal.
    """
    return 1 + (atoms - 1) / 5


def unary_apart(rules: Iterable[Rule]) -> tuple[list[Rule], list[Rule]]:
    """The rules that are unary, and the others."""
    unary, others = list[Rule](), list[Rule]()
    for rule in rules:
        (unary if rule.is_unary else others).append(rule)
    return unary, others


def make_rule(
    relation: int, edges: Iterable[Edge], tests: Collection[ValueTest] = ()
) -> Rule | None:
    """The minimal, canonically named rule, or None if the body is not valid.

    A valid body does not contain the head. It connects X and Y, or, if one of them is a constant,
    is about the other. Atoms that are connected to neither say nothing about the pair, and are
    dropped. A comparison connects only X and Y.
    """
    atoms, kinds = set(edges), sorted({test.between(X, Y) for test in tests})
    # While the body is made minimal and named, each kind of test stands in it as a relation.
    tested = {(t.ends[0], _FIRST_TEST + kinds.index(t.between(X, Y)), t.ends[1]) for t in tests}
    reached = _distances(atoms | {edge for edge in tested if {edge[0], edge[2]} == {X, Y}}, X)
    atoms |= tested
    if Y not in reached or (X, relation, Y) in atoms:
        return None
    if not any({a, b} & ({X, Y} - _constant_ends(atoms)) for a, _, b in atoms):
        return None
    body = _canonical(_minimal({e for e in atoms if e[0] in reached and e[2] in reached}))
    kept = (kinds[kind - _FIRST_TEST].between(a, b) for a, kind, b in body if kind >= _FIRST_TEST)
    return Rule(relation, tuple(e for e in body if e[1] < _FIRST_TEST), tuple(sorted(kept)))


def joins_its_ends(body: Body) -> bool:
    """Only a rule with a constant in its head may not, or one that compares their values."""
    return Y in _distances({edge for edge in body if edge[1] >= 0}, X)


def _constant_ends(atoms: set[Edge]) -> set[int]:
    return {variable for variable, entity, _ in atoms if entity < 0 and variable <= Y}


def _distances(atoms: set[Edge], start: int) -> dict[int, int]:
    """A constant in the head counts as next to the head's variable."""
    atoms = atoms | {(X, 0, Y)} if _constant_ends(atoms) else atoms
    distances = {start: 0}
    queue = [start]
    for variable in queue:
        for a, _, b in atoms:
            other = b if a == variable else a if b == variable else variable
            if other not in distances:
                distances[other] = distances[variable] + 1
                queue.append(other)
    return distances


def _minimal(atoms: set[Edge]) -> set[Edge]:
    """Removes atoms for as long as the body maps into what is left, with X and Y fixed."""
    uses = Counter(relation for _, relation, _ in atoms)
    for edge in sorted(atoms):
        if uses[edge[1]] > 1 and edge in atoms:
            # Atoms that meet come one after another, so that a wrong guess fails early.
            distances = _distances(atoms, X)
            order = sorted(atoms, key=lambda e: (distances[e[0]] + distances[e[2]], e))
            if image := next(_homomorphisms(order, atoms - {edge}, {X: X, Y: Y}), None):
                atoms = {(image[a], relation, image[b]) for a, relation, b in atoms}
    return atoms


def _homomorphisms(
    atoms: list[Edge], into: set[Edge], image: dict[int, int]
) -> Iterator[dict[int, int]]:
    if not atoms:
        yield image
        return
    a, relation, b = atoms[0]
    for c, other, d in into:
        if (
            other == relation
            and image.get(a, c) == c
            and image.get(b, d) == d
            and (a != b or c == d)
        ):
            yield from _homomorphisms(atoms[1:], into, image | {a: c, b: d})


def _canonical(atoms: set[Edge]) -> Body:
    """Numbers the inner variables from X towards Y, and lists the atoms in that order.

    If X is a constant, Y comes first.
    """
    first, last = (Y, X) if X in _constant_ends(atoms) else (X, Y)
    depth, left = _distances(atoms, first), _distances(atoms, last)

    def role(variable: int) -> tuple[int, int, list[int]]:
        arcs = [arc_of(r) for a, r, _ in atoms if a == variable]
        arcs += [arc_of(r, Y) for _, r, b in atoms if b == variable]
        return depth[variable] + left[variable], depth[variable], sorted(arcs)

    def named(order: Iterable[int]) -> Body:
        name = {X: X, Y: Y} | {variable: index for index, variable in enumerate(order, 2)}
        place = {v: len(name) if v == last else v for v in name.values()}
        renamed = ((name[a], relation, name[b]) for a, relation, b in atoms)
        return tuple(sorted(renamed, key=lambda e: (sorted((place[e[0]], place[e[2]])), e)))

    roles = {variable: role(variable) for variable in depth if variable > Y}
    alike = groupby(sorted(roles, key=roles.__getitem__), key=roles.__getitem__)
    orders = product(*(permutations(group) for _, group in alike))
    return min(named(chain.from_iterable(order)) for order in orders)
