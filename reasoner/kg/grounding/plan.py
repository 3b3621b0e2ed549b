"""Reduces a body to a path: steps that lead from one variable of the head to the other.

Atoms in series become consecutive steps, parallel parts a `Meet`, and a part that hangs from one
variable a `Branch`. Only what none of these reduces, such as a bridged diamond, is left to a
`Join`. Treating a body as a conjunction of chains would be wrong wherever two share a variable.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

from reasoner.kg.data.arcs import X, Y, arc_of, given_variable, relation_of
from reasoner.kg.rules.rule import Rule, joins_its_ends
from reasoner.kg.rules.value_tests import HAS_ONE, ValueTest


@dataclass(frozen=True)
class Meet:
    """Reaches the entities that all of the paths reach."""

    paths: "tuple[Path, ...]"


@dataclass(frozen=True)
class Branch:
    """Stays on an entity, once for each way in which `path` arrives at it from anywhere."""

    path: "Path"


@dataclass(frozen=True)
class Loop:
    """Stays on an entity if it is related to itself."""

    relation: int


@dataclass(frozen=True)
class Only:
    """Stays on one entity, and on no other."""

    entity: int


@dataclass(frozen=True)
class Passes:
    """Stays on an entity if its values pass a test."""

    test: ValueTest


@dataclass(frozen=True)
class Jump:
    """Leads from any entity to each one that `path`, which only stays, may stay on."""

    path: "Path"


@dataclass(frozen=True)
class Join:
    """Binds variables one by one. Each lists the paths that reach it from earlier ones."""

    links: "tuple[tuple[tuple[int, Path], ...], ...]"  # for variables 1, 2, ...; 0 is the start
    end: int
    comparisons: tuple[ValueTest, ...] = ()  # between those variables


Step: TypeAlias = int | Meet | Branch | Loop | Only | Passes | Jump | Join  # an int is an arc
Path: TypeAlias = tuple[Step, ...]


@lru_cache(maxsize=2**14)
def plan(rule: Rule, start: int = X) -> Path:
    """The path from `start`, X or Y, to the other. It counts the groundings of the body."""
    end = X + Y - start
    network = _Network(rule)
    network.reduce()
    if not joins_its_ends(rule.body):
        for a, b in ((X, Y), (Y, X)):
            network.links[a][b] = (Jump(network.stays[b]),)
        network.compare_along_links()
    if len(network.links) == 2:
        return network.stays[start] + network.links[start][end] + network.stays[end]
    return (*network.stays[start], network.join(start, end))


def plans(rules: Iterable[Rule], arc: int) -> list[tuple[Path, Rule]]:
    """The rules' paths for the queries of `arc`, with those that begin alike side by side."""
    return sorted(((plan(rule, given_variable(arc)), rule) for rule in rules), key=str)


def first_arc(path: Path) -> int | None:
    """An arc that leaves every entity from which the path leads anywhere."""
    for step in path:
        if isinstance(step, int):
            return step
        if isinstance(step, Meet):
            return first_arc(step.paths[0])
        if isinstance(step, Join):
            return first_arc(step.links[0][0][1])
        if isinstance(step, Jump):
            return None
    return None


def uses(path: Path, relation: int) -> bool:
    """Whether any step, however deep, reads a fact of `relation`."""

    def step_uses(step: Step) -> bool:
        match step:
            case int():
                return relation_of(step) == relation
            case Loop():
                return step.relation == relation
            case Only() | Passes() | Jump():
                return False
            case Branch():
                return uses(step.path, relation)
            case Meet():
                return any(uses(part, relation) for part in step.paths)
            case Join():
                return any(uses(part, relation) for links in step.links for _, part in links)

    return any(map(step_uses, path))


class _Network:
    def __init__(self, rule: Rule) -> None:
        self.links: dict[int, dict[int, Path]] = defaultdict(dict)  # both ways round
        self.stays: dict[int, Path] = defaultdict(tuple)  # conditions on a single variable
        for a, relation, b in rule.body:
            if a == b:
                self.stays[a] += (Loop(relation) if relation >= 0 else Only(~relation),)
            else:
                self._connect(a, b, (arc_of(relation),))
                self._connect(b, a, (arc_of(relation, Y),))
        self._comparisons: list[ValueTest] = []  # between variables that no path links yet
        for test in rule.tests:
            if len(set(test.ends)) == 1:
                self.stays[test.variable] += (Passes(test.between(X, X)),)
                continue
            self._comparisons.append(test)
            for end, attribute in zip(
                test.ends, (test.attribute, test.other_attribute), strict=True
            ):
                self.stays[end] += (Passes(ValueTest(X, attribute, HAS_ONE)),)

    def compare_along_links(self) -> None:
        """A path between two compared variables becomes a join of just those two."""
        for test in list(self._comparisons):
            a, b = test.ends
            if b in self.links.get(a, ()):
                self._comparisons.remove(test)
                self.links[a][b] = (Join((((0, self.links[a][b]),),), 1, (test.between(0, 1),)),)
                self.links[b][a] = (Join((((0, self.links[b][a]),),), 1, (test.between(1, 0),)),)

    def reduce(self) -> None:
        while loose := self._loose():
            variable = min(loose, key=lambda v: len(self.links[v]))
            outward = self.links.pop(variable)
            inward = {other: self.links[other].pop(variable) for other in outward}
            for other, path in outward.items():
                onward = self.stays[variable] + path
                if len(outward) == 1:
                    self.stays[other] += (Branch(onward),)
                for origin in inward.keys() - {other}:
                    self._connect(origin, other, inward[origin] + onward)

    def join(self, start: int, end: int) -> Join:
        order = [start]
        links = []
        while unbound := sorted(self.links.keys() - set(order)):
            variable = max(unbound, key=lambda v: (len(self.links[v].keys() & order), v != end))
            (origin, path), *others = [
                (index, self.links[other][variable])
                for index, other in enumerate(order)
                if variable in self.links[other]
            ]
            links.append(((origin, path + self.stays[variable]), *others))
            order.append(variable)
        comparisons = (test.between(*map(order.index, test.ends)) for test in self._comparisons)
        return Join(tuple(links), order.index(end), tuple(comparisons))

    def _loose(self) -> list[int]:
        """The inner variables that can be reduced away."""
        self.compare_along_links()
        compared = {end for test in self._comparisons for end in test.ends}
        inner = (variable for variable in self.links if variable > Y and variable not in compared)
        return [variable for variable in inner if len(self.links[variable]) <= 2]

    def _connect(self, a: int, b: int, path: Path) -> None:
        if parallel := self.links[a].get(b):
            path = (Meet(tuple(sorted(_parts(parallel) + _parts(path), key=len))),)
        self.links[a][b] = path


def _parts(path: Path) -> tuple[Path, ...]:
    return path[0].paths if len(path) == 1 and isinstance(path[0], Meet) else (path,)
