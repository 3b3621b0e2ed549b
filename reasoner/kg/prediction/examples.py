"""For a rule, a known fact that it would have predicted from others, and facts that it misses."""

from collections.abc import Iterator, Sequence

import numpy as np

from reasoner.kg.data.arcs import X, arc_of
from reasoner.kg.grounding.grounder import Budget, Frontier, Grounder
from reasoner.kg.grounding.hiding import NOTHING, Hidden
from reasoner.kg.grounding.plan import plans
from reasoner.kg.grounding.witness import Fact, witness
from reasoner.kg.rules.rule import Rule, unary_apart
from reasoner.kg.rules.unary import row_of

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


def exceptions(grounder: Grounder, rule: Rule) -> Iterator[list[Fact]]:
    """Facts that it predicts and the graph lacks, each with a fact for each atom."""
    graph, arc = grounder.graph, arc_of(rule.relation)
    has_loops = graph.adjacency(arc).loops.space.size
    for head, tail in (_unary_pairs if rule.is_unary else _pairs)(grounder, rule):
        is_new = (has_loops or head != tail) and tail not in graph.adjacency(arc).neighbours(head)
        if is_new and (facts := witness(graph, rule, head, tail)) is not None:
            yield [(head, rule.relation, tail), *facts]


def _pairs(grounder: Grounder, rule: Rule) -> Iterator[tuple[int, int]]:
    """For each head, one tail that it lacks."""
    known = grounder.graph.adjacency(arc_of(rule.relation))
    ((path, _),) = plans([rule], arc_of(rule.relation))
    heads = np.random.default_rng(0).permutation(grounder.starts(path).ids)
    for rows, block, _ in grounder.sweep(path, heads, Budget(memory=grounder.memory)):
        if block is not None:
            places, tails = block.as_sparse().matrix().nonzero()
            own = heads[rows][places]
            new = np.flatnonzero(~known.has(own, tails) & (own != tails))
            firsts = new[np.unique(places[new], return_index=True)[1]]
            yield from zip(own[firsts].tolist(), tails[firsts].tolist(), strict=True)


def _unary_pairs(grounder: Grounder, rule: Rule) -> Iterator[tuple[int, int]]:
    """The ends of an example, with any entity in the place of the one that the body is about."""
    for (head, _, tail), *_ in examples(grounder, rule.relation, [rule]).values():
        every = np.arange(grounder.graph.num_entities, dtype=np.int32)
        heads, tails, nothing = (np.full_like(every, end) for end in (head, tail, NOTHING))
        ends = (every, tails) if row_of(rule).variable == X else (heads, every)
        hidden = Hidden(arc_of(rule.relation), nothing, nothing)
        for _, places, _ in grounder.types.firings([rule], ends, hidden):
            yield from zip(ends[0][places].tolist(), ends[1][places].tolist(), strict=True)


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
