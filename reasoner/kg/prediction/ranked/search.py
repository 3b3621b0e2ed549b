"""Finds the best binding of each answer, by eliminating one link after another (max-product).

Each constant starts a table. A link extends a table by all known facts, and by the predictions for
its `beam` best entities. Rows that differ only in nodes that are done with then compete.
A probability needs a fact's query from both ends. Where the entities are too many to ask them all,
a link has the guess of the direction in which it is followed.
"""

import numpy as np

from reasoner.errors import LimitError
from reasoner.kg.data.arcs import X, Y, arc_of, given_variable, inverse
from reasoner.kg.data.graph import Graph
from reasoner.kg.prediction.answers import Answerers, shortlisted
from reasoner.kg.prediction.features import features_of_all
from reasoner.kg.prediction.noisy_or import noisy_or_of_all
from reasoner.kg.prediction.probability.calibration import combined
from reasoner.kg.prediction.ranked.bindings import Bindings, ranges
from reasoner.kg.prediction.ranked.query import Link, Query

_BEAM_CELLS, _MIN_BEAM = 2**20, 32  # The default beam times the entities; and its least.
_MAX_CELLS = 2**23
_MAX_ROWS = 2**21  # that a link or a join makes


def default_beam(num_entities: int) -> int:
    return max(_MIN_BEAM, _BEAM_CELLS // num_entities)


class Search:
    """Of one query. It `is_whole` until the beam or the limit on rows cuts something."""

    def __init__(self, graph: Graph, answerer: Answerers, query: Query, beam: int) -> None:
        self._graph, self._answerer, self._query = graph, answerer, query
        self._beam = min(beam, graph.num_entities)
        if self._beam > (widest := max(_MIN_BEAM, _MAX_CELLS // graph.num_entities)):
            raise LimitError(f"on a graph of this size, the beam is at most {widest:,}")
        self._left = list(query.links)
        self.given: dict[Link, int] = {}  # the end from which each link is predicted
        self._tables = [Bindings.of(node, np.array([e])) for node, e in query.constants.items()]
        joined = {end for link in query.links if not link.negated for end in link.ends}
        tested = {end for link in query.links if link.test for end in link.ends}
        only_tested = sorted(tested - joined - query.constants.keys())
        self._tables += [Bindings.of(node, graph.everything.ids) for node in only_tested]
        self._is_rough = False  # whether the beam took some negation as certain
        self.is_whole = True
        self.guesses = graph.num_entities > max(beam, default_beam(graph.num_entities))

    def answers(self, top_k: int) -> Bindings:
        """The best `top_k`, and more where their probabilities are not final."""
        top_k = shortlisted(top_k) if self.guesses else top_k
        while self._left:
            self._left.remove(link := min(self._left, key=self._urgency))
            self._tables.append(self._reduced(self._applied(link)))
        found, *others = self._tables
        for other in others:  # These share no variable, so only the first of each can win.
            found = self._joined(_firsts(found, top_k), _firsts(other, top_k), None).sorted()
        found = found.best(self._query.asked.values(), apart=False)
        return found.at(slice(top_k + self._beam * self._is_rough))

    def _urgency(self, link: Link) -> tuple[int, ...]:
        """Filters, then links from the leaves inwards."""
        head, tail = map(self._place, link.ends)
        if link.negated:
            is_ready = head == tail or not self._query.constants.keys().isdisjoint(link.ends)
            return (4 if None in (head, tail) else 0 if is_ready else 3,)
        if head == tail:
            return (2, *min(self._ties(link, end) for end in (X, Y))) if head is None else (0,)
        end = self._source(link)
        return 1, *self._ties(link, end), *self._ties(link, 1 - end)

    def _source(self, link: Link) -> int:
        bound = (end for end in (X, Y) if self._place(link.ends[end]) is not None)
        return min(bound, key=lambda end: self._ties(link, end))

    def _ties(self, link: Link, end: int) -> tuple[int, bool, bool]:
        """What keeps a node in its table: other links, being asked for, being a variable."""
        node, query = link.ends[end], self._query
        others = sum(node in o.ends and not o.negated for o in self._left if o is not link)
        return others, node in query.asked.values(), node not in query.constants

    def _applied(self, link: Link) -> Bindings:
        if self._place(link.ends[X]) is self._place(link.ends[Y]) is None:
            self._tables.append(self._everyone(link))
        if self._place(link.ends[X]) == self._place(link.ends[Y]):
            return self._filtered(self._taken(link.ends[X]), link)
        if link.negated:
            return self._filtered(
                self._joined(self._taken(link.ends[X]), self._taken(link.ends[Y]), None), link
            )
        assert link.relation is not None
        end = self.given[link] = self._source(link)
        source, target = link.ends[end], link.ends[1 - end]
        rows = self._extended(self._taken(source), arc_of(link.relation, end), source, target)
        if self._place(target) is None:
            return rows
        return self._joined(self._reduced(rows, target), self._taken(target), target)

    def _everyone(self, link: Link) -> Bindings:
        """With no constant to start from, the beam takes heads that likely miss a fact."""
        answerer = self._answerer(arc_of(link.relation or 0))
        likely = noisy_or_of_all(answerer.grounder, answerer.arc, answerer.confident)
        return Bindings.of(link.ends[X], np.argsort(-likely.dense(), kind="stable"))

    def _extended(self, rows: Bindings, arc: int, source: int, target: int) -> Bindings:
        edges, anchors = self._graph.adjacency(arc), rows.entities[source]
        starts = edges.starts[edges.sources.places(anchors)]
        stops = starts + edges.degree[anchors]
        origins, places = ranges(starts, stops, _MAX_ROWS)
        by_facts = rows.at(origins).with_node(target, edges.ends[places])
        chosen, index = self._in_beam(anchors)
        kept = np.flatnonzero(index >= 0)[: max(self._beam, _MAX_ROWS // edges.num_entities)]
        self.is_whole &= len(kept) == rows.size and len(places) == (stops - starts).sum()
        if not len(kept):
            return by_facts
        groups = rows.at(kept).groups(self._live())
        kept, groups = kept[order := np.argsort(groups, kind="stable")], groups[order]
        chances = self._predicted(arc, chosen)[index[kept]] * rows.probabilities[kept, None]
        _, firsts, members = np.unique(groups, return_index=True, return_inverse=True)
        is_best = chances == np.maximum.reduceat(chances, firsts)[members]
        origins, entities = np.nonzero(is_best & (chances > 0))
        found = rows.at(kept[origins]).with_node(target, entities)
        by_rules = Bindings(found.entities, chances[origins, entities], np.zeros(found.size, bool))
        return Bindings.stacked([by_facts, by_rules])

    def _filtered(self, rows: Bindings, link: Link) -> Bindings:
        """For a link whose ends are both in `rows`."""
        rows = rows.sorted()
        chances = (known := are_known(self._graph, link, rows)).astype(float)
        head, tail = (end in self._query.constants for end in link.ends)
        end = self.given[link] = Y if tail and not head else X
        if link.relation is not None and not known.all():
            ends = [rows.entities[node][~known] for node in link.ends]
            chosen, index = self._in_beam(ends[end])
            predicted = self._predicted(arc_of(link.relation, end), chosen)
            chances[~known] = predicted[index, ends[1 - end]] * (index >= 0)
            if index.min() < 0:
                self.is_whole, self._is_rough = False, self._is_rough or link.negated
        return rows.times(1 - chances, True) if link.negated else rows.times(chances, known)

    def _predicted(self, arc: int, anchors: np.ndarray) -> np.ndarray:
        """[Q, E] probabilities, with 0 for a known fact."""
        own, end = self._answerer(arc), given_variable(arc)
        runs = features_of_all(own.scorer, own.confident, anchors.astype(np.int32))
        if own.law is None or self.guesses:
            chances = np.concatenate([own.guesses(features) for features in runs])
        else:
            other = self._answerer(inverse(arc))
            back = features_of_all(other.scorer, other.confident, self._graph.everything.ids)
            chances = combined(
                np.concatenate([own.law.half(end, features) for features in runs], axis=1),
                np.concatenate([own.law.half(1 - end, s[:, anchors]) for s in back], axis=1).mT,
            )
        chances[self._graph.adjacency(arc).leaving(anchors)] = 0
        if own.scorer.rejected is not None:
            chances[own.scorer.rejected.leaving(anchors)] = 0
        return chances

    def _in_beam(self, anchors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first distinct ones; and [N] the place of each among those, or -1."""
        chosen = anchors[np.sort(np.unique(anchors, return_index=True)[1])[: self._beam]]
        places = np.full(self._graph.num_entities, -1)
        places[chosen] = np.arange(len(chosen))
        return chosen, places[anchors]

    def _joined(self, left: Bindings, right: Bindings, node: int | None) -> Bindings:
        rows, is_cut = left.joined(right, node, _MAX_ROWS)
        self.is_whole &= not is_cut
        return rows

    def _reduced(self, rows: Bindings, *needed: int) -> Bindings:
        return rows.best({*self._live(), *needed}, apart=any(e.negated for e in self._query.links))

    def _live(self) -> set[int]:
        return {*self._query.asked.values(), *(end for link in self._left for end in link.ends)}

    def _place(self, node: int) -> int | None:
        return next((at for at, table in enumerate(self._tables) if node in table.entities), None)

    def _taken(self, node: int) -> Bindings:
        return self._tables.pop(self._place(node) or 0)


def _firsts(rows: Bindings, number: int) -> Bindings:
    """Of the known rows, and of the others."""
    return Bindings.stacked([rows.at(rows.known == kind).at(slice(number)) for kind in (1, 0)])


def are_known(graph: Graph, link: Link, rows: Bindings) -> np.ndarray:
    heads, tails = (rows.entities[end] for end in link.ends)
    if link.test:
        return ~link.test.holds(graph.values, graph.num_entities, heads, tails)
    if link.relation is None or not rows.size:
        return heads == tails
    return graph.adjacency(arc_of(link.relation)).has(heads, tails)
