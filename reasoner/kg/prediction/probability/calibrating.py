"""Fits a calibration: tells facts that were held out from the candidates that are no known fact.

Some of those candidates are true, so this is learning from positive and unlabelled examples (Elkan
and Noto 2008). Candidates are drawn at known rates, which enter the likelihood as offsets.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special
from threadpoolctl import threadpool_limits

from reasoner.hooks import Hooks
from reasoner.kg.data.arcs import X, Y, arc_of
from reasoner.kg.data.dataset import Dataset
from reasoner.kg.data.fact_table import Rows
from reasoner.kg.grounding.grounder import Budget
from reasoner.kg.prediction.features import FEATURES, LOG_ODDS, LOG_SHARE
from reasoner.kg.prediction.probability.calibration import Calibration, Law
from reasoner.kg.prediction.probability.calibration_data import (
    MIN_EXAMPLES,
    Examples,
    classified_examples,
    sampled_examples,
)
from reasoner.kg.prediction.probability.incompleteness import MOST, Bound, bound, graph_lacks
from reasoner.kg.rules.rule_set import RuleSet

_GENERAL, _DEPARTURE = 0.3, 1.0  # penalties: on the graph's coefficients, and on a relation's own
_CLASSIFYING = 10  # times the latter, with negatives
# The answers of a query, on average, below which it mostly has one, and below which it always has.
_MOSTLY_ONE, _ONE = 1.1, 1.01


class Link(NamedTuple):
    """Where candidates are true with chance p, there are `a p / (1 - b p)` facts for each."""

    a: float
    b: float


def calibrate(
    dataset: Dataset,
    rules: RuleSet,
    *,
    negatives: Rows | None = None,
    hooks: Hooks | None = None,
    workers: int | None = None,
    rule_memory: float = Budget.memory,
) -> Calibration:
    """Empty if too few facts were held out. Of a folder's test facts, only their number is used.

    Args:
        negatives: Facts known to be false. Probabilities then tell validation facts from such.
    """
    if negatives is not None:
        parts = classified_examples(dataset, rules, negatives, rule_memory)
        links = dict.fromkeys(parts, Link(1, 1))
        return Calibration(_laws(dataset, parts, links, _CLASSIFYING), "negatives")
    parts = sampled_examples(dataset, rules, None, hooks, workers, rule_memory)
    if sum(part.found.sum() for part in parts.values()) < MIN_EXAMPLES:
        return Calibration({})
    if not dataset.one_source:
        return Calibration(_laws(dataset, parts, _links_of_splits(dataset, parts)))
    bounds = _bounds(dataset, parts)
    lacking = graph_lacks(
        bounds, dataset.known.sizes, [r for r in parts if _answers(dataset, r).min() < _MOSTLY_ONE]
    )
    shares = {relation: each.lacking(lacking) for relation, each in bounds.items()}
    laws = _laws(dataset, parts, _links_of_one_file(dataset, shares))
    return Calibration(_with_ceilings(dataset, rules, laws), "one_file", lacking)


def recalibrate(
    before: Calibration,
    relations: Collection[int],
    dataset: Dataset,
    rules: RuleSet,
    *,
    hooks: Hooks | None = None,
    workers: int | None = None,
    rule_memory: float = Budget.memory,
) -> Calibration:
    """Corrects `before` for the relations whose rules have changed."""
    names = dataset.vocabulary.relations
    if not before.laws or any(names[r] not in before.laws for r in relations):
        return calibrate(dataset, rules, hooks=hooks, workers=workers, rule_memory=rule_memory)
    if not (parts := sampled_examples(dataset, rules, relations, hooks, workers, rule_memory)):
        return before
    starts = {relation: before.laws[names[relation]] for relation in parts}
    if dataset.one_source:
        shares = {r: each.lacking(before.lacking) for r, each in _bounds(dataset, parts).items()}
        links = _links_of_one_file(dataset, shares)
        laws = _with_ceilings(dataset, rules, _laws(dataset, parts, links, starts=starts))
    else:
        laws = _laws(dataset, parts, _links_of_splits(dataset, parts), starts=starts)
    return replace(before, laws=before.laws | {names[r]: laws[names[r]] for r in parts})


def _links_of_splits(dataset: Dataset, relations: Collection[int]) -> dict[int, Link]:
    """A test fact is among the candidates."""
    valid, test = (np.isin(s[:, 1], list(relations)).sum() for s in (dataset.valid, dataset.test))
    share = float(max(valid, 1) / (max(valid, 1) + test))
    return dict.fromkeys(relations, Link(share, share))


def _links_of_one_file(dataset: Dataset, lacking: Mapping[int, float]) -> dict[int, Link]:
    """For each true fact that a relation lacks, it has so many that were held out."""
    return {r: Link(_held_out(dataset, r) * (1 - share) / share, 0) for r, share in lacking.items()}


def _held_out(dataset: Dataset, relation: int) -> float:
    """The share of a relation's facts. If it is 0 by chance, that of all facts."""
    kept = dataset.graph.sizes[relation] / dataset.known.sizes[relation]
    return float(1 - (kept if kept < 1 else len(dataset.train) / len(dataset.facts)))


