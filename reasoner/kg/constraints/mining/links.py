"""Always and never: a border goes both ways, a capital is a city, nothing flows into itself."""

from collections.abc import Iterator

import numpy as np

from reasoner.kg.constraints.constraint import ALWAYS, NEVER, Constraint
from reasoner.kg.constraints.mining import counted as c
from reasoner.kg.constraints.mining.counted import MIN_CASES, Counted, X, Y, Z, a, negation
from reasoner.kg.data.arcs import arc_of, given_variable, inverse
from reasoner.kg.data.graph import Graph
from reasoner.kg.data.space import is_first, spans
from reasoner.kg.grounding.blocks import Sparse
from reasoner.logic.terms import Term, Var

_SAMPLED = 1000  # edges of an arc, from which paths are tried
_LIKELY = 0.7  # of the sampled paths must close, for a constraint to be counted
_MAX_PATHS = 10**6


def types(data: Counted) -> Iterator[Constraint]:
    """The types at a relation's ends, and the facts that every entity of a type has."""
    tried = len(data.arcs) * len(data.types)
    for relation, name in enumerate(data.names.relations):
        pairs, goals, words, saved = data.graph.pairs(relation), [], [], 0.0
        fit = np.ones(len(pairs), bool)
        for end, variable in enumerate((X, Y)) if len(pairs) else ():
            entities = data.sources(arc_of(relation, end))
            kind = data.type_of(pairs[:, end])
            if kind and kind.arc != arc_of(relation, end):
                goals.append(data.guard(kind, variable, end + 1))
                fit &= kind.members.has(pairs[:, end])
                expected = 1 - data.share_of_ends(kind.members.ids, end)
                saved += c.nats(len(entities), (~kind.members.has(entities)).sum(), expected)
            if kind:
                words.append((("from", "to")[end], kind))
        counts = len(pairs), int((~fit).sum())
        if goals and c.is_near(*counts) and c.is_beyond_chance(saved, tried):
            ends = (f"{word} {_of_type(t, at)}" for at, (word, t) in enumerate(words, 1))
            wording = f"{{0}} leads {' '.join(ends)}.", name, *(data.name(t.arc) for _, t in words)
            body = data.atom(arc_of(relation), X, Y), negation(*goals)
            offenders = data.named(pairs[~fit, 0])
            yield c.constraint(ALWAYS, [X, Y], body, wording, counts, saved, offenders)
    having = {arc: data.by_type(data.sources(arc)) for arc in data.arcs[::2]}
    for place, kind in enumerate(data.types):
        for arc in (arc for arc in having if arc != kind.arc):
            if not c.is_near(*(counts := (size := kind.members.size, size - having[arc][place]))):
                continue
            saved = c.nats(*counts, 1 - len(data.sources(arc)) / data.graph.num_entities)
            if c.is_beyond_chance(saved, tried):
                offenders = data.named(np.setdiff1d(kind.members.ids, data.sources(arc), True))
                every = kind.noun or _of_type(kind, 1).removeprefix("an ")
                wording = f"Every {every} has some {{0}}.", data.name(arc), data.name(kind.arc)
                body = data.guard(kind, X), negation(data.atom(arc, X, Var("_", 2)))
                yield c.constraint(ALWAYS, [X], body, wording, counts, saved, offenders)


def _of_type(kind: c.Type, place: int) -> str:
    if kind.noun:
        return a(kind.noun)
    return f"an entity that {'is the' if given_variable(kind.arc) else 'has some'} {{{place}}}" + (
        " of another" * given_variable(kind.arc)
    )


def loops(data: Counted) -> Iterator[Constraint]:
    """Of a relation among things of one kind: none leads to itself, or none leads back."""
    for relation, name in enumerate(data.names.relations):
        arc, size = arc_of(relation), int(data.graph.sizes[relation])
        if size < MIN_CASES:
            continue
        edges, tails = data.graph.adjacency(arc), data.sources(inverse(arc))
        others = (~edges.sources.has(tails)).sum()
        saved = c.nats(len(tails), others, 1 - data.share_of_ends(data.sources(arc), 1))
        if not c.is_beyond_chance(saved, data.graph.num_relations):
            continue
        noun, (heads, tails) = data.called(data.sources(arc)), data.graph.ends(arc)
        mutual, looping = heads[edges.has(tails, heads)], edges.loops.space.ids
        if c.is_near(*(counts := (size, len(mutual)))):
            text = f"{{0}} never leads from {a(noun)} to itself, or both ways."
            body = data.atom(arc, X, Y), data.atom(arc, Y, X)
            yield c.constraint(NEVER, [X, Y], body, (text, name), counts, saved, data.named(mutual))
        elif c.is_near(*(counts := (edges.sources.size, len(looping)))):
            text = f"{{0}} never leads from {a(noun)} to itself."
            yield c.constraint(
                NEVER, [X], [data.atom(arc, X, X)], (text, name), counts, saved, data.named(looping)
            )


