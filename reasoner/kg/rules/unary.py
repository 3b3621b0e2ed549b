"""Unary rules as rows of a table, so that thousands are counted and applied as one matrix.

`born_in(X, uk) :- studied_at(X, cambridge)` has a value and a constant, and
`born_in(X, Y) :- capital(Y, _)` has neither.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from reasoner.kg.data.arcs import X, Y, arc_of, orient, relation_of
from reasoner.kg.rules.rule import Rule, is_entity

ANY = -1

_VALUE = Y + 1  # the body's own variable


class Row(NamedTuple):
    variable: int  # X or Y, which the body is about
    arc: int  # of the edge that leaves the variable; ANY for an empty body
    value: int  # where that edge leads, or ANY
    constant: int  # the head's other argument, or ANY


def unary_rule(
    relation: int, variable: int, arc: int, value: int = ANY, constant: int = ANY
) -> Rule:
    """The rule of a `Row`."""
    body = []
    if arc != ANY:
        head, tail = orient(arc, variable, _VALUE)
        body.append((head, relation_of(arc), tail))
    if value != ANY:
        body.append(is_entity(_VALUE, value))
    if constant != ANY:
        body.append(is_entity(X + Y - variable, constant))
    return Rule(relation, tuple(body))


def row_of(rule: Rule) -> Row:
    """Of a rule that `is_unary`."""
    constants = rule.constants
    variable, arc = Y if X in constants else X, ANY
    for head, relation, tail in rule.atoms:
        variable, arc = min(head, tail), arc_of(relation, Y if head == _VALUE else X)
    return Row(variable, arc, constants.get(_VALUE, ANY), constants.get(X + Y - variable, ANY))


def columns_of(rules: Iterable[Rule]) -> np.ndarray:
    """[4, N] the fields of the rules' rows."""
    return np.array(list(map(row_of, rules)), int).reshape(-1, len(Row._fields)).T
