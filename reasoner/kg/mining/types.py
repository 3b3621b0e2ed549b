"""Type rules, such as `born_in(X, Y) :- capital(Y, _)`, as a source of candidates."""

import numpy as np

from reasoner.kg.data.arcs import asked_variable, relation_of
from reasoner.kg.data.space import Space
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
    columns, by_entity = types.common
    drawn = Space.of(entities, by_entity.shape[0])
    held, places = by_entity[drawn.ids].T, drawn.places(entities).ravel()
    slope, expected = (
        held @ np.bincount(places, values.ravel())
        for values in (is_answer - probabilities, probabilities)
    )
    usable = np.flatnonzero(slope)
    usable = usable[types.sizes(columns[usable]) >= _MIN_TYPE_SIZE]
    slope, expected = slope[usable], expected[usable]
    merit = slope**2 / (expected * (1 - expected / (len(entities) + 1)) + 2)
    found = np.column_stack(types.described(columns[usable[np.argsort(-merit, kind="stable")]]))
    general = found[:, 1] == ANY
    best = np.r_[found[general][:number], found[~general][:number]].tolist()
    return [unary_rule(relation_of(arc), asked_variable(arc), *each) for each in best]
