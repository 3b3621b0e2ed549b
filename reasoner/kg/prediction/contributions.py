"""Takes a score apart, against a typical candidate of the same query.

A term's typical value is its median over a sample of the relation's answers. Those values together
are the *baseline*, which every candidate shares.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from reasoner.kg.data.arcs import asked_variable, given_variable, inverse
from reasoner.kg.grounding.grounder import Grounder
from reasoner.kg.grounding.hiding import Hidden
from reasoner.kg.grounding.witness import Fact
from reasoner.kg.prediction.priors import candidate_priors
from reasoner.kg.prediction.scoring import Firing
from reasoner.kg.rules.rule import Rule, unary_apart
from reasoner.kg.rules.unary import ANY, columns_of
from reasoner.kg.rules.weighting import ROUTES, Weighting

POPULARITY, PROXIMITY, NETWORK = "popularity", "proximity", "network"

_SAMPLE = 33
_FILLED_SAMPLE = 3  # with other entities, or a relation's only answer would need no reason


class Part(NamedTuple):
    contribution: float
    source: Rule | str  # a rule, a prior, POPULARITY, PROXIMITY or NETWORK
    ways: int = 0  # groundings, or walkers
    route: str | None = None  # the one that does most for proximity
    facts: Callable[[], list[Fact]] = list  # that matter most to the network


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
        answers, rng = grounder.graph.adjacency(inverse(arc)).degree, np.random.default_rng(arc)
        # The order of a draw without replacement, in proportion to `answers`; then any others.
        keys, size = (
            np.log(answers.values) + rng.gumbel(size=answers.space.size),
            answers.space.size,
        )
        others = rng.integers(grounder.graph.num_entities, size=_SAMPLE)
        others = np.array(list(dict.fromkeys(others[~answers.space.has(others)].tolist())), int)
        self._order, self._answers = np.r_[answers.space.ids[np.argsort(-keys)], others], size
        self._unary, _ = unary_apart(weighting.rules)
        self._rows = columns_of(self._unary)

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
        for rule, own in self._groundings(asked_variable(self._arc), entities, ANY, hidden):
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
        return [
            Part(float(self._weighting.rules[rule].contributions(own)[0]), rule, int(own[0]))
            for rule, own in self._groundings(variable, np.array([entity]), constant, hidden)
        ]

    def _groundings(
        self, variable: int, entities: np.ndarray, constant: int, hidden: Hidden | None
    ) -> list[tuple[Rule, np.ndarray]]:
        """The rules about a variable whose head has `constant`, if one of `entities` fires them."""
        own = np.flatnonzero((self._rows[0] == variable) & (self._rows[3] == constant))
        if not len(own):
            return []
        arcs, values = self._rows[1:3, own, None]
        counts = self._grounder.types.counts(entities, arcs, values).astype(float)
        for start, arc, end in hidden.edges() if hidden else ():
            counts -= (arcs == arc) & np.isin(values, (end, ANY)) & (entities == start)
        return [(self._unary[own[at]], counts[at]) for at in np.flatnonzero(counts.any(axis=1))]
