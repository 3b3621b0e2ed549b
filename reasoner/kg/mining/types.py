"""Type rules, such as `born_in(X, Y) :- capital(Y, _)`, as a source of candidates."""

import numpy as np

from reasoner.kg.data.arcs import asked_variable, relation_of
from reasoner.kg.grounding.types import Types
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.unary import ANY, unary_rule

_MIN_TYPE_SIZE = 10  # A type of fewer entities would only learn their names.


def surprising_types(
    types: Types, arc: int, entities: np.ndarray, probabilities: np.ndarray, number: int
) -> list[Rule]:
    """The types that answers have most unexpectedly often, or seldom.

    `entities`, [Q, M], has each query's candidates, its answer first, with their `probabilities`.
    There are `number` types with a value, and as many without.
    """
    is_answer = np.arange(entities.shape[1]) == 0
    slope, expected = (
        types.totals(np.bincount(entities.ravel(), values.ravel(), types.matrix.shape[0]))
        for values in (is_answer - probabilities, probabilities)
    )
    merit = slope**2 / (expected * (1 - expected / (len(entities) + 1)) + 2)
    usable = np.flatnonzero((types.sizes[:-1] >= _MIN_TYPE_SIZE) & (types.arcs != ANY))
    order = usable[np.argsort(-merit[usable], kind="stable")]
    general = types.values[order] == ANY
    best = np.r_[order[general][:number], order[~general][:number]]
    found = np.c_[types.arcs[best], types.values[best]].tolist()
    return [unary_rule(relation_of(arc), asked_variable(arc), *each) for each in found]
