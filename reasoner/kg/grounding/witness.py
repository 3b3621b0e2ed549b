"""Finds facts that satisfy a rule's body for a given pair."""

from collections.abc import Callable, Iterable

from reasoner.kg.data.arcs import X, Y, arc_of, orient, relation_of
from reasoner.kg.data.graph import Graph
from reasoner.kg.data.vocabulary import Triple, Vocabulary
from reasoner.kg.rules.rule import Rule

Fact = tuple[int, int, int]  # head, relation, tail

_Domains = dict[int, set[int]]  # the entities that a variable may still be; absent for any
_Edges = Callable[[int], list[int]]  # an entity's neighbours along one arc
_Links = dict[int, list[tuple[int, _Edges, _Edges]]]  # another variable, the way there and back


def witness(
    graph: Graph,
    rule: Rule,
    head: int,
    tail: int,
    hidden: tuple[int, int] | None = None,
) -> list[Fact] | None:
    """A fact for each atom of the body, or None if the body does not hold.

    `hidden` has the head and the tail of a fact of the rule's relation that is not among them.
    """

    def edges(arc: int) -> _Edges:
        neighbours = graph.adjacency(arc).neighbours
        if not hidden or relation_of(arc) != rule.relation:
            return neighbours
        start, end = orient(arc, *hidden)
        return lambda e: [n for n in neighbours(e) if n != end] if e == start else neighbours(e)

    links: _Links = {}
    for a, relation, b in rule.atoms:
        there, back = (edges(arc_of(relation, given)) for given in (X, Y))
        links.setdefault(a, []).append((b, there, back))
        links.setdefault(b, []).append((a, back, there))
    given = {X: head, Y: tail} | rule.constants
    if (given[X], given[Y]) != (head, tail):
        return None

    def passes(domains: _Domains) -> bool:
        """The tests whose variables are settled."""
        settled = {v: min(entities) for v, entities in domains.items() if len(entities) == 1}
        ready = (test for test in rule.tests if settled.keys() >= set(test.ends))
        return all(t.witnesses(graph.values, *(settled[end] for end in t.ends)) for t in ready)

    found = _solve(links, {v: {entity} for v, entity in given.items()}, set(given), passes)
    if found is None:
        return None
    return [(min(found[a]), relation, min(found[b])) for a, relation, b in rule.atoms]


def tested_values(
    names: Vocabulary, rule: Rule, head: int, tail: int, facts: Iterable[Fact]
) -> list[Triple]:
    """The values by which a rule's tests hold, beside the `facts` that its `witness` gave."""
    entities, values = {X: head, Y: tail}, names.values
    for (a, _, b), fact in zip(rule.atoms, facts, strict=True):
        entities[a], _, entities[b] = fact
    found = (test.witnesses(values, *(entities[end] for end in test.ends)) for test in rule.tests)
    return list(dict.fromkeys(names.value_fact(row) for rows in found for row in rows))


def _solve(
    links: _Links, domains: _Domains, changed: set[int], passes: Callable[[_Domains], bool]
) -> _Domains | None:
    """Narrows every domain by its neighbours', then tries each of some variable's entities."""
    while changed:
        variable = min(changed, key=lambda v: (len(domains[v]), v))
        changed.remove(variable)
        for other, there, back in links.get(variable, ()):
            own, before = domains[variable], domains.get(other)
            if before is not None and len(before) < len(own):
                after = {e for e in before if not own.isdisjoint(back(e))}
            else:
                after = _reached(there, own) if before is None else _reached(there, own) & before
            if not after:
                return None
            if after != before:
                domains[other] = after
                changed.add(other)
    if not passes(domains):
        return None
    for variable, entities in domains.items():
        if len(entities) > 1:
            options = (domains | {variable: {entity}} for entity in sorted(entities))
            tries = (_solve(links, option, {variable}, passes) for option in options)
            return next(filter(None, tries), None)
    return domains


def _reached(edges: _Edges, entities: Iterable[int]) -> set[int]:
    return set().union(*map(edges, entities))
