"""A candidate's score: the sum of what each rule and each prior contributes."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from reasoner.kg.data.graph import Graph
from reasoner.kg.grounding.blocks import Block, Sparse
from reasoner.kg.grounding.grounder import Budget, Frontier, Grounder, OverBudget
from reasoner.kg.grounding.hiding import NOTHING, Hidden
from reasoner.kg.grounding.plan import plans
from reasoner.kg.prediction.network.correction import Correction, Corrector
from reasoner.kg.prediction.priors import base_priors, candidate_priors, pair_priors
from reasoner.kg.prediction.rows import Base, Row
from reasoner.kg.prediction.sums import Sums
from reasoner.kg.prediction.unary_scores import UnaryScores
from reasoner.kg.rules.rule import Rule, unary_apart
from reasoner.kg.rules.weighting import LINK_PRIORS, LOG, Weighting

_CELL_BYTES = 8  # of a number in a sum, or in a block that is kept
_FIRST_CELLS = 2**17  # that a query is taken to need at most, until some have been scored
_LINK_CELLS = 6  # that each fact of an anchor takes, while its links are listed
_ROWS = 2048  # that are grounded at once, at most

Firing = tuple[Rule | str, slice, Block]  # from some rows: a rule's groundings, or a prior's values


class Batch(NamedTuple):
    """Some queries with their scores."""

    span: slice  # of all that were asked
    anchors: np.ndarray
    hidden: Hidden | None
    sums: list[Sums]  # by weighting
    firings: list[Firing]  # of the terms that are to be kept
    correction: Correction | None  # of the last few queries, if there is a network

    def without_known(self, graph: Graph, arc: int) -> Iterator[Row]:
        """The rows of the first weighting, with each query's known answers ruled out."""
        lost = self.hidden.targets if self.hidden else np.full(len(self.anchors), NOTHING)
        known = graph.adjacency(arc).each(self.anchors)
        for row, answers, own in zip(self.sums[0], known, lost.tolist(), strict=True):
            row.rule_out(answers if own == NOTHING else answers[answers != own])
            yield row


