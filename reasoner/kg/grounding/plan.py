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
from reasoner.kg.rules.rule import Body, Rule, joins_its_ends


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
class Jump:
    """Leads from any entity to each one that `path`, which only stays, may stay on."""

    path: "Path"


@dataclass(frozen=True)
class Join:
    """Binds variables one by one. Each lists the paths that reach it from earlier ones."""

    links: "tuple[tuple[tuple[int, Path], ...], ...]"  # for variables 1, 2, ...; 0 is the start
    end: int


Step: TypeAlias = int | Meet | Branch | Loop | Only | Jump | Join  # an int is an arc
Path: TypeAlias = tuple[Step, ...]


@lru_cache(maxsize=2**14)
def plan(body: Body, start: int = X) -> Path:
    """The path from `start`, X or Y, to the other. It counts the groundings of the body."""
    end = X + Y - start
    network = _Network(body)
    network.reduce()
    if not joins_its_ends(body):
        for a, b in ((X, Y), (Y, X)):
            network.links[a][b] = (Jump(network.stays[b]),)
    if len(network.links) == 2:
        return network.stays[start] + network.links[start][end] + network.stays[end]
    return (*network.stays[start], network.join(start, end))


def plans(rules: Iterable[Rule], arc: int) -> list[tuple[Path, Rule]]:
    """The rules' paths for the queries of `arc`, with those that begin alike side by side."""
    return sorted(((plan(rule.body, given_variable(arc)), rule) for rule in rules), key=str)


def first_arc(path: Path) -> int | None:
    """An arc that leaves every entity from which the path leads anywhere."""
    for step in path:
        if isinstance(step, int):
            return step
        if isinstance(step, Meet):
            return first_arc(step.paths[0])
    return None


def uses(path: Path, relation: int) -> bool:
    """Whether any step, however deep, reads a fact of `relation`."""

    def step_uses(step: Step) -> bool:
        match step:
            case int():
                return relation_of(step) == relation
            case Loop():
                return step.relation == relation
            case Only() | Jump():
                return False
            case Branch():
                return uses(step.path, relation)
            case Meet():
                return any(uses(part, relation) for part in step.paths)
            case Join():
                return any(uses(part, relation) for links in step.links for _, part in links)

    return any(map(step_uses, path))


class _Network:
    def __init__(self, body: Body) -> None:
        self.links: dict[int, dict[int, Path]] = defaultdict(dict)  # both ways round
        self.stays: dict[int, Path] = defaultdict(tuple)  # conditions on a single variable
        for a, relation, b in body:
            if a == b:
                self.stays[a] += (Loop(relation) if relation >= 0 else Only(~relation),)
            else:
                self._connect(a, b, (arc_of(relation),))
                self._connect(b, a, (arc_of(relation, Y),))

    def reduce(self) -> None:
        while loose := [v for v, links in self.links.items() if v > Y and len(links) <= 2]:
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
        return Join(tuple(links), order.index(end))

    def _connect(self, a: int, b: int, path: Path) -> None:
        if parallel := self.links[a].get(b):
            path = (Meet(tuple(sorted(_parts(parallel) + _parts(path), key=len))),)
        self.links[a][b] = path


def _parts(path: Path) -> tuple[Path, ...]:
    return path[0].paths if len(path) == 1 and isinstance(path[0], Meet) else (path,)
