"""Adds a test of values to a rule, where predictions that were held out show that it helps."""

import math
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import special

from reasoner.kg.data.arcs import X, Y, arc_of
from reasoner.kg.data.graph import Graph
from reasoner.kg.data.values import as_date, shown
from reasoner.kg.mining.training_data import TrainingData
from reasoner.kg.rules.containment import is_surer
from reasoner.kg.rules.rule import Rule, is_entity, make_rule
from reasoner.kg.rules.value_tests import NONE, ValueTest
from reasoner.runtime.workers import Workers

_GROUNDINGS = 30_000  # of one rule, at most
_KEPT = 2 / 3  # of a rule's support, at least
_MARGIN = 10.0  # nats: the best of twenty thousand tests seldom saves as many by chance
_UNLIKE = 0.9  # of its gain, for a comparison of two different attributes
_CONSTANTS, _MIN_FACTS = 5, 30  # the commonest tails that are tried in a head, and their facts
_DEFINING = 0.6  # the confidence that such a rule needs

_Columns = dict[int, np.ndarray]  # [N] the entity of each variable


class _Trial(NamedTuple):
    """The P predictions of a rule that have the values which a test needs."""

    test: ValueTest
    scores: np.ndarray  # [P] The test passes those from some bound up.
    known: np.ndarray  # [P]
    entities: np.ndarray  # [P] whose value was tested

    def at(self, rows: np.ndarray) -> "_Trial":
        return _Trial(self.test, *(column[rows] for column in self[1:]))


def tested_rules(workers: Workers[TrainingData], rules: Sequence[Sequence[Rule]]) -> list[Rule]:
    """Those of each relation's `rules` that a test improves, with it; and such with a constant."""
    data = workers.context
    tasks = [(relation, list(rules[relation])) for relation in data.heads]
    loads = [float(data.sizes[relation] and 1 + len(own)) for relation, own in tasks]
    return [rule for own in workers.run_stage("values", _tested, tasks, loads) for rule in own]


def _tested(data: TrainingData, task: tuple[int, list[Rule]]) -> list[Rule]:
    (relation, rules), graph = task, data.graph
    if not data.sizes[relation]:
        return []
    found = [_with_test(graph, rule, _groundings(graph, rule), 0) for rule in rules]
    tails, sizes = np.unique(graph.pairs(relation)[:, Y], return_counts=True)
    owners = np.unique(graph.values.owners)
    owners = owners[:: math.ceil(len(owners) / _GROUNDINGS) or 1]
    for place in np.argsort(-sizes, kind="stable")[:_CONSTANTS]:
        if sizes[place] >= _MIN_FACTS:
            rule = Rule(relation, (is_entity(Y, tail := int(tails[place])),))
            columns = {X: owners, Y: np.full_like(owners, tail)}
            found.append(_with_test(graph, rule, columns, _DEFINING))
    return [rule for rule in found if rule and not data.vetoes.ban(rule)]


def _with_test(graph: Graph, rule: Rule, columns: _Columns, least: float) -> Rule | None:
    """With the test that best tells its known predictions from the others, if that is any help."""
    options = []
    for trial in _trials(graph, rule, columns):
        bound, gain = _best_bound(trial, np.ones(len(trial.known)))
        if gain > _MARGIN:
            is_alike = trial.test.other_attribute in (NONE, trial.test.attribute)
            options.append((gain * (1 if is_alike else _UNLIKE), bound, trial))
    for _, bound, trial in sorted(options, key=lambda option: -option[0])[:1]:
        confidence = trial.known[trial.scores >= bound].mean()
        helps = is_surer(confidence, trial.known.mean()) and confidence >= least
        if helps and _held_out_gain(trial) > _MARGIN:
            return make_rule(rule.relation, rule.body, [_finished(graph, trial, bound)])
    return None


def _groundings(graph: Graph, rule: Rule) -> _Columns:
    """All of them from a random sample of heads, except those that use the predicted fact."""
    columns = {X: np.random.default_rng(0).permutation(graph.num_entities)}
    left = list(rule.atoms)
    while left:
        left.remove(atom := max(left, key=lambda e: (e[0] in columns) + (e[2] in columns)))
        a, relation, b = atom
        if a in columns and b in columns:
            rows = graph.adjacency(arc_of(relation)).has(columns[a], columns[b])
            columns = {variable: column[rows] for variable, column in columns.items()}
            continue
        start, end, given = (a, b, X) if a in columns else (b, a, Y)
        edges = graph.adjacency(arc_of(relation, given))
        within = edges.degree[columns[start]].cumsum().searchsorted(_GROUNDINGS, "right")
        rows, entities = edges.leaving(columns[start][:within])
        columns = {variable: column[rows] for variable, column in columns.items()} | {end: entities}
    fair = np.ones(len(columns[X]), bool)
    for a, relation, b in rule.atoms:
        if relation == rule.relation:
            fair &= (columns[a] != columns[X]) | (columns[b] != columns[Y])
    return {variable: column[fair] for variable, column in columns.items()}


