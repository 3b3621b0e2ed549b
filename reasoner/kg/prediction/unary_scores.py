"""What unary rules add to scores: as matrices, so that they can be many."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from reasoner.kg.data.arcs import given_variable
from reasoner.kg.grounding.hiding import Hidden
from reasoner.kg.grounding.types import Types
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.unary import ANY, columns_of
from reasoner.kg.rules.weighting import Weight


class AnchorScores(NamedTuple):
    """What depends on each of Q anchors."""

    shared: np.ndarray  # [Q] for all candidates
    pairs: sparse.csr_array  # [distinct anchors, E] from rules with a constant
    places: np.ndarray  # [Q] each anchor's row of those

    def add(self, rows: slice, scores: np.ndarray) -> None:
        starts = self.pairs.indptr
        for row, place in zip(scores, self.places[rows].tolist(), strict=True):
            span = slice(starts[place], starts[place + 1])
            np.add.at(row, self.pairs.indices[span], self.pairs.data[span])
        if self.shared.any():
            scores += self.shared[rows, None]


class UnaryScores:
    """For one arc. An entity's *evidence* says, for C types, if it has each, and how often."""

    def __init__(self, types: Types, arc: int, rules: dict[Rule, Weight]) -> None:
        variables, arcs, values, constants = columns_of(rules)
        columns, column_of = np.unique(types.columns(arcs, values), return_inverse=True)
        self._types, self._columns = types, columns
        self._evidence = evidence = _evidence(types.matrix[:, columns].tocsr())  # [E, 2 C]
        weights = np.array(list(rules.values()), np.float32)

        def by_constant(chosen: np.ndarray) -> sparse.csr_array:
            """[E, 2 C]; the rules without a constant are in row 0."""
            places = column_of[chosen, None] + [0, len(columns)]
            cells = constants[chosen].clip(0).repeat(2), places.ravel()
            return sparse.csr_array((weights[chosen].ravel(), cells), evidence.shape)

        about_anchor, free = variables == given_variable(arc), constants == ANY
        self._anchor_types, self._candidate_types = (
            by_constant(side & free).sum(axis=0) for side in (about_anchor, ~about_anchor)
        )
        self.of_candidate = evidence @ self._candidate_types  # [E]
        # An anchor's types speak for constants, and an anchor that is a constant for types.
        self._as_constant = by_constant(~about_anchor & ~free)
        by_candidate = [by_constant(about_anchor & ~free), evidence]
        self._by_candidate = sparse.hstack(by_candidate, format="csr").T.tocsr()

    def of_anchors(self, anchors: np.ndarray, hidden: Hidden | None) -> AnchorScores:
        """Candidates count with all their facts, also those at the ends of a hidden one."""
        if hidden:
            distinct, places = anchors, np.arange(len(anchors))
            evidence = self._without(anchors, hidden)
        else:
            distinct, places = np.unique(anchors, return_inverse=True)
            evidence = self._evidence[distinct]
        by_anchor = sparse.hstack([evidence, self._as_constant[distinct]], format="csr")
        shared = (evidence @ self._anchor_types)[places]
        return AnchorScores(shared, by_anchor @ self._by_candidate, places)

    def change(self, anchors: np.ndarray, candidates: np.ndarray, hidden: Hidden) -> np.ndarray:
        """[Q] in one candidate's score, by what hiding takes from its own evidence."""
        lost = self._without(candidates, hidden) - self._evidence[candidates]
        return lost @ self._candidate_types + lost.multiply(self._as_constant[anchors]).sum(axis=1)

    def _without(self, entities: np.ndarray, hidden: Hidden) -> sparse.csr_array:
        return _evidence(self._types.groundings(entities, self._columns, hidden))


def _evidence(groundings: sparse.csr_array) -> sparse.csr_array:
    logs = groundings.copy()
    logs.data = np.log(logs.data)
    evidence = sparse.hstack([groundings.sign(), logs], format="csr")
    evidence.eliminate_zeros()
    return evidence
