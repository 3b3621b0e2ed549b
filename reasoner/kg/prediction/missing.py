"""The likeliest facts that a graph lacks."""

from collections.abc import Callable, Sequence

import numpy as np

from reasoner.kg.prediction.answers import Answerer, Prediction, warn_of_skipped
from reasoner.kg.prediction.noisy_or import noisy_or_of_all
from reasoner.kg.prediction.priors import candidate_priors, pair_priors
from reasoner.kg.prediction.signs import LOG_SHARE, shortlist

_CANDIDATES = 20  # of an anchor
_ROUNDING = 1e-4  # of a score, in float32


def likeliest_missing(
    answerer: Callable[[int], Answerer],
    labels: Sequence[int],
    number: int,
    anchors: int,
    spread: bool,
) -> list[Prediction]:
    """Among the answers of as many `anchors`: those with the highest `noisy_or`."""
    if not labels:
        return []
    likeliest = (_likeliest(answerer(label), anchors) for label in labels)
    entities, noisy_ors = map(np.stack, zip(*likeliest, strict=True))
    chosen = np.zeros(noisy_ors.shape, bool)
    # A relation needs many heads for each fact that it gives.
    claims = noisy_ors / (1 + spread * np.arange(noisy_ors.shape[1]) / _CANDIDATES)
    chosen.T.flat[np.argsort(-claims.T.ravel(), kind="stable")[:anchors]] = True
    found, skipped = [], 0
    for label, own, ors, kept in zip(labels, entities, noisy_ors, chosen, strict=True):
        if kept.any():
            (each := answerer(label)).scorer.skipped.clear()
            best = enumerate(_missing(each, own[kept], ors[kept], number))
            found += [(merit / (1 + spread * place), fact) for place, (merit, fact) in best]
            skipped += len(each.scorer.skipped)
    warn_of_skipped(skipped, "some heads")
    return [prediction for _, prediction in sorted(found, key=lambda pair: -pair[0])[:number]]


def _likeliest(answerer: Answerer, number: int) -> tuple[np.ndarray, np.ndarray]:
    noisy_ors = noisy_or_of_all(answerer.grounder, answerer.label, answerer.confident)
    anchors = np.argsort(-noisy_ors, kind="stable")[:number]
    return anchors, noisy_ors[anchors]


def _missing(
    answerer: Answerer, anchors: np.ndarray, noisy_ors: np.ndarray, number: int
) -> list[tuple[float, Prediction]]:
    """Each after its merit: its probability, or a stand-in where there is no calibration."""
    scorer = answerer.scorer
    graph, label, (weighting,) = scorer.graph, scorer.label, scorer.weightings
    best = shortlist(scorer, anchors, noisy_ors, _CANDIDATES)
    calibrated = answerer.probabilities(best.signs)
    merits = (
        np.exp(best.signs[..., LOG_SHARE]) * noisy_ors[:, None]
        if calibrated is None
        else calibrated
    )
    cells = np.arange(len(anchors)).repeat(best.entities.shape[1]), best.entities.ravel()
    values = candidate_priors(graph, label, cells[1])
    priors = sum(weighting.priors.get(name, 0) * value for name, value in values.items())
    for name, block in pair_priors(graph, label, anchors, scorer.priors):
        priors += weighting.of_pairs(name).contributions(block.counts_at(*cells))
    by_rules = (best.scores.ravel() - priors).reshape(merits.shape)
    rows, places = np.nonzero((by_rules > _ROUNDING) & (merits > 0))
    order = np.argsort(-merits[rows, places], kind="stable")[:number]
    return [
        (
            merits[cell],
            Prediction(
                answerer.fact(anchors[cell[0]], best.entities[cell]),
                float(best.scores[cell]),
                None if calibrated is None else float(calibrated[cell]),
                known=False,
            ),
        )
        for cell in zip(rows[order], places[order], strict=True)
    ]