class Scorer:
    """Scores the candidates of one arc under W weightings. A rule is grounded once for all.

    A weighting that has a network must be the only one.
    """

    def __init__(
        self,
        grounder: Grounder,
        arc: int,
        weightings: Sequence[Weighting],
        rejected: Graph | None = None,
    ) -> None:
        self.rejected = rejected.adjacency(arc) if rejected else None
        self._grounder, self.graph = grounder, grounder.graph
        self.arc, self.weightings = arc, weightings
        self._corrector = Corrector.of(grounder, arc, weightings[0])
        self._summed = [*weightings, *(self._corrector.parts if self._corrector else ())]
        apart = [unary_apart(each.rules) for each in self._summed]
        self.grounded = list(dict.fromkeys(rule for _, others in apart for rule in others))
        self._paths = plans(self.grounded, arc)
        self.priors = {name.removesuffix(LOG) for each in weightings for name in each.priors}
        self.terms = {*self.grounded, *self.priors}  # all that fire
        self._unary: list[UnaryScores | None] = []
        self._bases: list[Base] = []
        for each, (rules, _) in zip(self._summed, apart, strict=True):
            scores, weights = base_priors(self.graph, arc, each.priors), each.rules
            unary = UnaryScores(grounder, arc, {r: weights[r] for r in rules}) if rules else None
            if unary:
                unary.add_to_base(scores)
            self._unary.append(unary)
            self._bases.append(Base(scores))
        self.base = self._bases[0]
        self._loops = self.graph.adjacency(arc).loops.space.size
        self.skipped: dict[Rule, set[int]] = {}  # the anchors for which a rule was over the budget
        self.work: dict[Rule, float] = defaultdict(float)

    def batches(
        self, anchors: np.ndarray, hidden: Hidden | None = None, kept: Container[object] = ()
    ) -> Iterator[Batch]:
        """Of any number of queries, as many at once as the memory holds.

        A batch also has the firings of the `kept` terms.
        """
        most = self._grounder.memory / _CELL_BYTES
        terms = len(self._summed) + sum(rule in kept for rule in self.grounded) / 4
        start, size = 0, most / terms / min(self.graph.num_entities, _FIRST_CELLS)
        while start < len(anchors):
            span = slice(start, min(start + int(min(max(size, 1), _ROWS)), len(anchors)))
            try:
                batch = self._batch(span, anchors[span], hidden and hidden[span], kept, most)
            except OverBudget as excess:
                size = (span.stop - start) / max(4, 2 * excess.factor)
                continue
            start, size = span.stop, most * len(batch.anchors) / (1 + 2 * _size(*batch[3:5]))
            yield batch
            del batch

    def _batch(
        self,
        span: slice,
        anchors: np.ndarray,
        hidden: Hidden | None,
        kept: Container[object],
        most: float,
    ) -> Batch:
        """Raises OverBudget if several queries need far more than the `most` numbers."""
        hidden = hidden if hidden and (hidden.sources != NOTHING).any() else None
        every = [Sums(base, len(anchors), most) for base in self._bases]
        limit = 2 * most if len(anchors) > 1 else np.inf
        lists_links = not self.priors.isdisjoint(LINK_PRIORS)
        if lists_links and (size := _LINK_CELLS * int(self.graph.degrees[anchors].sum())) > limit:
            raise OverBudget(size / most)
        for sums, unary in zip(every, self._unary, strict=True):
            if unary:
                unary.add(sums, anchors, hidden, limit)
        work, firings, held = defaultdict[Rule, float](float), list[Firing](), 0
        for term, rows, block in self._ground(anchors, hidden, work):
            if term in kept:
                firings.append((term, rows, block))
                held += block.size
            for sums, weighting in zip(every, self._summed, strict=True):
                if any(weight := weighting.of_pairs(term)):
                    sums.add(rows, replace(block, counts=weight.contributions(block.counts)))
            if (size := held + _size(every, ())) > limit:
                raise OverBudget(size / most)
        for rule, spent in work.items():
            self.work[rule] += spent
        if hidden:
            self._add_changes(every, anchors, hidden)
        sums_shown = every[: len(self.weightings)]
        for sums in sums_shown:
            self._bar(sums, anchors, hidden)
        correction = self._corrector.correct(every, anchors, hidden) if self._corrector else None
        return Batch(span, anchors, hidden, sums_shown, firings, correction)

    def _ground(
        self, anchors: np.ndarray, hidden: Hidden | None, work: dict[Rule, float]
    ) -> Iterator[Firing]:
        """The terms that join an anchor to a candidate."""
        frontier = Frontier(self._grounder, anchors, Budget(memory=self._grounder.memory), hidden)
        for path, rule in self._paths:
            for rows, block, spent in frontier.sweep(path):
                work[rule] += spent
                if block is None:
                    self.skipped.setdefault(rule, set()).add(int(anchors[rows.start]))
                elif block.size:
                    yield rule, rows, block
        for name, values in pair_priors(self.graph, self.arc, anchors, self.priors, hidden):
            yield name, slice(0, len(anchors)), values

    def _add_changes(self, every: list[Sums], anchors: np.ndarray, hidden: Hidden) -> None:
        """What each end of a hidden fact loses or gains as a candidate."""
        for ends, counted in ((hidden.sources, True), (hidden.targets, hidden.is_no_loop)):
            entities = ends.clip(0)
            now, before = (
                candidate_priors(self.graph, self.arc, entities, each) for each in (hidden, None)
            )
            for sums, weighting, unary in zip(every, self._summed, self._unary, strict=True):
                amounts = sum(weighting.priors.get(n, 0) * (now[n] - before[n]) for n in now)
                amounts += unary.change(anchors, entities, hidden) if unary else 0
                block = Sparse.at(entities.astype(np.int32), self.graph.num_entities)
                own = np.asarray(amounts * counted, np.float32)
                sums.add(slice(0, len(anchors)), replace(block, counts=own))

    def _bar(self, sums: Sums, anchors: np.ndarray, hidden: Hidden | None) -> None:
        # Plain Datalog makes everyone their own sibling; unless another fact does, none is.
        lost_loops = (hidden.targets == anchors) if hidden else np.zeros(len(anchors), bool)
        loopless = np.flatnonzero(lost_loops == self._loops)
        sums.bar(loopless, anchors[loopless])
        if self.rejected:
            sums.bar(*self.rejected.leaving(anchors))


def rank(scorer: Scorer, known: Graph, queries: np.ndarray) -> np.ndarray:
    """Filtered ranks under each of the scorer's W weightings (GRiD, Algorithm 1).

    Args:
        known: The facts that are filtered out beside the scorer's own. It includes the queries.
        queries: [N, 2] the given entity and the true answer.

    Returns:
        [W, N, 2] the best and the worst rank among the candidates tied with the answer.
    """
    ranks = np.zeros((len(scorer.weightings), len(queries), 2), np.int64)
    anchors, anchor_of = np.unique(queries[:, 0], return_inverse=True)
    asked = grouped(anchor_of, len(anchors))
    for batch in scorer.batches(anchors):
        answers = (
            graph.adjacency(scorer.arc).each(batch.anchors) for graph in (scorer.graph, known)
        )
        filtered = list(map(np.append, *answers))
        for own, sums in zip(ranks, batch.sums, strict=True):
            for row, places, true in zip(sums, asked[batch.span], filtered, strict=True):
                scores = row.scores[queries[places, 1]]
                row.rule_out(true)
                row.scores[true] = -np.inf  # They do not even tie with one that is ruled out.
                own[places] = list(map(row.places, scores))
    return ranks


def grouped(groups: np.ndarray, number: int) -> list[np.ndarray]:
    """For each of some groups, the places in `groups` that name it."""
    order = np.argsort(groups, kind="stable")
    bounds = groups[order].searchsorted(np.arange(number + 1)).tolist()
    return [order[low:high] for low, high in pairwise(bounds)]


def _size(every: Sequence[Sums], firings: Sequence[Firing]) -> int:
    return sum(sums.size for sums in every) + sum(block.size for *_, block in firings)
