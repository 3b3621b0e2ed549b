"""The tasks that workers run for one label: a round of new rules, and the last fit."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from grid_jax.config import Config
from grid_jax.weights.fit import Fit
from grid_jax.weights.queries import draw_queries, typical_facts
from grid_jax.weights.terms import Coefficients, to_json
from reasoner.kg.dataset import Dataset
from reasoner.kg.traits import AnyRule
from reasoner.storage import Arrays, pack_json

STRENGTHS = (0.4, 1.0, 2.5)  # rising multiples of the penalty, for validation facts to choose from

_FIRST_RULES, _FIRST_QUERIES = 50, 300  # of the fit that draws the first rivals
_VALIDATION = 500  # queries of a label


class Offer(NamedTuple):
    label: int
    number: int  # of the round, from 1
    kept: Coefficients
    rules: list[AnyRule]


def is_rare(dataset: Dataset, relation: int, config: Config) -> bool:
    """Whether a relation has too few facts to fit weights to."""
    return len(typical_facts(dataset, relation)) < config.min_facts


def weigh(dataset: Dataset, task: tuple[Config, Offer]) -> Arrays:
    """Runs one round for one label.

    Returns:
        `gains` of the offered rules, the coefficients that are `kept`, and as `progress` the fall
        in the loss of a query.
    """
    config, (label, number, kept, rules) = task
    rng = np.random.default_rng([config.seed, label, number])
    queries = draw_queries(dataset, label, config.queries, 0, rng)
    gains, progress = dict.fromkeys(rules, 0.0), 0.0
    if len(queries) and not is_rare(dataset, label >> 1, config) and (rules or not kept):
        if not kept:
            few = draw_queries(dataset, label, _FIRST_QUERIES, 0, rng)
            first = Fit(dataset, few, {"frequency": (1, 0)}, config, rng)
            gains |= first.offer(rules[:_FIRST_RULES])[0]
            kept = first.coefficients
        fit = Fit(dataset, queries, kept, config, rng)
        later, progress = fit.offer(rules)
        gains, kept = gains | later, fit.coefficients
    return {
        "gains": np.array(list(gains.values())),
        "progress": np.array(progress),
        "kept": pack_json(to_json(kept)),
    }


def settle(dataset: Dataset, task: tuple[Config, int, Coefficients]) -> Arrays:
    """Fits a label's terms once more, now that rivals can be drawn where its newest rules err.

    Returns:
        For each of `STRENGTHS`, the coefficients that are `kept`, and the summed `loss` and `mrr`
        of a number of validation `queries`.
    """
    config, label, kept = task
    rng = np.random.default_rng([config.seed, label, 0])
    queries = draw_queries(dataset, label, config.queries, _VALIDATION if kept else 0, rng)
    fits, figures = [kept] * len(STRENGTHS), np.zeros((2, len(STRENGTHS)))
    if kept:
        fit = Fit(dataset, queries, kept, replace(config, rivals=config.rivals * 3 // 2), rng)
        for index, strength in enumerate(STRENGTHS):
            fits[index] = fit.refit(strength=strength)
            losses, ranks = fit.validate()
            figures[:, index] = losses.sum(), (1 / ranks).sum()
    return {
        "kept": pack_json([to_json(each) for each in fits]),
        "queries": np.array(len(queries) - queries.fitted),
        "loss": figures[0],
        "mrr": figures[1],
    }
