"""The last fit of each label, whose penalty validation facts choose."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from reasoner.hooks import Hooks
from reasoner.kg.fitting.coefficients import Coefficients
from reasoner.kg.fitting.fit import Fit
from reasoner.kg.fitting.settings import FitSettings
from reasoner.kg.mining.queries import draw_queries
from reasoner.kg.mining.training_data import TrainingData
from reasoner.runtime.parts import storable
from reasoner.runtime.workers import Workers

_STRENGTHS = (0.2, 0.5, 1.2, 3.0)  # rising multiples of the penalty
_VALIDATION = 500  # queries of a label
_PRIOR_QUERIES = 50  # what the whole graph's figures count for in a label's choice


@storable
class Validated(NamedTuple):
    """One label's fit under each strength, with sums over a number of validation queries."""

    fits: list[Coefficients]
    queries: int
    losses: np.ndarray
    reciprocal_ranks: np.ndarray


def final_fit(
    workers: Workers[TrainingData],
    kept: Mapping[int, Coefficients],
    config: FitSettings,
    hooks: Hooks,
) -> dict[int, Coefficients]:
    """For each label, the fit whose penalty gives the lowest validation loss."""
    facts = np.minimum(workers.context.graph.sizes.repeat(2)[list(kept)], config.queries)
    tasks, loads = list(kept.items()), list(facts * list(map(len, kept.values())))
    parts = workers.run_stage("validate", partial(_validate, config), tasks, loads)
    queries, losses = sum(part.queries for part in parts), np.stack([p.losses for p in parts])
    choices = (losses + _PRIOR_QUERIES * (losses.sum(axis=0) / max(queries, 1))).argmin(axis=1)
    chosen = list(zip(parts, choices, strict=True))
    if queries:
        figures = {
            "loss": float(sum(part.losses[at] for part, at in chosen) / queries),
            "mrr": float(sum(part.reciprocal_ranks[at] for part, at in chosen) / queries),
            "strength": float(np.take(_STRENGTHS, choices).mean()),
        }
        hooks.record("validate", 1, figures)
    return {label: part.fits[at] for label, (part, at) in zip(kept, chosen, strict=True)}


def _validate(config: FitSettings, data: TrainingData, task: tuple[int, Coefficients]) -> Validated:
    """Draws negative samples once more, now that they can fall where the newest rules err."""
    label, kept = task
    rng = np.random.default_rng([config.seed, label, 0])
    queries = draw_queries(data, label, config.queries, _VALIDATION if kept else 0, rng)
    fits, figures = [kept] * len(_STRENGTHS), np.zeros((2, len(_STRENGTHS)))
    if kept and queries.fitted:
        fit = Fit(data, queries, kept, replace(config, rivals=config.rivals * 3 // 2), rng)
        for index, strength in enumerate(_STRENGTHS):
            fits[index] = fit.refit(strength=strength)
            losses, ranks = fit.validate()
            figures[:, index] = losses.sum(), (1 / ranks).sum()
    return Validated(fits, len(queries) - queries.fitted, *figures)
