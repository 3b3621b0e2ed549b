"""For a rule, a known fact that it would have predicted from other facts."""

from collections.abc import Iterator, Sequence

import numpy as np

from reasoner.kg.data.arcs import arc_of
from reasoner.kg.grounding.grounder import Budget, Frontier, Grounder
from reasoner.kg.grounding.hiding import Hidden
from reasoner.kg.grounding.plan import plans
from reasoner.kg.grounding.witness import Fact, witness
from reasoner.kg.rules.rule import Rule, unary_apart

_TRIES = 4  # for an example whose facts are distinct
_FIRST_FACTS = 16  # that are tried; then eight times as many, and so on


def examples(grounder: Grounder, relation: int, rules: Sequence[Rule]) -> dict[Rule, list[Fact]]:
    """For those of a relation's rules that have one: the fact, then one for each atom."""
    pairs = np.random.default_rng(relation).permutation(grounder.graph.pairs(relation))
    hidden = Hidden(arc_of(relation), *np.ascontiguousarray(pairs.T))
    found: dict[Rule, list[Fact]] = {}
    unary, others = unary_apart(rules)
    rows = list(_grounded(grounder, others, hidden))
    firings = grounder.types.firings(unary, (hidden.sources, hidden.targets), hidden)
    rows += ((rule, int(places[0])) for rule, places, _ in firings if len(places))
    for rule, row in rows:
        if rule not in found or len(set(found[rule])) < len(found[rule]):  # A fact occurs twice.
            head, tail = pairs[row].tolist()
            if (facts := witness(grounder.graph, rule, head, tail, (head, tail))) is not None:
                found[rule] = [(head, relation, tail), *facts]
    return found


def _grounded(grounder: Grounder, rules: list[Rule], facts: Hidden) -> Iterator[tuple[Rule, int]]:
    """Each rule with the places of the first few `facts` for which it fires."""
    left, start, size = set(rules), 0, _FIRST_FACTS
    while left and start < len(facts.sources):
        own = facts[start : start + size]
        frontier = Frontier(grounder, own.sources, Budget(memory=grounder.memory), own)
        for path, rule in plans(left, facts.arc):
            for rows, block, _ in frontier.sweep(path):
                if block is not None and (fires := block.picked(own.targets[rows]) > 0).any():
                    left.remove(rule)
                    places = start + rows.start + np.flatnonzero(fires)[:_TRIES]
                    yield from ((rule, place) for place in places.tolist())
                    break
        start, size = start + size, 8 * size
