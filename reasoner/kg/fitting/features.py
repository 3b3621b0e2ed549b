"""What rules and priors say about each query's candidates: the features of the regression."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from reasoner.kg.data.arcs import inverse, orient
from reasoner.kg.fitting.cells import NOWHERE, Cells, Feature, joined
from reasoner.kg.fitting.coefficients import Term
from reasoner.kg.fitting.negatives import Negatives
from reasoner.kg.grounding.grounder import Budget, Frontier, Grounder
from reasoner.kg.grounding.plan import plans
from reasoner.kg.mining.constants import ConstantRules
from reasoner.kg.mining.queries import Queries
from reasoner.kg.prediction.priors import candidate_priors
from reasoner.kg.rules.rule import Rule, unary_apart

_FEW_ROWS = 100  # With fewer, the fixed cost of a call would pass for the cost of its rows.


class Profile(NamedTuple):
    """How a rule fires."""

    rarity: float  # -log of the share of likely answers that it picks, from 1 to 10
    padding: float  # the log of the groundings that it has almost wherever it fires
    fingerprint: tuple[int, int]  # equal for rules that fire on the same cells
    support: int  # the fitted queries whose answer it finds
    predictions: float  # that it makes for their anchors, of which those are the right ones


class Features:
    """Two features for each term. A rule's are whether it fires, and the log of its groundings."""

    def __init__(
        self, grounder: Grounder, queries: Queries, negatives: Negatives, budget: Budget
    ) -> None:
        self._grounder, self._queries, self._budget = grounder, queries, budget
        graph = grounder.graph
        self._cells = cells = Cells(
            negatives.entities, negatives.offsets > -np.inf, graph.num_entities
        )
        self._shape, self._fitted_cells = cells.shape, queries.fitted * cells.shape[1]
        self.by_term: dict[Term, tuple[Feature, Feature]] = {}
        self.work: dict[Term, float] = {}  # to ground a rule for one query
        self.profiles: dict[Term, Profile] = {}  # of rules
        self.over_budget: set[Term] = set()  # for some query
        self._partial: set[Term] = set()  # grounded on only the first rows
        likely = graph.adjacency(inverse(queries.arc)).degree[negatives.entities] + 0.1
        likely *= np.exp(negatives.offsets)
        self._likely = (likely / (likely.sum(axis=1, keepdims=True))).ravel()

        self._hidden = queries.hidden[cells.rows]
        priors = candidate_priors(graph, queries.arc, cells.candidates, self._hidden)
        for name, values in priors.items():
            self.by_term[name] = (cells.feature(values), NOWHERE)
        for term, found in negatives.found.items():
            self._add(term, *found, negatives.predictions.get(term, 0))
        for rule, work in negatives.work.items():
            self.work[rule] = work / max(len(queries), _FEW_ROWS)

    def add_rules(self, rules: Iterable[Rule], max_work: float = np.inf) -> None:
        """A rule that is not unary is grounded on the first rows, until it has cost `max_work`."""
        unary, others = unary_apart(rules)
        if others:
            self._ground(others, max_work)
        if unary:
            self._look_up(unary)

    def complete(self, terms: Iterable[Term]) -> None:
        """Grounds on all rows the rules that were grounded on the first only."""
        self.add_rules([term for term in terms if isinstance(term, Rule) and term in self._partial])

    def forget(self, terms: Iterable[Term]) -> None:
        for term in terms:
            del self.by_term[term]

    def add_families(self, constants: ConstantRules, ridge: bool) -> None:
        found = constants.features(self._queries, self._cells.rows, self._cells.candidates)
        for family, (first, second) in found.items():
            if ridge or not family.ridge:
                self.by_term[family] = (self._cells.feature(first), self._cells.feature(second))

    def matrix(self, terms: Sequence[Term]) -> sparse.csr_array:
        """[2 * terms, Q * M]."""
        features = [NOWHERE, *(feature for term in terms for feature in self.by_term[term])]
        cells, values = map(np.concatenate, zip(*features, strict=True))
        starts = np.cumsum([len(feature[0]) for feature in features], dtype=np.int32)
        return sparse.csr_array((values, cells, starts), (2 * len(terms), np.prod(self._shape)))

    def _ground(self, rules: Iterable[Rule], max_work: float) -> None:
        queries = self._queries
        budget = Budget(min(self._budget.work, max_work), self._budget.memory)
        frontier = Frontier(self._grounder, queries.anchors, budget, queries.hidden)
        for path, rule in plans(rules, queries.arc):
            found, spent, predictions = [], 0.0, 0.0
            for rows, block, work in frontier.sweep(path):
                if block is None:
                    self.over_budget.add(rule)
                elif block.size:
                    found.append(self._cells.look_up(rows, block))
                    predictions += block.row_sizes() @ queries.shares[rows]
                spent += work
                if spent > max_work / 2:
                    break
            self._add(rule, *joined(found), predictions)
            self.work[rule] = spent / max(rows.stop, _FEW_ROWS * (rows.stop == len(queries)))
            (self._partial.add if rows.stop < len(queries) else self._partial.discard)(rule)

    def _look_up(self, rules: Sequence[Rule]) -> None:
        types, queries = self._grounder.types, self._queries
        ends = orient(queries.arc, queries.anchors[self._cells.rows], self._cells.candidates)
        for rule, pairs, counts in types.firings(rules, ends, self._hidden):
            self._add(rule, self._cells.ids[pairs], counts)

    def _add(
        self, term: Term, cells: np.ndarray, counts: np.ndarray, predictions: float = np.inf
    ) -> None:
        several = np.flatnonzero(counts > 1)
        logs = cells.take(several), np.log(counts.take(several))
        self.by_term[term] = ((cells, np.ones_like(counts)), logs)
        rows = np.count_nonzero(np.bincount(cells // self._shape[1]))
        share = self._likely.take(cells).sum() / max(rows, 1)
        mean, square = (
            float(power.sum()) / max(len(cells), 1) for power in (logs[1], logs[1] ** 2)
        )
        checksum = int(np.square(cells, dtype=np.uint64, casting="unsafe").sum())
        self.profiles[term] = Profile(
            rarity=min(max(-math.log(share + 1e-9), 1), 10),
            padding=max(mean - math.sqrt(max(square - mean**2, 0)), 0),
            fingerprint=(len(cells), checksum),
            support=int((cells[cells % self._shape[1] == 0] < self._fitted_cells).sum()),
            predictions=predictions,
        )
