"""Always and never: a border goes both ways, a capital is a city, nothing flows into itself."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import sparse

from reasoner.kg.constraints.constraint import ALWAYS, NEVER, Constraint
from reasoner.kg.constraints.mining import counted as c
from reasoner.kg.constraints.mining.counted import MIN_CASES, Counted, X, Y, Z, a, negation
from reasoner.kg.data.arcs import arc_of, given_variable, inverse, relation_of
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
            entities = np.unique(pairs[:, end])
            kind = data.type_of(pairs[:, end])
            if kind and kind.arc != arc_of(relation, end):
                goals.append(data.guard(kind, variable, end + 1))
                fit &= kind.members[pairs[:, end]]
                expected = 1 - data.share_of_ends(kind.members, end)
                saved += c.nats(len(entities), (~kind.members[entities]).sum(), expected)
            if kind:
                words.append((("from", "to")[end], kind))
        counts = len(pairs), int((~fit).sum())
        if goals and c.is_near(*counts) and c.is_beyond_chance(saved, tried):
            ends = (f"{word} {_of_type(t, at)}" for at, (word, t) in enumerate(words, 1))
            wording = f"{{0}} leads {' '.join(ends)}.", name, *(data.name(t.arc) for _, t in words)
            body = data.atom(arc_of(relation), X, Y), negation(*goals)
            yield c.constraint(ALWAYS, [X, Y], body, wording, counts, saved)
    for kind in data.types:
        for arc in (arc for arc in data.arcs if not given_variable(arc) and arc != kind.arc):
            counts = int(kind.members.sum()), int((kind.members & ~data.sources(arc)).sum())
            saved = c.nats(*counts, 1 - data.sources(arc).mean())
            if c.is_near(*counts) and c.is_beyond_chance(saved, tried):
                every = kind.noun or _of_type(kind, 1).removeprefix("an ")
                wording = f"Every {every} has some {{0}}.", data.name(arc), data.name(kind.arc)
                body = data.guard(kind, X), negation(data.atom(arc, X, Var("_", 2)))
                yield c.constraint(ALWAYS, [X], body, wording, counts, saved)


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
        edges, back = data.graph.adjacency(arc), data.graph.adjacency(inverse(arc))
        tails = data.sources(inverse(arc))
        others = (tails & ~data.sources(arc)).sum()
        saved = c.nats(tails.sum(), others, 1 - data.share_of_ends(data.sources(arc), 1))
        if not c.is_beyond_chance(saved, data.graph.num_relations):
            continue
        noun, mutual = data.called(data.sources(arc)), edges.matrix.multiply(back.matrix).nnz
        if c.is_near(size, mutual):
            text = f"{{0}} never leads from {a(noun)} to itself, or both ways."
            body = data.atom(arc, X, Y), data.atom(arc, Y, X)
            yield c.constraint(NEVER, [X, Y], body, (text, name), (size, mutual), saved)
        elif c.is_near(*(counts := (len(edges.sources.ids), edges.matrix.diagonal().sum()))):
            text = f"{{0}} never leads from {a(noun)} to itself."
            yield c.constraint(NEVER, [X], [data.atom(arc, X, X)], (text, name), counts, saved)


def implications(data: Counted) -> Iterator[Constraint]:
    """Wherever one fact or two lead, another does. By chance, it would join any of those ends."""
    links, tried = _Links(data), len(data.arcs) ** 2
    for first in data.arcs:
        for path, head in links.likely(first):
            reached = data.graph.adjacency(first).matrix
            if len(path) == 2:
                onward = data.graph.adjacency(path[1])
                if onward.degree[reached.indices].sum() > _MAX_PATHS:
                    continue
                reached = reached @ onward.matrix
            starts, ends = reached.nonzero()
            matrix = data.graph.adjacency(head).matrix
            counts = len(starts), int(np.count_nonzero(matrix[starts, ends] == 0))
            starts, ends = np.unique(starts), np.unique(ends)
            density = matrix[starts][:, ends].nnz / len(starts) / len(ends)
            # Pairs that share an end are no independent witnesses.
            witnesses = max(len(starts), len(ends))
            saved = c.nats(witnesses, witnesses * counts[1] / counts[0], 1 - density)
            if c.is_near(*counts) and witnesses >= MIN_CASES and c.is_beyond_chance(saved, tried):
                yield _implication(data, path, head, counts, saved)


def _implication(
    data: Counted, path: tuple[int, ...], head: int, counts: tuple[int, int], saved: float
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
    return c.constraint(ALWAYS, [X, Y], [*body, negation(atoms[-1])], wording, counts, saved)


class _Links:
    """The arcs between each two entities, and a random edge of each arc at each entity."""

    def __init__(self, data: Counted) -> None:
        self._graph, self._rng = data.graph, np.random.default_rng(0)
        heads, relations, tails = data.graph.facts.T.astype(np.int64)
        self._starts, self._ends = np.r_[heads, tails], np.r_[tails, heads]
        self._arcs = np.r_[arc_of(relations), inverse(arc_of(relations))]
        self._width = 2 * data.graph.num_relations
        self._pairs, places = np.unique(self._starts << 32 | self._ends, return_inverse=True)
        shape = len(self._pairs) + 1, self._width  # The last row is for pairs without a link.
        self._between = sparse.csr_array((np.ones(len(places)), (places, self._arcs)), shape)

    @cached_property
    def _onward(self) -> sparse.csr_array:
        """[E, arcs] 1 more than where the edge leads."""
        order = self._rng.permutation(len(self._starts))
        edges = order[np.unique((self._starts << 32 | self._arcs)[order], return_index=True)[1]]
        cells, shape = (
            (self._starts[edges], self._arcs[edges]),
            (self._graph.num_entities, self._width),
        )
        return sparse.csr_array((self._ends[edges] + 1, cells), shape)

    def likely(self, first: int) -> Iterator[tuple[tuple[int, ...], int]]:
        """Paths that start with an arc, each with a forward arc that most of a sample have too."""
        pairs = self._rng.permutation(self._graph.pairs(relation_of(first)))[:_SAMPLED]
        starts, middles = pairs.T.astype(np.int64)[:: 1 - 2 * given_variable(first)]
        onward = self._onward[middles].tocoo()
        alone = self._width  # in the place of a second arc
        seconds = np.r_[onward.col, np.full(len(starts), alone)]
        keys = np.r_[starts[onward.row] << 32 | onward.data - 1, starts << 32 | middles]
        places = np.asarray(self._pairs.searchsorted(keys))
        is_linked = self._pairs.take(places, mode="clip") == keys
        places = np.where(is_linked, places, len(self._pairs))
        shape = alone + 1, len(self._pairs) + 1
        hits = (
            sparse.csr_array((np.ones(len(keys)), (seconds, places)), shape) @ self._between
        ).tocoo()
        likely = hits.data >= _LIKELY * np.bincount(seconds)[hits.row]
        for second, head in sorted(
            zip(hits.row[likely].tolist(), hits.col[likely].tolist(), strict=True)
        ):
            path = (first,) if second == alone else (first, second)
            if not given_variable(head) and path != (head,) and path != (first, inverse(first)):
                yield path, head
