"""All families of constraints, without those that follow from others."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from reasoner.kg.constraints.constraint import (
    ALWAYS,
    AT_MOST_ONE,
    DEPENDENCY,
    HEAD,
    ORDER,
    Constraint,
)
from reasoner.kg.constraints.mining import links, quantities, uniqueness
from reasoner.kg.constraints.mining.counted import Counted
from reasoner.kg.data.dataset import Dataset
from reasoner.logic.goals import negated
from reasoner.logic.terms import Atom, Clause, Term, Var

_MINERS = (
    links.implications,
    uniqueness.at_most_one,
    uniqueness.dependencies,
    quantities.orders,
    links.types,
    links.loops,
    quantities.ranges,
)

_ROUNDS, _MAX_FACTS = 4, 200  # of a chase

_Edge = tuple[Term, str, Term]
_Rule = tuple[list[_Edge], _Edge]


def find_constraints(dataset: Dataset) -> list[Constraint]:
    """That the facts which a person is shown obey, with few exceptions. The most telling first."""
    data = Counted(dataset.vocabulary, dataset.shown.graph)
    found = sorted((each for miner in _MINERS for each in miner(data)), key=lambda c: -c.nats)
    found = _one_for_a_triangle(found)
    # The longer and the weaker give way first.
    for each in sorted(found, key=lambda each: (-len(each.clause.body), each.nats)):
        if _follows(each, others := [other for other in found if other is not each]):
            found = others
    return found


def numbered(constraints: Sequence[Constraint]) -> list[Constraint]:
    """Each gets a head of its own, so that all are one program."""
    heads = (Atom(f"{HEAD}_{n}", c.clause.head.args) for n, c in enumerate(constraints, 1))
    pairs = zip(constraints, heads, strict=True)
    return [replace(each, clause=Clause(head, each.clause.body)) for each, head in pairs]


def _implied(each: Constraint) -> tuple[list[_Edge], _Edge] | None:
    """The facts of a constraint that needs another fact between its ends; and that fact."""
    *body, last = each.clause.body
    if each.kind != ALWAYS or not (denied := negated(last)):
        return None
    needed, *more = denied
    if more or set(needed.args) != set(each.clause.head.args) or len(set(needed.args)) < 2:
        return None
    return list(map(_edge, body)), _edge(needed)


def _edge(atom: Atom) -> _Edge:
    return atom.args[0], atom.predicate, atom.args[1]


def _one_for_a_triangle(found: list[Constraint]) -> list[Constraint]:
    """Any two of three facts may give the third. The first such constraint stands for all."""
    seen, kept = set[frozenset[frozenset[tuple[str, int]]]](), []
    for each in found:
        if (parts := _implied(each)) and len(parts[0]) == 2:
            edges = [*parts[0], parts[1]]
            corners = frozenset(
                frozenset((e[1], end) for e in edges for end in (0, 2) if e[end] == variable)
                for variable in {e[end] for e in edges for end in (0, 2)}
            )
            if corners in seen:
                continue
            seen.add(corners)
        kept.append(each)
    return kept


def _follows(each: Constraint, others: list[Constraint]) -> bool:
    if each.kind == ALWAYS:
        *body, last = each.clause.body
        closed = _Chase(others).closure({_frozen(_edge(atom)) for atom in body})
        needed = list(map(_edge, negated(last) or ()))
        return all(any(_fits(edge, fact) for fact in closed) for edge in needed)
    if each.kind == DEPENDENCY:
        return each.names[1] in _reached(each.names[0], list(_determined(others)))
    if each.kind == ORDER and len(each.clause.body) == 4:
        return _is_ordered_by_others(each, others)
    return False


def _frozen(edge: _Edge) -> _Edge:
    """With a name for any entity that it leaves open."""
    start, end = ("some" if _is_any(term) else term for term in edge[::2])
    return start, edge[1], end


def _fits(edge: _Edge, fact: _Edge) -> bool:
    ends = zip(edge, fact, strict=True)
    return all(own == other or _is_any(own) for own, other in ends)


class _Chase:
    """Adds to some facts what constraints need of them. An entity that must exist is made up."""

    def __init__(self, constraints: list[Constraint]) -> None:
        self._rules, self._single = defaultdict[str, list[_Rule]](list), set[tuple[str, int]]()
        for each in constraints:
            *body, last = each.clause.body
            if each.kind == ALWAYS:
                for needed in negated(last) or ():
                    self._rules[body[0].predicate].append((list(map(_edge, body)), _edge(needed)))
            elif each.kind == AT_MOST_ONE:
                self._single.add(
                    (body[0].predicate, 2 * body[0].args.index(each.clause.head.args[0]))
                )

    def closure(self, facts: set[_Edge]) -> set[_Edge]:
        given = {fact[end] for fact in facts for end in (0, 2)}
        for _ in range(_ROUNDS):
            by_name = defaultdict(list)
            for fact in sorted(facts, key=str):
                by_name[fact[1]].append(fact)
            rules = [rule for name in by_name for rule in self._rules[name]]
            for new in [edge for body, head in rules for edge in _derived(body, head, by_name)]:
                if not any(_fits(new, fact) for fact in facts):
                    start, end = (f"made {len(facts)}" if _is_any(t) else t for t in new[::2])
                    if given & {start, end} or not any(map(_is_any, new[::2])):
                        facts = self._with(facts, (start, new[1], end), given)
            if len(facts) > _MAX_FACTS:
                break
        return facts

    def _with(self, facts: set[_Edge], new: _Edge, given: set[Term]) -> set[_Edge]:
        """Where there is at most one, an entity that was made up is the other."""
        for end in (end for end in (0, 2) if (new[1], end) in self._single):
            for fact in (fact for fact in facts if (fact[1], fact[end]) == (new[1], new[end])):
                lost, kept = sorted((fact[2 - end], new[2 - end]), key=lambda term: term in given)
                if lost not in given:
                    same = {lost: kept}
                    return {(same.get(a, a), r, same.get(b, b)) for a, r, b in (*facts, new)}
        return facts | {new}


def _is_any(term: object) -> bool:
    return isinstance(term, Var) and term.name == "_"


def _derived(body: list[_Edge], head: _Edge, facts: dict[str, list[_Edge]]) -> Iterator[_Edge]:
    for chosen in product(*(facts.get(edge[1], ()) for edge in body)):
        pairs = {(e[end], f[end]) for e, f in zip(body, chosen, strict=True) for end in (0, 2)}
        if len(values := dict(pairs)) == len(pairs):
            yield values.get(head[0], head[0]), head[1], values.get(head[2], head[2])


def _determined(constraints: list[Constraint]) -> Iterator[tuple[str, str]]:
    """Each relation with one that follows from it: by a dependency, or by way of its tail."""
    for each in constraints:
        if each.kind == DEPENDENCY:
            yield each.names[0], each.names[1]
        elif (parts := _implied(each)) and len(parts[0]) == 2:
            edges = [*parts[0], parts[1]]
            for first, second, third in product(edges, repeat=3):
                if (first[0], first[2], second[2]) == (third[0], second[0], third[2]):
                    yield first[1], third[1]


def _reached(start: str, steps: list[tuple[str, str]]) -> set[str]:
    found = {start}
    while new := {b for a, b in steps if a in found} - found:
        found |= new
    return found


def _is_ordered_by_others(each: Constraint, others: list[Constraint]) -> bool:
    """As a city is no larger than its country if that is so by way of its province."""
    (attribute, relation), test = each.names, each.clause.body[-1].predicate
    steps = {
        other.names[1]: other.clause.body[-1].predicate
        for other in others
        if other.kind == ORDER and len(other.clause.body) == 4 and other.names[0] == attribute
    }
    for parts in filter(None, map(_implied, others)):
        edges = [*parts[0], parts[1]]
        for own in (
            edge for edge in (edges if len(edges) == 3 else parts[0]) if edge[1] == relation
        ):
            rises = [
                (str(a), str(b)) if steps[name] == ">" else (str(b), str(a))
                for a, name, b in edges
                if (a, name, b) != own and name in steps
            ]
            low, high = (str(own[0]), str(own[2]))[:: 1 if test == ">" else -1]
            if high in _reached(low, rises):
                return True
    return False
