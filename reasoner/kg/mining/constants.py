"""Rules with a constant in the head, found by counting.

There are too many, each with too little support, to fit a weight for each. So a rule's weight is
a function of its counts, and the rules that have the same relation in their body share two
fitted coefficients.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from reasoner.kg.data.labels import X, Y, given_variable, inverse, label_of
from reasoner.kg.grounding.grounder import Grounder
from reasoner.kg.grounding.hiding import Hidden
from reasoner.kg.mining.queries import Queries
from reasoner.kg.rules.trait_rule import ANY, TraitRule
from reasoner.kg.rules.weighting import Weight
from reasoner.runtime.parts import storable

_MIN_SUPPORT = 2
_MIN_LIFT = 0.1
_MIN_WEIGHT = 0.02  # Below it a rule is not worth reading.
_UNSEEN = 5  # entities assumed to behave like the average one
_MAX_RULES = 5000  # of one relation and variable
_MAX_WORK = 3e7  # multiply-adds to count the rules of one relation and variable


@storable
class Family(NamedTuple):
    """The rules whose body is an edge of `label` from `variable`; with ANY, all labels."""

    variable: int
    label: int


def constant_rules(grounder: Grounder, relation: int, per_fact: float) -> list["ConstantRules"]:
    """Those about X, and those about Y."""
    limit = round(per_fact * grounder.graph.sizes[relation] / 2)
    if not limit:
        return []
    limit = min(limit, _MAX_RULES)

    def build() -> list[ConstantRules]:
        return [ConstantRules(grounder, relation, variable, limit) for variable in (X, Y)]

    size = 32 * grounder.graph.num_entities + 64 * limit
    return grounder.cache.get((ConstantRules, relation, limit), build, size)


class ConstantRules:
    """The best rules of a relation whose body is about `variable`, and C traits that they use."""

    def __init__(self, grounder: Grounder, relation: int, variable: int, limit: int) -> None:
        self._relation, self._variable = relation, variable
        self._traits = traits = grounder.traits
        graph, label = grounder.graph, label_of(relation, variable)
        holders, by_constant = graph.adjacency(label).sources.ids, graph.adjacency(inverse(label))
        self._base = by_constant.degree / max(len(holders), 1)  # [E] each constant's share

        usable = (traits.sizes[:-1] > _MIN_SUPPORT) & (traits.labels != ANY)
        columns = np.flatnonzero(usable & ((traits.labels != label) | (traits.values != ANY)))
        held = traits.groundings(holders, columns).sign()
        self._sizes, self._known = traits.sizes[columns], held.sum(axis=0)
        constants = np.flatnonzero(by_constant.degree >= _MIN_SUPPORT)
        constants = constants[np.argsort(-by_constant.degree[constants], kind="stable")]
        facts = by_constant.matrix[constants][:, holders]
        affordable = (facts @ np.diff(held.indptr)).cumsum().searchsorted(_MAX_WORK) + 1
        table = (facts[:affordable] @ held).tocoo()
        kept = np.flatnonzero(table.data >= _MIN_SUPPORT)
        support, constant, column = table.data[kept], constants[table.row[kept]], table.col[kept]

        merits = self._merits(support, constant, column)
        merits[traits.columns(label, constant) == columns[column]] = 0  # The body is the head.
        self._bar = np.partition(merits, -limit - 1)[-limit - 1] if len(merits) > limit else 0
        self._bar = max(self._bar, 0)
        best = merits > self._bar
        used, column = np.unique(column[best], return_inverse=True)
        self._columns, self._sizes, self._known = (
            each[used] for each in (columns, self._sizes, self._known)
        )
        shape = (graph.num_entities, len(used))
        self._support = sparse.csr_array((support[best], (constant[best], column)), shape)

    def features(
        self, queries: Queries, rows: np.ndarray, candidates: np.ndarray
    ) -> dict[Family, np.ndarray]:
        """[2, N] for each family, the summed `_strengths` of its rules on N pairs.

        Each query's own fact is taken out of every count, and so out of the choice of rules.
        """
        if not len(self._columns):
            return {}
        label, traits = label_of(self._relation, self._variable), self._traits
        ends = (queries.anchors[rows], candidates)
        entities, constants = ends if queries.label == label else ends[::-1]
        hidden: Hidden = queries.hidden[rows]
        held = traits.groundings(entities, self._columns, hidden).sign()
        fired = held.multiply(self._support[constants]).tocoo()
        pair, column, support = fired.row, fired.col, fired.data

        own_entities, own_constants = hidden.ends(label)
        same = np.flatnonzero((own_constants == constants)[pair])
        if len(same):
            table = traits.matrix[:, self._columns].tocsr()
            support[same] -= table[own_entities[pair[same]], column[same]] > 0
        kept = support >= _MIN_SUPPORT
        kept &= self._merits(support, constants[pair], column) > self._bar
        pair, column = pair[kept], column[kept]
        strengths = self._strengths(support[kept], constants[pair], column, queries.label)

        def summed(chosen: np.ndarray | slice) -> np.ndarray:
            return np.stack([np.bincount(pair[chosen], s[chosen], len(rows)) for s in strengths])

        labels = traits.labels[self._columns][column]
        families = {Family(self._variable, ANY): summed(slice(None))}
        for body in np.unique(labels).tolist():
            families[Family(self._variable, body)] = summed(labels == body)
        return families

    def weighted(
        self, label: int, coefficients: dict[Family, tuple[float, float]]
    ) -> dict[TraitRule, Weight]:
        """The rules that have a weight for the queries of `label`."""
        table = self._support.tocoo()
        columns = self._columns[table.col]
        labels, values = self._traits.labels[columns], self._traits.values[columns]
        strengths = self._strengths(table.data, table.row, table.col, label)
        weights = np.zeros(len(columns))
        for family, pair in coefficients.items():
            if family.variable == self._variable:
                members = (labels == family.label) | (family.label == ANY)
                weights += members * (np.array(pair) @ strengths)
        rules = np.c_[labels, values, table.row].tolist()
        return {
            TraitRule(self._relation, self._variable, *rule): Weight(weight)
            for rule, weight in zip(rules, weights.tolist(), strict=True)
            if weight >= _MIN_WEIGHT
        }

    def _lift(self, support: np.ndarray, constant: np.ndarray, column: np.ndarray) -> np.ndarray:
        """The log of how much likelier the trait makes the constant, among known entities."""
        return np.log((support / self._base[constant] + _UNSEEN) / (self._known[column] + _UNSEEN))

    def _merits(self, support: np.ndarray, constant: np.ndarray, column: np.ndarray) -> np.ndarray:
        return support * (self._lift(support, constant, column) - _MIN_LIFT)

    def _strengths(
        self, support: np.ndarray, constant: np.ndarray, column: np.ndarray, label: int
    ) -> np.ndarray:
        """[2, N] each rule's lift, times its confidence and by itself.

        The factors bring a family's coefficients to the size of a rule's weights.
        """
        sizes = self._known if given_variable(label) == self._variable else self._sizes
        lift = self._lift(support, constant, column)
        return np.stack([support / (sizes[column] + _UNSEEN) * lift / 2, lift / 5])
