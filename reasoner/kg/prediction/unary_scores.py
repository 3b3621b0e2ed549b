"""What unary rules add to scores: as matrices, so that they can be many."""

import numpy as np
from scipy import sparse

from reasoner.kg.data.adjacency import Adjacency
from reasoner.kg.data.arcs import given_variable
from reasoner.kg.data.kernels import add_at
from reasoner.kg.data.space import Space
from reasoner.kg.grounding.blocks import Sparse
from reasoner.kg.grounding.grounder import Grounder, OverBudget
from reasoner.kg.grounding.hiding import Hidden
from reasoner.kg.prediction.sums import Sums
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.unary import ANY, columns_of
from reasoner.kg.rules.weighting import Weight


class _Side:
    """The rules about anchors, or about candidates. They have C types and K constants.

    An entity's *evidence*, [2 C], says if it has each type, and the log of how often.
    """

    def __init__(self, grounder: Grounder, rules: np.ndarray, weights: np.ndarray) -> None:
        (_, arcs, values, constants), self._types = rules, grounder.types
        columns = self._types.columns(arcs, values)
        self.columns, column_of = np.unique(columns, return_inverse=True)
        self.constants = Space.of(constants[constants != ANY], grounder.graph.num_entities)
        places = column_of[:, None] + [0, len(self.columns)]
        cells = self.constants.places(constants).repeat(2), places.ravel()
        shape = self.constants.size + 1, 2 * len(self.columns)
        table = sparse.csr_array((weights.ravel(), cells), shape)
        self.free = table[[-1]].toarray()[0]  # [2 C] the weights of the rules without a constant
        table.data[table.indptr[-2] :] = 0
        table.eliminate_zeros()
        self.bound = table  # [K + 1, 2 C] those of the others

    def evidence(self, entities: np.ndarray, hidden: Hidden | None) -> sparse.csr_array:
        """[N, 2 C]."""
        groundings = self._types.groundings(entities, self.columns, hidden)
        return sparse.hstack(_evidence(groundings), format="csr")

    def holders(self, places: np.ndarray) -> sparse.csr_array:
        """[N, E] every entity's evidence at some sorted places of the 2 C."""
        size = len(self.columns)
        firsts, seconds = places[places < size], places[places >= size] - size
        parts = (self._types.holders(self.columns[own]) for own in (firsts, seconds))
        return sparse.vstack([_evidence(part)[at] for at, part in enumerate(parts)], format="csr")


class UnaryScores:
    """For one arc. An anchor's types speak for constants, and a constant anchor for types."""

    def __init__(self, grounder: Grounder, arc: int, rules: dict[Rule, Weight]) -> None:
        table, weights = columns_of(rules), np.array(list(rules.values()), np.float32)
        is_about_anchor = table[0] == given_variable(arc)
        self._anchor, self._candidate = (
            _Side(grounder, table[:, own], weights[own])
            for own in (is_about_anchor, ~is_about_anchor)
        )
        self._everything = grounder.graph.everything
        self._to_constants = self._anchor.bound.T.tocsr()
        used = np.unique(self._candidate.bound.indices)
        holders = self._candidate.holders(used)
        sources, size = Space(used, 2 * len(self._candidate.columns)), self._everything.size
        self._to_holders = Adjacency(sources, holders.indptr, holders.indices, size, holders.data)
        self._to_holders.targets = self._everything

    def add_to_base(self, scores: np.ndarray) -> None:
        """What a candidate gets whatever the anchor is. `scores` is [E]."""
        used = np.flatnonzero(free := self._candidate.free)
        holders = self._candidate.holders(used)
        amounts = holders.data * free[used].repeat(np.diff(holders.indptr))
        add_at(scores, holders.indices, amounts)

    def add(self, sums: Sums, anchors: np.ndarray, hidden: Hidden | None, most: float) -> None:
        """Candidates count with all their facts, also those at the ends of a hidden one.

        Raises OverBudget if that takes more than the `most` numbers.
        """
        size, constants = self._everything.size, self._candidate.constants
        used, places = np.unique(constants.places(anchors), return_inverse=True)
        if (weights := Sparse.of(self._candidate.bound[used])).size:
            fan_out = weights.fan_out(self._to_holders)
            if (entries := min(fan_out, len(used) * size)) > most:
                raise OverBudget(entries / most)
            sums.add_shared(weights.times(self._to_holders, fan_out), places)
        if len(self._anchor.columns):
            evidence = self._anchor.evidence(anchors, hidden)
            sums.shifts += evidence @ self._anchor.free
            found = evidence @ self._to_constants
            entities = self._anchor.constants.ids.take(found.indices)
            sums.add(slice(0, len(anchors)), Sparse(found.indptr, entities, found.data, size))

    def change(self, anchors: np.ndarray, candidates: np.ndarray, hidden: Hidden) -> np.ndarray:
        """[Q] in one candidate's score, by what hiding takes from its own evidence."""
        own = self._candidate
        lost = own.evidence(candidates, hidden) - own.evidence(candidates, None)
        return lost @ own.free + lost.multiply(own.bound[own.constants.places(anchors)]).sum(axis=1)


def _evidence(groundings: sparse.csr_array) -> tuple[sparse.csr_array, sparse.csr_array]:
    cells, several = (groundings.indices, groundings.indptr), np.flatnonzero(groundings.data > 1)
    starts = several.searchsorted(groundings.indptr).astype(np.int32)
    logs = np.log(groundings.data[several]), groundings.indices[several], starts
    ones = np.ones(groundings.nnz, np.float32)
    return sparse.csr_array((ones, *cells), groundings.shape), sparse.csr_array(
        logs, groundings.shape
    )
