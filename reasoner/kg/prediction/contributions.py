"""Takes a score apart, against a typical candidate of the same query.

A term's typical value is its median over a sample of the relation's answers. Those values together
are the *baseline*, which every candidate shares.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reasoner.kg.data.arcs import asked_variable, given_variable, inverse, relation_of
from reasoner.kg.grounding.grounder import Grounder
from reasoner.kg.grounding.hiding import Hidden
from reasoner.kg.grounding.witness import Fact
from reasoner.kg.prediction.priors import candidate_priors
from reasoner.kg.prediction.scoring import Firing
from reasoner.kg.rules.rule import Rule, unary_apart
from reasoner.kg.rules.unary import ANY, columns_of, unary_rule
from reasoner.kg.rules.weighting import ROUTES, Weighting

POPULARITY, PROXIMITY, NETWORK = "popularity", "proximity", "network"

_SAMPLE = 33
_FILLED_SAMPLE = 3  # with other entities, or a relation's only answer would need no reason


class Part(NamedTuple):
    contribution: float
    source: Rule | str  # a rule, a prior, POPULARITY, PROXIMITY or NETWORK
    ways: int = 0  # groundings, or walkers
    route: str | None = None  # the one that does most for proximity
    facts: Sequence[Fact] = ()  # that matter most to the network


class Breakdown(NamedTuple):
    """One candidate's score."""

    parts: list[Part]
    lacking: float  # from the terms that a typical candidate has, and this one has not
    baseline: float
    is_backed: bool  # whether any term raises the score, however typical that is


class Contributions:
    """For the queries of one arc."""

    def __init__(self, grounder: Grounder, weighting: Weighting, arc: int) -> None:
        self._grounder, self._weighting, self._arc = grounder, weighting, arc
        answers = grounder.graph.adjacency(inverse(arc)).degree
        # The order of a draw without replacement, in proportion to `answers`.
        keys = np.log(answers + 1e-30) + np.random.default_rng(arc).gumbel(size=len(answers))
        self._order, self._answers = np.argsort(-keys), np.count_nonzero(answers)
        unary, _ = unary_apart(weighting.rules)
        self._has_unary = bool(unary)
        variables, arcs, values, constants = columns_of(unary)
        own = np.flatnonzero((constants == ANY) & (variables == asked_variable(arc)))
        self._types = [unary[index] for index in own]  # the rules about a candidate alone
        self._type_edges = arcs[own], values[own]
        columns = grounder.types.columns(*self._type_edges)
        self._type_table = grounder.types.matrix[:, columns].tocsr()

    def sample(self, anchor: int) -> np.ndarray:
        """The anchor's known answers are no candidates, so they are not typical ones."""
        known = self._grounder.graph.adjacency(self._arc).neighbours(anchor)
        size = (
            min(left, _SAMPLE) if (left := int(self._answers) - len(known)) > 1 else _FILLED_SAMPLE
        )
        first = self._order[: size + len(known)]
        return first[np.argsort(np.isin(first, known), kind="stable")[:size]]

    def of(
        self,
        anchor: int,
        candidates: np.ndarray,
        firings: Sequence[Firing],
        hidden: Hidden | None = None,
    ) -> list[Breakdown]:
        """`firings` and `hidden` are of the anchor alone."""
        weighting, entities = self._weighting, np.r_[candidates, self.sample(anchor)]
        rows = np.zeros(len(entities), int)
        counts: dict[Rule | str, np.ndarray] = {
            term: block.counts_at(rows, entities) for term, _, block in firings
        }
        values = {
            term: weighting.of_pairs(term).contributions(counts[term]) for term, *_ in firings
        }
        terms: dict[Rule | str, np.ndarray] = {t: v for t, v in values.items() if t not in ROUTES}
        types, (arcs, ends) = self._type_table[entities].T.toarray(), self._type_edges
        for start, arc, end in hidden.edges() if hidden else ():
            types -= np.outer((arcs == arc) & np.isin(ends, (end, ANY)), entities == start)
        for rule, own in zip(self._types, types, strict=True):
            counts[rule], terms[rule] = own, weighting.rules[rule].contributions(own)
        routes = [term for term in values if isinstance(term, str) and term in ROUTES]
        if routes:
            terms[PROXIMITY] = np.sum([values[route] for route in routes], axis=0)
        priors = candidate_priors(self._grounder.graph, self._arc, entities, hidden).items()
        terms[POPULARITY] = np.sum([weighting.priors.get(n, 0) * own for n, own in priors], axis=0)

        table = np.array(list(terms.values()), float)
        typical = np.quantile(table[:, len(candidates) :], 0.5, axis=1, method="nearest")
        shared = self._of_unary(given_variable(self._arc), anchor, ANY, hidden)
        baseline = float(typical.sum()) + sum(part.contribution for part in shared)
        found = []
        for index, candidate in enumerate(candidates.tolist()):
            parts = self._of_unary(given_variable(self._arc), anchor, candidate, hidden)
            parts += self._of_unary(asked_variable(self._arc), candidate, anchor, hidden)
            raw = [*table[:, index], *(part.contribution for part in (*parts, *shared))]
            lacking = 0.0
            for term, change in zip(terms, (table[:, index] - typical).tolist(), strict=True):
                if not change:
                    continue
                if term == POPULARITY:
                    parts.append(Part(change, term))
                elif term == PROXIMITY:
                    taken = [route for route in routes if counts[route][index]]
                    route = max(taken, key=lambda r: values[r][index] * change, default=None)
                    walkers = max(round(float(counts[route][index])), 1) if route else 0
                    parts.append(Part(change, term, walkers, route))
                elif count := float(counts[term][index]):
                    parts.append(Part(change, term, max(round(count), 1)))
                else:
                    lacking += change
            answers = self._grounder.graph.adjacency(inverse(self._arc)).degree[candidate]
            is_answer = answers > 0 and weighting.priors.get("frequency", 0) > 0
            found.append(Breakdown(parts, lacking, baseline, is_answer or max(raw) > 0))
        return found

    def _of_unary(
        self, variable: int, entity: int, constant: int, hidden: Hidden | None
    ) -> list[Part]:
        """Of the rules about `entity` whose head has `constant`."""
        weights, parts = self._weighting.rules, []
        for arc, value, count in (
            self._grounder.types.of_entity(entity, hidden) if self._has_unary else ()
        ):
            rule = unary_rule(relation_of(self._arc), variable, arc, value, constant)
            if weight := weights.get(rule):
                parts.append(
                    Part(float(weight.contributions(np.array([count], float))[0]), rule, count)
                )
        return parts