def _trials(graph: Graph, rule: Rule, columns: _Columns) -> Iterator[_Trial]:
    """Each threshold in each direction, and each comparison. One grounding speaks for its pair."""
    values, size = graph.values, graph.num_entities
    known = graph.adjacency(arc_of(rule.relation)).has(columns[X], columns[Y])
    pairs = np.unique(columns[X].astype(np.int64) * size + columns[Y], return_inverse=True)[1]

    def trial(test: ValueTest, scores: np.ndarray) -> _Trial:
        rows = np.flatnonzero(~np.isnan(scores))
        rows = rows[np.lexsort((-scores[rows], pairs[rows]))]
        rows = rows[np.diff(pairs[rows], prepend=-1) > 0]
        return _Trial(test, scores[rows], known[rows], columns[test.variable][rows])

    ranges = {}  # the least and the greatest value, where most known predictions have one
    for attribute in range(len(values.attributes)):
        extremes = [values.extremes(attribute, greatest, size) for greatest in (False, True)]
        for variable, entities in columns.items():
            has_one = ~np.isnan(extremes[0][entities[known]])
            if variable not in rule.constants and has_one.sum() > len(has_one) / 2:
                ranges[variable, attribute] = [each[entities] for each in extremes]
    for operand, (least, greatest) in ranges.items():
        yield trial(ValueTest(*operand, ">="), greatest)
        yield trial(ValueTest(*operand, "=<"), -least)
    for first, second in product(ranges, repeat=2):
        kinds = {values.attributes[attribute].is_date for _, attribute in (first, second)}
        if first != second and len(kinds) == 1:
            yield trial(
                ValueTest(*first, "<", 0.0, *second), np.sign(ranges[second][1] - ranges[first][0])
            )


def _best_bound(trial: _Trial, weights: np.ndarray) -> tuple[float, float]:
    """The lowest score that passes, and the nats that this saves."""
    scores, places = np.unique(-trial.scores, return_inverse=True)
    totals, hits = (np.bincount(places, w).cumsum() for w in (weights, weights * trial.known))
    if len(scores) < 2:
        return np.inf, 0.0
    gains = _entropy(hits[-1], totals[-1]) - _entropy(hits, totals)
    gains -= _entropy(hits[-1] - hits, totals[-1] - totals)
    gains[(hits < _KEPT * hits[-1]) | (hits * totals[-1] <= hits[-1] * totals)] = 0
    return float(-scores[best := gains.argmax()]), float(gains[best])


def _entropy(hits: np.ndarray, totals: np.ndarray) -> np.ndarray:
    return special.entr(hits.clip(0)) + special.entr((totals - hits).clip(0)) - special.entr(totals)


def _held_out_gain(trial: _Trial) -> float:
    """Half of the tested entities choose the bound, and the others judge it; then the reverse.

    Each entity counts once, or a threshold would pass by singling out a few with many facts.
    """
    _, groups, sizes = np.unique(trial.entities, return_inverse=True, return_counts=True)
    halves = (np.random.default_rng(0).permutation(len(sizes)) % 2)[groups]
    weights, gain = 1 / sizes[groups], 0.0
    for half in (0, 1):
        own, other = halves == half, halves != half
        passes = trial.scores >= _best_bound(trial.at(own), weights[own])[0]
        for rows, sign in ((passes, 1), (~passes, 1), (True, -1)):
            chosen, judged = own & rows, other & rows
            rate = (weights[chosen] @ trial.known[chosen] + 0.5) / (weights[chosen].sum() + 1)
            gain += sign * weights[judged] @ np.log(np.where(trial.known[judged], rate, 1 - rate))
    return gain


def _finished(graph: Graph, trial: _Trial, bound: float) -> ValueTest:
    test = trial.test
    if test.other != NONE:
        return test._replace(operator="<" if bound > 0 else "=<")
    failing = trial.scores[trial.scores < bound].max()
    sign = 1 if test.operator == ">=" else -1
    options = _roundings(sign * bound, -sign, graph.values.attributes[test.attribute].is_date)
    return test._replace(bound=next(each for each in options if failing < sign * each <= bound))


def _roundings(number: float, direction: int, is_date: bool) -> Iterator[float]:
    """Down for -1 or up for 1, the roundest first."""
    if is_date:
        day = datetime.fromisoformat(str(shown(number, True)))
        ends = ("01-01", f"{day.month:02}-01") if direction < 0 else ("12-31",)
        yield from (date for end in ends if (date := as_date(f"{day.year:04}-{end}")) is not None)
    else:
        yield 0.0
        top = math.floor(math.log10(abs(number) or 1))
        for power in range(top, top - 12, -1):
            steps = direction * math.ceil(direction * number / 10.0**power)
            yield float(f"{steps}e{power}")
    yield number