def _bounds(dataset: Dataset, parts: Mapping[int, Examples]) -> dict[int, Bound]:
    """The most that each relation can lack. One law for all puts the examples in order."""
    links = _links_of_one_file(dataset, dict.fromkeys(parts, MOST))
    general, _ = _fit(parts, links, (X, Y), departure=np.inf)
    return {
        relation: bound(
            part, (part.features * general).sum(axis=(1, 2)), _held_out(dataset, relation)
        )
        for relation, part in parts.items()
    }


def _answers(dataset: Dataset, relation: int) -> np.ndarray:
    """[2] that a query for a tail, and one for a head, has on average."""
    ends = dataset.known.pairs(relation).T
    return np.array([len(anchors) / max(len(np.unique(anchors)), 1) for anchors in ends])


def _with_ceilings(dataset: Dataset, rules: RuleSet, laws: dict[str, Law]) -> dict[str, Law]:
    """Only fitted weights, which come with priors, give shares that are chances."""
    return {
        name: law._replace(single=(_answers(dataset, r) < _ONE) & (arc_of(r) in rules.priors))
        for r, (name, law) in enumerate(laws.items())
    }


def _laws(
    dataset: Dataset,
    parts: Mapping[int, Examples],
    links: Mapping[int, Link],
    strictness: float = 1,
    starts: Mapping[int, Law] | None = None,
) -> dict[str, Law]:
    """For every relation. One without examples has the law of the whole graph."""
    names = dataset.shown.for_learning().vocabulary.relations

    def tables(*ends: int) -> np.ndarray:
        earlier = {
            relation: (law.coefficients if len(ends) > 1 else law.guesses[list(ends)])
            for relation, law in (starts or {}).items()
        }
        general, own = _fit(parts, links, ends, strictness * _DEPARTURE, earlier)
        return np.array([own.get(relation, general) for relation in range(len(names))])

    both, guesses = tables(X, Y), np.concatenate([tables(X), tables(Y)], axis=1)
    return {name: Law(both[r], guesses[r], np.zeros(2, bool)) for r, name in enumerate(names)}


def _fit(
    parts: Mapping[int, Examples],
    links: Mapping[int, Link],
    ends: tuple[int, ...],
    departure: float,
    starts: Mapping[int, np.ndarray] | None = None,
) -> tuple[np.ndarray, dict[int, np.ndarray]]:
    """Coefficients, [ends, F]: the whole graph's, and each relation's, which are held near those.

    With `starts`, a relation's are held near its own earlier ones.
    """
    # Without evidence, a probability is in proportion to the share, and it never falls with it.
    expected, lowest = (
        np.zeros((len(ends), len(FEATURES))),
        np.full((len(ends), len(FEATURES)), -np.inf),
    )
    expected[:, [LOG_SHARE, LOG_ODDS]], lowest[:, [LOG_SHARE, LOG_ODDS]] = 1 / len(ends), 0
    rows = {
        relation: np.c_[
            part.features[:, ends].reshape(len(part.found), expected.size),
            *part[1:],
            np.tile(links[relation], (len(part.found), 1)),
        ]
        for relation, part in parts.items()
    }
    general = expected
    if not starts:
        general = _most_likely(np.concatenate(list(rows.values())), expected, lowest, _GENERAL)
    if departure == np.inf:
        return general, {}
    return general, {
        relation: _most_likely(own, starts[relation] if starts else general, lowest, departure)
        for relation, own in rows.items()
    }


def _most_likely(
    rows: np.ndarray, centre: np.ndarray, lowest: np.ndarray, penalty: float
) -> np.ndarray:
    from scipy import optimize  # Predicting must not wait for it.

    features, (found, rates, weights, a, b) = rows[:, :-5], rows[:, -5:].T
    offsets, start = np.log(a / rates), centre.ravel()
    scale = (weights @ features**2 / 10 + penalty) ** -0.5

    def objective(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients = scaled * scale
        log_odds = features @ coefficients
        unlabelled = (1 - b) + b * special.expit(-log_odds.clip(max=30))
        sampled = offsets + special.log_expit(log_odds) - np.log(unlabelled)
        loss = -weights @ special.log_expit(np.where(found, sampled, -sampled))
        slope = weights * (special.expit(sampled) - found) * special.expit(-log_odds) / unlabelled
        away = coefficients - start
        return loss + penalty * away @ away / 2, (slope @ features + penalty * away) * scale

    with threadpool_limits(1):  # On vectors this short, BLAS's threads make it six times slower.
        best = optimize.minimize(
            objective,
            start / scale,
            jac=True,
            method="L-BFGS-B",
            bounds=optimize.Bounds(lowest.ravel()),
            options={"maxiter": 500},
        )
    return (best.x * scale).reshape(centre.shape)
