"""A candidate's score: the sum of what each rule and each prior contributes."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from reasoner.kg.data.graph import Graph, Space
from reasoner.kg.grounding.blocks import Block, Sparse, merged, stacked
from reasoner.kg.grounding.grounder import Budget, Frontier, Grounder
from reasoner.kg.grounding.hiding import Hidden
from reasoner.kg.grounding.plan import plans
from reasoner.kg.prediction.network.correction import Correction, Corrector
from reasoner.kg.prediction.network.evidence import JOINING, in_parts
from reasoner.kg.prediction.priors import candidate_priors, pair_priors
from reasoner.kg.prediction.ranking import LAST, places
from reasoner.kg.prediction.unary_scores import UnaryScores
from reasoner.kg.rules.rule import Rule, unary_apart
from reasoner.kg.rules.weighting import LOG, Weighting

_CELL_BYTES = 8  # A score is summed in two layouts.
_RUN_CELLS = 2**21  # So few scores stay in the CPU's cache.

Firing = tuple[Rule | str, slice, Block]  # from some rows: a rule's groundings, or a prior's values
Run = tuple[slice, np.ndarray]  # some rows with their scores, [W, rows, E]


class Scorer:
    """Scores every candidate of one arc under W weightings. A rule is grounded once for all.

    A weighting that has a network must be the only one.
    """

    def __init__(
        self,
        grounder: Grounder,
        arc: int,
        weightings: Sequence[Weighting],
        rejected: Graph | None = None,
    ) -> None:
        self.rejected = rejected.adjacency(arc).matrix if rejected else None
        self._grounder, self.graph = grounder, grounder.graph
        self.arc, self.weightings, self._corrector = arc, weightings, None
        self.correction: Correction | None = None  # of the anchors that were scored last
        if network := weightings[0].network:
            (whole,) = weightings
            weightings = in_parts(whole)
            self._corrector = Corrector(grounder, arc, weightings[JOINING], network)
        self._summed = weightings
        apart = [unary_apart(each.rules) for each in weightings]
        self.grounded = list(dict.fromkeys(rule for _, others in apart for rule in others))
        self._paths = plans(self.grounded, arc)
        self.priors = {name.removesuffix(LOG) for each in weightings for name in each.priors}
        self._unary = [
            UnaryScores(grounder.types, arc, {r: each.rules[r] for r in unary}) if unary else None
            for each, (unary, _) in zip(weightings, apart, strict=True)
        ]
        values = candidate_priors(self.graph, arc, np.arange(self.graph.num_entities))
        table = [[each.priors.get(name, 0) for name in values] for each in weightings]
        weights = np.array(table, np.float32).T
        self._of_candidates = np.sum(list(map(np.outer, weights, values.values())), 0)  # [W, E]
        for general, unary in zip(self._of_candidates, self._unary, strict=True):
            general += unary.of_candidate if unary else 0
        self._loops = np.count_nonzero(self.graph.adjacency(arc).matrix.diagonal())
        row_bytes = _CELL_BYTES * self.graph.num_entities * len(weightings)
        self.batch = max(1, int(grounder.memory // row_bytes))  # the most anchors to `add_up`
        self.skipped: dict[Rule, set[int]] = {}  # the anchors for which a rule was over the budget
        self.work: dict[Rule, float] = defaultdict(float)

    def runs(self, anchors: np.ndarray) -> Iterator[Run]:
        """The scores of any number of anchors."""
        for start in range(0, len(anchors), self.batch):
            batch = anchors[start : start + self.batch]
            for rows, scores in self.add_up(batch, self.ground(batch)):
                yield slice(start + rows.start, start + rows.stop), scores

    def ground(self, anchors: np.ndarray, hidden: Hidden | None = None) -> Iterator[Firing]:
        """The terms that join an anchor to a candidate."""
        frontier = Frontier(self._grounder, anchors, Budget(memory=self._grounder.memory), hidden)
        for path, rule in self._paths:
            for rows, block, work in frontier.sweep(path):
                self.work[rule] += work
                if block is None:
                    self.skipped.setdefault(rule, set()).add(int(anchors[rows.start]))
                elif block.size:
                    yield rule, rows, block
        for name, values in pair_priors(self.graph, self.arc, anchors, self.priors, hidden):
            yield name, slice(0, len(anchors)), values

    def add_up(
        self, anchors: np.ndarray, firings: Iterable[Firing], hidden: Hidden | None = None
    ) -> Iterator[Run]:
        shape = len(anchors), self.graph.num_entities
        tallies = [_Tally(*shape) for _ in self._summed]
        for term, rows, block in firings:
            for tally, weighting in zip(tallies, self._summed, strict=True):
                if any(weight := weighting.of_pairs(term)):
                    tally.add(rows, replace(block, counts=weight.contributions(block.counts)))
        of_anchors = [each.of_anchors(anchors, hidden) if each else None for each in self._unary]
        changes = self._changes(anchors, hidden) if hidden else []
        lost_loops = (hidden.targets == anchors) if hidden else np.zeros(len(anchors), bool)
        is_loopless = lost_loops == self._loops
        size = max(1, _RUN_CELLS // (shape[1] * len(tallies)))
        for start in range(0, len(anchors), size):
            rows = slice(start, min(start + size, len(anchors)))
            scores = np.empty((len(tallies), rows.stop - start, shape[1]), np.float32)
            for part, tally, own in zip(scores, tallies, of_anchors, strict=True):
                tally.write(rows, part)
                if own:
                    own.add(rows, part)
            scores += self._of_candidates[:, None]
            for entities, amounts in changes:
                scores[:, np.arange(rows.stop - start), entities[rows]] += amounts[:, rows]
            ruled_out = scores[:1] if self._corrector else scores  # Parts are summed.
            # Plain Datalog makes everyone their own sibling; unless another fact does, none is.
            loopless = np.flatnonzero(is_loopless[rows])
            ruled_out[:, loopless, anchors[rows][loopless]] = LAST
            if self.rejected is not None:
                ruled_out[:, *self.rejected[anchors[rows]].nonzero()] = LAST
            if self._corrector:
                own_hidden = hidden and hidden[rows]
                total, self.correction = self._corrector.corrected(
                    anchors[rows], scores, own_hidden
                )
                scores = total[None]
            yield rows, scores

    def _changes(self, anchors: np.ndarray, hidden: Hidden) -> list[tuple[np.ndarray, np.ndarray]]:
        """[Q] each end of the hidden facts, and [W, Q] what it loses or gains as a candidate."""
        changes = []
        for ends, counted in ((hidden.sources, True), (hidden.targets, hidden.is_no_loop)):
            entities = ends.clip(0)
            now, before = (
                candidate_priors(self.graph, self.arc, entities, each) for each in (hidden, None)
            )
            amounts = np.zeros((len(self._summed), len(anchors)), np.float32)
            for own, weighting, unary in zip(amounts, self._summed, self._unary, strict=True):
                own += sum(weighting.priors.get(n, 0) * (now[n] - before[n]) for n in now)
                own += unary.change(anchors, entities, hidden) if unary else 0
            changes.append((entities, amounts * counted))
        return changes


def rank(scorer: Scorer, known: Graph, queries: np.ndarray) -> np.ndarray:
    """Filtered ranks under each of the scorer's W weightings (GRiD, Algorithm 1).

    Args:
        known: The facts that are filtered out. It includes the queries.
        queries: [N, 2] the given entity and the true answer.

    Returns:
        [W, N, 2] the best and the worst rank among the candidates tied with the answer.
    """
    ranks = np.zeros((len(scorer.weightings), len(queries), 2), np.int64)
    anchors, anchor_of = np.unique(queries[:, 0], return_inverse=True)
    for rows, each in scorer.runs(anchors):
        asked = np.flatnonzero((anchor_of >= rows.start) & (anchor_of < rows.stop))
        filtered = known.adjacency(scorer.arc).matrix[anchors[rows]].nonzero()
        for index, scores in enumerate(each):
            ranks[index, asked] = places(
                scores, anchor_of[asked] - rows.start, queries[asked, 1], filtered
            )
    return ranks


class _Tally:
    """Sums sparse and dense blocks apart, each in its own layout."""

    def __init__(self, num_rows: int, num_entities: int) -> None:
        self._shape = num_rows, num_entities
        self._sparse: list[tuple[int, Sparse]] = []
        self._entries = 0
        self._dense: dict[Space, np.ndarray] = {}
        self._total: tuple[sparse.csr_array, np.ndarray, np.ndarray] | None = None

    def add(self, rows: slice, block: Block) -> None:
        cells = math.prod(self._shape)
        if isinstance(block, Sparse):
            self._sparse.append((rows.start, block))
            self._entries += block.size
            if self._entries > max(cells // 4, _RUN_CELLS):
                self._sparse = [(0, merged(stacked(self._sparse, *self._shape)))]
                self._entries = 0
        else:
            if block.space not in self._dense:
                if sum(each.size for each in self._dense.values()) + block.size > cells:
                    self._unite()
                self._dense[block.space] = np.zeros((len(block.counts), self._shape[0]), np.float32)
            self._dense[block.space][:, rows] += block.counts

    def write(self, rows: slice, scores: np.ndarray) -> None:
        """Overwrites `scores`, [rows, E], once all blocks are added."""
        if self._total is None:
            self._total = stacked(self._sparse, *self._shape), *self._unite()
            self._sparse.clear()
        by_row, entities, by_entity = self._total
        by_row[rows].toarray(out=scores)
        if len(entities):
            scores[:, entities] += by_entity[:, rows].T

    def _unite(self) -> tuple[np.ndarray, np.ndarray]:
        members = np.zeros(self._shape[1], bool)
        for space in self._dense:
            members[space.ids] = True
        union = Space(members)
        total = np.zeros((len(union.ids), self._shape[0]), np.float32)
        for space, counts in self._dense.items():
            total[union.positions[space.ids]] += counts
        self._dense = {union: total}
        return union.ids, total
