"""A round of fitting: every arc weighs the new rules of its relation."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from reasoner.kg.data.arcs import relation_of
from reasoner.kg.fitting.admission import offer, too_costly
from reasoner.kg.fitting.coefficients import Coefficients
from reasoner.kg.fitting.fit import Fit
from reasoner.kg.fitting.penalties import model_penalty
from reasoner.kg.fitting.settings import FitSettings
from reasoner.kg.mining.queries import draw_queries
from reasoner.kg.mining.training_data import TrainingData
from reasoner.kg.rules.rule import Rule
from reasoner.runtime.parts import storable
from reasoner.runtime.workers import Workers

LATER = 2  # the number of a round after learning; a first one would leave proximity out

_FIRST_RULES, _FIRST_QUERIES = 50, 300  # of the fit that draws the first negative samples


@storable
class Weighed(NamedTuple):
    """One arc's result."""

    kept: Coefficients
    progress: float  # the fall in the loss of a query
    too_costly: list[Rule]


def start_round(
    workers: Workers[TrainingData],
    number: int,
    kept: Mapping[int, Coefficients],
    offered: list[list[Rule]],
    config: FitSettings,
    is_last: bool,
) -> Callable[[], list[Weighed]]:
    """Returns a function that waits for the results. `kept` is by arc, `offered` by relation."""
    tasks = [(arc, terms, offered[relation_of(arc)]) for arc, terms in kept.items()]
    sizes = workers.context.sizes.repeat(2)[list(kept)]
    queries = np.minimum(sizes, config.queries) * (sizes >= config.min_facts)
    loads = (queries * [1 + len(terms) + len(rules) for _, terms, rules in tasks]).tolist()
    # Proximity joins late, or it would take the place of the rules that say why things are near.
    # But it must have weights when the final fit draws its negative samples.
    if number == 1 and not is_last:
        config = replace(config, proximity=False)
    stage = workers.context.stage(f"weigh-{number}")
    return workers.start_stage(stage, partial(_weigh, config, number), tasks, loads)


def _weigh(
    config: FitSettings,
    number: int,
    data: TrainingData,
    task: tuple[int, Coefficients, list[Rule]],
) -> Weighed:
    arc, kept, rules = task
    rng = np.random.default_rng([config.seed, arc, number])
    # Choosing rules takes fewer queries than the final fit of their weights.
    queries = draw_queries(data, arc, math.ceil(config.queries / 2), 0, rng)
    if not len(queries) or data.sizes[relation_of(arc)] < config.min_facts or (kept and not rules):
        return Weighed(kept, 0.0, [])
    penalty = partial(model_penalty, config.l1, config.l2)
    if not kept:
        early = replace(config, proximity=False) if number == 1 else config
        few = draw_queries(data, arc, min(_FIRST_QUERIES, len(queries) // 4 + 20), 0, rng)
        first = Fit(data, few, {"frequency": (1, 0)}, penalty, early, rng)
        # These join before the priors are fitted. Where all entities have as many facts, a prior
        # could tell a hidden answer by its one fact less, and leave no gain to an exact rule.
        offer(first, rules[:_FIRST_RULES], config)
        kept = first.coefficients
    fit = Fit(data, queries, kept, penalty, config, rng)
    new = [rule for rule in rules if rule not in fit.coefficients]
    fit.refit()
    before = fit.loss()
    offer(fit, new, config)
    return Weighed(fit.coefficients, before - fit.loss(), too_costly(fit, rules))
