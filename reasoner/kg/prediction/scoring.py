"""A candidate's score: the sum of what each rule and each prior contributes."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from scipy import sparse

from reasoner.kg.data.labels import given_variable
from reasoner.kg.grounding.blocks import Block, Sparse
from reasoner.kg.grounding.grounder import Budget, Frontier, Grounder
from reasoner.kg.grounding.hiding import Hidden
from reasoner.kg.grounding.plan import plans
from reasoner.kg.grounding.traits import Traits
from reasoner.kg.prediction.priors import add_priors
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.trait_rule import ANY, TraitRule
from reasoner.kg.rules.weighting import Weight, Weighting

LAST = float(np.finfo(np.float32).min)  # the score of a candidate that is ruled out

_CELL_BYTES = 8  # A score is summed in two layouts.

Firing = tuple[Rule, slice, Block]  # a rule's groundings from some rows


class Scorer:
    """Scores every candidate of one label under W weightings. A rule is grounded once for all."""

    def __init__(self, grounder: Grounder, label: int, weightings: Sequence[Weighting]) -> None:
        self._grounder, self.graph = grounder, grounder.graph
        self.label, self.weightings = label, weightings
        self._paths = plans({rule for each in weightings for rule in each.rules}, label)
        self._traits = [
            _TraitScores(grounder.traits, label, each.trait_rules) if each.trait_rules else None
            for each in weightings
        ]
        self.skipped: dict[Rule, set[int]] = {}  # the anchors for which a rule was over the budget
        self._has_loops = self.graph.adjacency(label).matrix.diagonal().any()

    def runs(
        self, anchors: np.ndarray, hidden: Hidden | None = None
    ) -> Iterator[tuple[slice, np.ndarray]]:
        """Yields runs of anchors with their scores, [W, run, E].

        `hidden` applies to the rules that join the anchor to the candidate.
        """
        row_bytes = _CELL_BYTES * self.graph.num_entities * len(self.weightings)
        size = max(1, int(self._grounder.memory // row_bytes))
        for start in range(0, len(anchors), size):
            run = slice(start, min(start + size, len(anchors)))
            yield run, self.add_up(anchors[run], self.ground(anchors[run], hidden and hidden[run]))

    def ground(self, anchors: np.ndarray, hidden: Hidden | None = None) -> Iterator[Firing]:
        frontier = Frontier(self._grounder, anchors, Budget(memory=self._grounder.memory), hidden)
        for path, rule in self._paths:
            for rows, block, _ in frontier.sweep(path):
                if block is None:
                    self.skipped.setdefault(rule, set()).add(int(anchors[rows.start]))
                elif block.size:
                    yield rule, rows, block

    def add_up(self, anchors: np.ndarray, firings: Iterable[Firing]) -> np.ndarray:
        """[W, Q, E]."""
        tally = _Tally(len(self.weightings), len(anchors), self.graph.num_entities)
        for rule, rows, block in firings:
            tally.add(rows, block, [weighting.rules.get(rule) for weighting in self.weightings])
        scores = tally.total()
        for weighting, traits, part in zip(self.weightings, self._traits, scores, strict=True):
            if traits:
                traits.add_to(part, anchors)
            if weighting.priors:
                add_priors(part, self.graph, self.label, anchors, weighting.priors)
        if not self._has_loops:
            # Plain Datalog makes everyone their own sibling; no training fact does.
            scores[:, np.arange(len(anchors)), anchors] = LAST
        return scores


class _Tally:
    """Sums sparse and dense blocks apart, each in its own layout."""

    def __init__(self, weightings: int, num_rows: int, num_entities: int) -> None:
        self._by_row = np.zeros((weightings, num_rows, num_entities), np.float32)
        self._by_entity = np.zeros((weightings, num_entities, num_rows), np.float32)
        self._dense = np.zeros(num_entities, bool)

    def add(self, rows: slice, block: Block, weights: Sequence[Weight | None]) -> None:
        weighted = [(index, weight) for index, weight in enumerate(weights) if weight]
        if isinstance(block, Sparse):
            cells = block.rows * block.num_entities + block.entities
            for index, weight in weighted:
                np.add.at(
                    self._by_row[index, rows].ravel(), cells, weight.contributions(block.counts)
                )
        else:
            self._dense[block.space.ids] = True
            for index, weight in weighted:
                self._by_entity[index, block.space.ids, rows] += weight.contributions(block.counts)

    def total(self) -> np.ndarray:
        dense = np.flatnonzero(self._dense)
        for start in range(0, len(dense), 256):  # A piece at a time stays in the CPU's cache.
            piece = dense[start : start + 256]
            self._by_row[:, :, piece] += self._by_entity[:, piece].swapaxes(1, 2)
        return self._by_row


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
        self._of_anchor, self._of_candidate = (
            evidence @ by_constant(side & free).sum(axis=0)
            for side in (about_anchor, ~about_anchor)
        )
        # An anchor's traits speak for constants, and an anchor that is a constant for traits.
        by_anchor = [evidence, by_constant(~about_anchor & ~free)]
        by_candidate = [by_constant(about_anchor & ~free), evidence]
        self._by_anchor = sparse.hstack(by_anchor, format="csr")
        self._by_candidate = sparse.hstack(by_candidate, format="csr").T.tocsr()

    def add_to(self, scores: np.ndarray, anchors: np.ndarray) -> None:
        distinct, places = np.unique(anchors, return_inverse=True)
        found = self._by_anchor[distinct] @ self._by_candidate
        for row, place in zip(scores, places.tolist(), strict=True):
            span = slice(found.indptr[place], found.indptr[place + 1])
            row += self._of_candidate + self._of_anchor[distinct[place]]
            np.add.at(row, found.indices[span], found.data[span])
