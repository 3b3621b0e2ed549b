"""The last fit of each arc, whose penalty validation facts choose."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from reasoner.hooks import Hooks
from reasoner.kg.fitting.coefficients import Coefficients
from reasoner.kg.fitting.fit import Fit
from reasoner.kg.fitting.penalties import model_penalty
from reasoner.kg.fitting.settings import FitSettings
from reasoner.kg.mining.queries import draw_queries
from reasoner.kg.mining.training_data import TrainingData
from reasoner.runtime.parts import storable
from reasoner.runtime.workers import Workers

_STRENGTHS = (0.2, 0.5, 1.2, 3.0)  # rising multiples of the penalty
_VALIDATION = 500  # queries of an arc
_PRIOR_QUERIES = 50  # what the whole graph's figures count for in an arc's choice


@storable
class Validated(NamedTuple):
    """One arc's fit under each strength, with sums over a number of validation queries."""

    fits: list[Coefficients]
    queries: int
    losses: np.ndarray
    reciprocal_ranks: np.ndarray


class Fitted(NamedTuple):
    coefficients: Coefficients
    strength: float  # the multiple of the penalty that validation facts chose


def final_fit(
    workers: Workers[TrainingData],
    kept: Mapping[int, Coefficients],
    config: FitSettings,
    hooks: Hooks,
) -> dict[int, Fitted]:
    """For each arc, the fit whose penalty gives the lowest validation loss."""
    tasks, loads = list(kept.items()), _loads(workers.context, kept, config)
    stage = workers.context.stage("validate")
    parts = workers.run_stage(stage, partial(_validate, config), tasks, loads)
    queries, losses = sum(part.queries for part in parts), np.stack([p.losses for p in parts])
    choices = (losses + _PRIOR_QUERIES * (losses.sum(axis=0) / max(queries, 1))).argmin(axis=1)
    chosen = list(zip(parts, choices, strict=True))
    if queries:
        figures = {
            "loss": float(sum(part.losses[at] for part, at in chosen) / queries),
            "mrr": float(sum(part.reciprocal_ranks[at] for part, at in chosen) / queries),
            "strength": float(np.take(_STRENGTHS, choices).mean()),
        }
        hooks.record(stage, 1, figures)
    fits = (Fitted(part.fits[at], _STRENGTHS[at]) for part, at in chosen)
    return dict(zip(kept, fits, strict=True))


def fit_again(
    workers: Workers[TrainingData], fitted: Mapping[int, Fitted], config: FitSettings
) -> dict[int, Coefficients]:
    """On more facts, under the penalties that were chosen."""
    loads = _loads(workers.context, coefficients(fitted), config)
    stage, tasks = workers.context.stage("fit"), list(fitted.items())
    return dict(
        zip(fitted, workers.run_stage(stage, partial(_again, config), tasks, loads), strict=True)
    )


def coefficients(fitted: Mapping[int, Fitted]) -> dict[int, Coefficients]:
    return {arc: each.coefficients for arc, each in fitted.items()}


def _loads(
    data: TrainingData, kept: Mapping[int, Coefficients], config: FitSettings
) -> list[float]:
    facts = np.minimum(data.graph.sizes.repeat(2)[list(kept)], config.queries)
    return list(facts * list(map(len, kept.values())))


def _again(config: FitSettings, data: TrainingData, task: tuple[int, Fitted]) -> Coefficients:
    arc, (kept, strength) = task
    fit = _last_fit(config, data, arc, kept, 0)
    return _refit(fit, strength, config) if fit else kept


def _validate(config: FitSettings, data: TrainingData, task: tuple[int, Coefficients]) -> Validated:
    arc, kept = task
    fits, figures, queries = [kept] * len(_STRENGTHS), np.zeros((2, len(_STRENGTHS))), 0
    if fit := _last_fit(config, data, arc, kept, _VALIDATION):
        for index, strength in enumerate(_STRENGTHS):
            fits[index] = _refit(fit, strength, config)
            losses, ranks = fit.validate()
            figures[:, index], queries = (losses.sum(), (1 / ranks).sum()), len(ranks)
    return Validated(fits, queries, *figures)


def _last_fit(
    config: FitSettings, data: TrainingData, arc: int, kept: Coefficients, validation: int
) -> Fit | None:
    """Draws negative samples once more, now that they can fall where the newest rules err."""
    rng = np.random.default_rng([config.seed, arc, 0])
    queries = draw_queries(data, arc, config.queries, validation, rng)
    more = replace(config, rivals=config.rivals * 3 // 2)
    penalty = partial(model_penalty, config.l1, config.l2)
    return Fit(data, queries, kept, penalty, more, rng) if kept and queries.fitted else None


def _refit(fit: Fit, strength: float, config: FitSettings) -> Coefficients:
    fit.penalty = partial(model_penalty, strength * config.l1, config.l2)
    fit.refit()
    return fit.with_sure_rules_ahead()