def implications(data: Counted) -> Iterator[Constraint]:
    """Wherever one fact or two lead, another does. By chance, it would join any of those ends."""
    graph, tried, rng = data.graph, len(data.arcs) ** 2, np.random.default_rng(0)
    for first in data.arcs:
        edges = graph.adjacency(first)
        facts = Sparse(edges.starts[:-1], edges.ends, edges.counts, graph.num_entities)
        for path, head in _likely(graph, first, rng):
            reached = facts
            if len(path) == 2:
                if (paths := facts.fan_out(onward := graph.adjacency(path[1]))) > _MAX_PATHS:
                    continue
                reached = facts.times(onward, paths)
            starts, closing = edges.sources.ids[reached.rows], graph.adjacency(head)
            offenders = starts[~closing.has(starts, reached.entities)]
            if not c.is_near(*(counts := (len(starts), len(offenders)))):
                continue
            starts, ends = starts[is_first(starts)], reached.reached()
            density = ends.has(closing.leaving(starts)[1]).sum() / len(starts) / ends.size
            # Pairs that share an end are no independent witnesses.
            witnesses = max(len(starts), ends.size)
            saved = c.nats(witnesses, witnesses * counts[1] / counts[0], 1 - density)
            if witnesses >= MIN_CASES and c.is_beyond_chance(saved, tried):
                yield _implication(data, path, head, counts, saved, offenders)


def _implication(
    data: Counted,
    path: tuple[int, ...],
    head: int,
    counts: tuple[int, int],
    saved: float,
    offenders: np.ndarray,
) -> Constraint:
    stops = (X, Y) if len(path) == 1 else (X, Z, Y)
    body = [data.atom(arc, *ends) for arc, *ends in zip(path, stops, stops[1:], strict=False)]
    atoms = [*body, data.atom(head, X, Y)]
    if path == (inverse(head),):
        text = "{0} goes both ways."
    else:
        arcs = [path[0], *path[1:], inverse(path[-1])]
        nouns = [data.noun(data.sources(arc)) for arc in arcs]
        if all(nouns):
            numbered = (
                f"{n} {nouns[: i + 1].count(n)}" if nouns.count(n) > 1 else n
                for i, n in enumerate(nouns)
            )
            words: dict[Term, object] = dict(zip(stops, numbered, strict=True))
        else:
            words = {stop: stop.name for stop in stops}
        said = [f"{{{at}}}({words[s]}, {words[e]})" for at, (_, (s, e)) in enumerate(atoms)]
        text = f"If {' and '.join(said[:-1])}, then {said[-1]}."
    wording = text, *(atom.predicate for atom in atoms)
    return c.constraint(
        ALWAYS, [X, Y], [*body, negation(atoms[-1])], wording, counts, saved, data.named(offenders)
    )


def _likely(
    graph: Graph, first: int, rng: np.random.Generator
) -> Iterator[tuple[tuple[int, ...], int]]:
    """Paths that start with an arc, each with a forward arc that most of a sample have too.

    From the end of each sampled edge, a random edge of each arc leads on.
    """
    fans, (starts, middles) = graph.fans, graph.ends(first)
    sample = np.sort(rng.choice(len(starts), min(len(starts), _SAMPLED), replace=False))
    starts, middles = starts[sample], middles[sample]
    onward, alone = fans.by_entity[middles], 2 * graph.num_relations  # in the place of a second arc
    seconds = np.r_[onward.indices, np.full(len(starts), alone)]
    ends = np.r_[fans.ends[fans.random_edges(onward.data, rng)], middles]
    lows, sizes = graph.edges.between(np.r_[starts.repeat(np.diff(onward.indptr)), starts], ends)
    closed = seconds.repeat(sizes).astype(int) * alone + graph.edges.arcs(spans(lows, sizes))
    cells, hits = np.unique(closed, return_counts=True)
    for cell in cells[hits >= _LIKELY * np.bincount(seconds)[cells // alone]].tolist():
        second, head = divmod(cell, alone)
        path = (first,) if second == alone else (first, second)
        if not given_variable(head) and path != (head,) and path != (first, inverse(first)):
            yield path, head
