"""A candidate's score: the sum of what each rule and each prior contributes."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from reasoner.kg.data.graph import Space
from reasoner.kg.data.labels import given_variable
from reasoner.kg.grounding.blocks import Block, Sparse, merged, stacked
from reasoner.kg.grounding.grounder import Budget, Frontier, Grounder
from reasoner.kg.grounding.hiding import Hidden
from reasoner.kg.grounding.plan import plans
from reasoner.kg.grounding.traits import Traits
from reasoner.kg.prediction.priors import candidate_priors, pair_priors
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.trait_rule import ANY, TraitRule
from reasoner.kg.rules.weighting import LOG, Weight, Weighting

LAST = float(np.finfo(np.float32).min)  # the score of a candidate that is ruled out

_CELL_BYTES = 8  # A score is summed in two layouts.
_RUN_CELLS = 2**21  # So few scores stay in the CPU's cache.

Firing = tuple[Rule | str, slice, Block]  # from some rows: a rule's groundings, or a prior's values
Run = tuple[slice, np.ndarray]  # some rows with their scores, [W, rows, E]


class Scorer:
    """Scores every candidate of one label under W weightings. A rule is grounded once for all."""

    def __init__(self, grounder: Grounder, label: int, weightings: Sequence[Weighting]) -> None:
        self._grounder, self.graph = grounder, grounder.graph
        self.label, self.weightings = label, weightings
        self._paths = plans({rule for each in weightings for rule in each.rules}, label)
        self.priors = {name.removesuffix(LOG) for each in weightings for name in each.priors}
        self._traits = [
            _TraitScores(grounder.traits, label, each.trait_rules) if each.trait_rules else None
            for each in weightings
        ]
        values = candidate_priors(self.graph, label, np.arange(self.graph.num_entities))
        table = [[each.priors.get(name, 0) for name in values] for each in weightings]
        weights = np.array(table, np.float32).T
        self._of_candidates = np.sum(list(map(np.outer, weights, values.values())), 0)  # [W, E]
        for general, traits in zip(self._of_candidates, self._traits, strict=True):
            general += traits.of_candidate if traits else 0
        self._has_loops = self.graph.adjacency(label).matrix.diagonal().any()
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
        for name, values in pair_priors(self.graph, self.label, anchors, self.priors, hidden):
            yield name, slice(0, len(anchors)), values

    def add_up(self, anchors: np.ndarray, firings: Iterable[Firing]) -> Iterator[Run]:
        shape = len(anchors), self.graph.num_entities
        tallies = [_Tally(*shape) for _ in self.weightings]
        for term, rows, block in firings:
            for tally, weighting in zip(tallies, self.weightings, strict=True):
                if any(weight := weighting.of_pairs(term)):
                    tally.add(rows, replace(block, counts=weight.contributions(block.counts)))
        of_pairs = [traits.of_pairs(anchors) if traits else iter(()) for traits in self._traits]
        size = max(1, _RUN_CELLS // (shape[1] * len(tallies)))
        for start in range(0, len(anchors), size):
            rows = slice(start, min(start + size, len(anchors)))
            scores = np.empty((len(tallies), rows.stop - start, shape[1]), np.float32)
            for part, tally, traits, pairs in zip(
                scores, tallies, self._traits, of_pairs, strict=True
            ):
                tally.write(rows, part)
                for row, (candidates, values) in zip(part, pairs, strict=False):
                    np.add.at(row, candidates, values)
                if traits and traits.of_anchor.any():
                    part += traits.of_anchor[anchors[rows], None]
            scores += self._of_candidates[:, None]
            if not self._has_loops:
                # Plain Datalog makes everyone their own sibling; no training fact does.
                scores[:, np.arange(rows.stop - start), anchors[rows]] = LAST
            yield rows, scores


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


class _TraitScores:
    """All trait rules of a label as two matrices and a vector, so that there can be many."""

    def __init__(self, traits: Traits, label: int, rules: dict[TraitRule, Weight]) -> None:
        _, variables, labels, values, constants = np.array(list(rules)).T
        columns, column_of = np.unique(traits.columns(labels, values), return_inverse=True)
        fires = traits.matrix[:, columns].tocsr()
        logs = fires.copy()
        fires.data, logs.data = np.ones_like(fires.data), np.log(logs.data)
        evidence = sparse.hstack([fires, logs], format="csr")  # [E, 2 C]
        evidence.eliminate_zeros()
        weights = np.array(list(rules.values()), np.float32)

        def by_constant(chosen: np.ndarray) -> sparse.csr_array:
            """[E, 2 C]; the rules without a constant are in row 0."""
            places = column_of[chosen, None] + [0, len(columns)]
            cells = constants[chosen].clip(0).repeat(2), places.ravel()
            return sparse.csr_array((weights[chosen].ravel(), cells), evidence.shape)

        about_anchor, free = variables == given_variable(label), constants == ANY
        self.of_anchor, self.of_candidate = (
            evidence @ by_constant(side & free).sum(axis=0)
            for side in (about_anchor, ~about_anchor)
        )
        # An anchor's traits speak for constants, and an anchor that is a constant for traits.
        by_anchor = [evidence, by_constant(~about_anchor & ~free)]
        by_candidate = [by_constant(about_anchor & ~free), evidence]
        self._by_anchor = sparse.hstack(by_anchor, format="csr")
        self._by_candidate = sparse.hstack(by_candidate, format="csr").T.tocsr()

    def of_pairs(self, anchors: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each anchor in turn, some candidates and what rules with a constant give them."""
        distinct, places = np.unique(anchors, return_inverse=True)
        found = self._by_anchor[distinct] @ self._by_candidate
        for place in places.tolist():
            span = slice(found.indptr[place], found.indptr[place + 1])
            yield found.indices[span], found.data[span]
