"""Rules with a constant in the head, found by counting.

There are too many, each with too little support, for the softmax regression. So each gets a few
*strengths* in closed form, and the regression only finds what a strength is worth. One comes from a
ridge regression of the constant on all of its rules' bodies, and so allows for their overlap.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy import sparse

from reasoner.kg.data.arcs import X, Y, arc_of, given_variable, inverse
from reasoner.kg.data.space import Space
from reasoner.kg.grounding.hiding import Hidden
from reasoner.kg.mining.queries import Queries
from reasoner.kg.mining.training_data import TrainingData
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.unary import ANY, unary_rule
from reasoner.kg.rules.weighting import Weight
from reasoner.runtime.parts import storable

_MIN_SUPPORT = 2
_MIN_LIFT = 0.1
_MIN_WEIGHT = 0.3  # times the root of its support; below it a rule seldom changes a rank
_UNSEEN = 5  # entities assumed to behave like the average one
_RIDGE = 15.0  # entities with a type, at which its weight is halved
_PER_CONSTANT = 48  # rules
_SHORTLIST = 20  # times the rules that are kept, which are sorted
_MAX_RULES = 5000  # of one relation and variable
_MAX_WORK = 3e7  # multiply-adds to count the rules of one relation and variable


@storable
class Family(NamedTuple):
    """The rules whose body is about `variable`, with one pair of their strengths."""

    variable: int
    ridge: bool


def constant_rules(data: TrainingData, relation: int, per_fact: float) -> list["ConstantRules"]:
    """Those about X, and those about Y."""
    limit = min(round(per_fact * data.graph.sizes[relation] / 2), _MAX_RULES)
    if not limit:
        return []

    def build() -> list[ConstantRules]:
        return [ConstantRules(data, relation, variable, limit) for variable in (X, Y)]

    size = 8 * (_PER_CONSTANT + 20) * limit
    return data.grounder.cache.get((ConstantRules, relation, limit), build, size)


class ConstantRules:
    """The K best rules of a relation whose body is about `variable`, sorted by their constant."""

    def __init__(self, data: TrainingData, relation: int, variable: int, limit: int) -> None:
        self._relation, self._variable = relation, variable
        self._types = types = data.grounder.types
        self._num_entities = data.graph.num_entities
        graph, arc = data.graph, arc_of(relation, variable)
        holders, by_constant = graph.adjacency(arc).sources.ids, graph.adjacency(inverse(arc))
        self._holders = max(len(holders), 1)

        common, by_entity = types.common
        held = by_entity[holders]
        known = np.bincount(held.indices, minlength=len(common))
        usable = np.flatnonzero(known >= _MIN_SUPPORT)
        usable = usable[common[usable] != types.columns(arc, ANY)]
        held, known, columns = held[:, usable].astype(np.float32), known[usable], common[usable]
        answers = by_constant.degree.values
        places = np.flatnonzero(answers >= _MIN_SUPPORT)
        places = places[np.argsort(-answers[places], kind="stable")]
        constants, facts = by_constant.sources.ids[places], by_constant.table[places]
        affordable = (facts @ np.diff(held.indptr)).cumsum().searchsorted(_MAX_WORK) + 1
        table = (facts[:affordable] @ held).tocoo()
        kept = np.flatnonzero(table.data >= _MIN_SUPPORT)
        support, row, column = table.data[kept], table.row[kept], table.col[kept]
        constant, heads = constants[row], types.columns(arc, constants[:affordable])

        merits = self._merits(support, answers[places][row], known[column])
        merits[heads[row] == columns[column]] = 0  # The body is the head.
        best, self._bars = _best(merits, constant, limit)
        if data.vetoes.concern(relation):
            rules = self._rules(columns[column[best]], constant[best])
            allowed = np.flatnonzero([not data.vetoes.ban(rule) for rule in rules])
            best, self._bars = best[allowed], self._bars[allowed]
        self._support, self._constants = support[best], constant[best]  # [K] each
        self._facts, self._known = by_constant.degree[self._constants], known[column[best]]
        used, self._column_of = np.unique(column[best], return_inverse=True)
        self._columns = columns[used]  # [C] the types that the rules use
        self._places = np.arange(len(best)) - self._constants.searchsorted(self._constants)
        self._inverses = self._invert(held[:, used])
        surplus = self._support - self._known * self._facts / self._holders
        self._ridge, self._by_base = self._solve(surplus), self._solve(self._known / self._holders)

    def features(
        self, queries: Queries, rows: np.ndarray, candidates: np.ndarray
    ) -> dict[Family, np.ndarray]:
        """[2, N] for each family, the summed strengths of its rules on N pairs.

        Each query's own fact is taken out of every count, and so out of the choice of rules.
        """
        if not len(self._columns):
            return {}
        arc = arc_of(self._relation, self._variable)
        ends = (queries.anchors[rows], candidates)
        entities, constants = ends if queries.arc == arc else ends[::-1]
        own_entities, own_constants = queries.hidden.ends(arc)

        index = self._index()
        pair, rule = self._firings(entities, constants, index, queries.hidden[rows])
        asked = np.flatnonzero(own_entities >= 0)
        query, own = self._firings(own_entities[asked], own_constants[asked], index, None)
        shape = len(queries), len(self._support)
        supported = sparse.csr_array((np.ones(len(own), np.float32), (asked[query], own)), shape)
        lost = supported @ self._inverses  # [Q, P] of each weight of the own constant
        supports = np.zeros(lost.shape, bool)
        supports[asked[query], self._places[own]] = True

        # A rule is of another constant than the hidden fact, of the same, or rests on that fact.
        same = (own_constants[rows] == constants).take(pair)
        place = rows.take(pair) * lost.shape[1] + self._places.take(rule)
        version = rule + len(self._support) * (same * (1 + supports.take(place)))
        support, facts = self._support - np.c_[[0, 0, 1]], self._facts - np.c_[[0, 1, 1]]
        chosen = (support >= _MIN_SUPPORT) & (
            self._merits(support, facts, self._known) > self._bars
        )
        chosen[:2] = True
        factors = (self._factors(support, facts, queries.arc) * chosen).reshape(4, -1)
        ridge = (self._ridge + np.c_[[0, 1, 1]] * self._by_base).take(version)
        ridge -= same * lost.take(place)
        strengths = factors.take(version, axis=1)
        strengths[2:] *= ridge
        totals = np.stack([np.bincount(pair, each, len(rows)) for each in strengths])
        return {Family(self._variable, False): totals[:2], Family(self._variable, True): totals[2:]}

    def weighted(
        self, arc: int, coefficients: dict[Family, tuple[float, float]]
    ) -> dict[Rule, Weight]:
        """The rules that have a weight for the queries of `arc`."""
        strengths = self._factors(self._support, self._facts, arc)
        strengths[2:] *= self._ridge
        pairs = [coefficients.get(Family(self._variable, ridge), (0, 0)) for ridge in (False, True)]
        weights = np.ravel(pairs) @ strengths
        kept = np.flatnonzero(abs(weights) * np.sqrt(self._support) >= _MIN_WEIGHT)
        rules = self._rules(self._columns[self._column_of[kept]], self._constants[kept])
        return dict(zip(rules, map(Weight, weights[kept].tolist()), strict=True))

    def coefficients(self, arc: int, weights: Mapping[Rule, Weight]) -> dict[Family, np.ndarray]:
        """[2] for each family: those from which `weighted` gives these weights."""
        strengths = self._factors(self._support, self._facts, arc)
        strengths[2:] *= self._ridge
        rules = self._rules(self._columns[self._column_of], self._constants)
        wanted = np.array([weights.get(rule, Weight(0)).fires for rule in rules])
        trust = np.where(
            wanted != 0, 1, 0.01
        )  # Of a dropped rule, only that it is slight is known.
        found = np.linalg.lstsq((strengths * trust).T, wanted * trust)[0]
        return {Family(self._variable, False): found[:2], Family(self._variable, True): found[2:]}

    def _rules(self, columns: np.ndarray, constants: np.ndarray) -> list[Rule]:
        rows = np.c_[*self._types.described(columns), constants]
        return [unary_rule(self._relation, self._variable, *row) for row in rows.tolist()]

    def _index(self) -> tuple[Space, np.ndarray]:
        """The constants, and [constants, C] the number of each rule, or -1."""
        constants = Space.of(self._constants, self._num_entities)
        numbers = np.full((constants.size, len(self._columns)), -1, np.int16)
        numbers[constants.places(self._constants), self._column_of] = range(len(self._support))
        return constants, numbers

    def _firings(
        self,
        entities: np.ndarray,
        constants: np.ndarray,
        index: tuple[Space, np.ndarray],
        hidden: Hidden | None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each pair of an entity and a constant on which a rule fires, and that rule."""
        space, numbers = index
        pairs = np.flatnonzero((places := space.places(constants)) < space.size)
        held = self._types.groundings(entities[pairs], self._columns, hidden and hidden[pairs])
        firsts = places[pairs] * numbers.shape[1]
        rules = numbers.take(firsts.repeat(np.diff(held.indptr)) + held.indices)
        fired = np.flatnonzero(rules >= 0)
        return pairs.repeat(np.diff(fired.searchsorted(held.indptr))), rules.take(fired).astype(int)

    def _invert(self, held: sparse.csr_array) -> np.ndarray:
        """[K, P] each rule's row in the inverse of its constant's penalised Gram matrix."""
        overlaps = (held.T @ held).toarray()
        sizes = np.bincount(self._constants)[self._constants]
        inverses = np.zeros((len(sizes), sizes.max(initial=0)), np.float32)
        for size in np.unique(sizes).tolist():
            rules = np.flatnonzero(sizes == size)
            columns = self._column_of[rules].reshape(-1, size)
            grams = overlaps[columns[:, :, None], columns[:, None]] + _RIDGE * np.eye(size)
            inverses[rules, :size] = np.linalg.inv(grams).reshape(-1, size)
        return inverses

    def _solve(self, values: np.ndarray) -> np.ndarray:
        """[K] the ridge weights, from each rule's product with the target."""
        firsts = np.arange(len(values)) - self._places
        others = firsts[:, None] + np.arange(self._inverses.shape[1])
        return (self._inverses * values.take(others, mode="clip")).sum(axis=1)

    def _lift(self, support: np.ndarray, facts: np.ndarray, known: np.ndarray) -> np.ndarray:
        """The log of how much likelier the type makes the constant, among known entities."""
        return np.log((support * self._holders / facts + _UNSEEN) / (known + _UNSEEN))

    def _merits(self, support: np.ndarray, facts: np.ndarray, known: np.ndarray) -> np.ndarray:
        return support * (self._lift(support, facts, known) - _MIN_LIFT)

    def _factors(self, support: np.ndarray, facts: np.ndarray, arc: int) -> np.ndarray:
        """[4, ..., K] lift times confidence, lift, and two multiples of the ridge weight.

        The numbers bring a family's coefficients to the size of a rule's weights.
        """
        everyone = self._types.sizes(self._columns)[self._column_of]
        sizes = self._known if given_variable(arc) == self._variable else everyone
        lift, rarity = self._lift(support, facts, self._known), np.sqrt(self._holders / (facts + 1))
        factors = support / (sizes + _UNSEEN) * lift / 2, lift / 5, 4, rarity * 2 / 3
        return np.stack(np.broadcast_arrays(*factors)).astype(np.float32)


def _best(merits: np.ndarray, constants: np.ndarray, limit: int) -> tuple[np.ndarray, np.ndarray]:
    """At most `limit` rules, sorted by constant; and for each, the merit that it had to beat."""

    def bar(values: np.ndarray, number: int) -> float:
        return max(np.partition(values, -number - 1)[-number - 1], 0) if len(values) > number else 0

    order = np.flatnonzero(merits > bar(merits, _SHORTLIST * limit))
    order = order[np.lexsort((-merits[order], constants[order]))]
    merits, constants = merits[order], constants[order]
    beyond = constants.searchsorted(constants) + _PER_CONSTANT
    bars = merits.take(beyond, mode="clip") * (beyond < constants.searchsorted(constants, "right"))
    bars = np.maximum(bars, bar(merits[merits > bars], limit))
    return order[merits > bars], bars[merits > bars]
