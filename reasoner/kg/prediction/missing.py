"""The likeliest facts that a graph lacks.

Heads are chosen by their `noisy_or`, their tails by the guess of the tail query, and the best of
those facts are then judged.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reasoner.kg.data.labels import relation_of
from reasoner.kg.prediction.answers import (
    Answerer,
    Answerers,
    Prediction,
    judge,
    shortlisted,
    warn_of_skipped,
)
from reasoner.kg.prediction.noisy_or import noisy_or_of_all
from reasoner.kg.prediction.priors import candidate_priors, pair_priors
from reasoner.kg.prediction.signs import LOG_SHARE, shortlist

_TAILS = 20  # of a head at first; more, for as long as its last one is among the best
_ROUNDING = 1e-4  # of a score, in float32


class _Candidates(NamedTuple):
    """N facts of one relation."""

    pairs: np.ndarray  # [N, 2]
    merits: np.ndarray  # [N] a probability, or a guess at it
    is_last: np.ndarray  # [N] whether its head may have more tails like it

    def at(self, rows: np.ndarray) -> "_Candidates":
        return _Candidates(*(column[rows] for column in self))


def likeliest_missing(
    answerers: Answerers, labels: Sequence[int], number: int, anchors: int, spread: bool
) -> list[Prediction]:
    """Among the answers of as many `anchors`: those with the highest `noisy_or`."""
    if not labels:
        return []
    promises = {label: _likeliest(answerers(label), anchors) for label in labels}
    heads = _likeliest_heads(promises, anchors, spread)
    guessed = _best_guesses(answerers, heads, shortlisted(number), spread)
    judged, predictions, skipped = {}, {}, 0
    for label, own in guessed.items():
        verdicts = judge(answerers, relation_of(label), own.pairs)
        chances, skipped = verdicts.probabilities, skipped + verdicts.skipped
        judged[label] = own.merits if chances is None else chances
        predictions[label] = [
            Prediction(answerers(label).fact(*pair), score, verdicts.probability(index), False)
            for index, (pair, score) in enumerate(
                zip(own.pairs, verdicts.scores.tolist(), strict=True)
            )
        ]
    warn_of_skipped(skipped, "some heads")
    return [predictions[label][index] for label, index in _best(judged, number, spread)]


def _likeliest(answerer: Answerer, number: int) -> tuple[np.ndarray, np.ndarray]:
    noisy_ors = noisy_or_of_all(answerer.grounder, answerer.label, answerer.confident)
    anchors = np.argsort(-noisy_ors, kind="stable")[:number]
    return anchors, noisy_ors[anchors]


def _likeliest_heads(
    promises: dict[int, tuple[np.ndarray, np.ndarray]], number: int, spread: bool
) -> dict[int, dict[int, float]]:
    """By label, heads with their `noisy_or`."""
    entities, noisy_ors = map(np.stack, zip(*promises.values(), strict=True))
    chosen = np.zeros(noisy_ors.shape, bool)
    # A relation needs many heads for each fact that it gives.
    claims = noisy_ors / (1 + spread * np.arange(noisy_ors.shape[1]) / _TAILS)
    chosen.T.flat[np.argsort(-claims.T.ravel(), kind="stable")[:number]] = True
    return {
        label: dict(zip(own[kept].tolist(), ors[kept].tolist(), strict=True))
        for label, own, ors, kept in zip(promises, entities, noisy_ors, chosen, strict=True)
        if kept.any()
    }


def _best_guesses(
    answerers: Answerers, heads: dict[int, dict[int, float]], number: int, spread: bool
) -> dict[int, _Candidates]:
    """The best `number` facts, by label."""
    found = {label: _guessed(answerers(label), own, _TAILS) for label, own in heads.items()}
    tails = _TAILS
    while True:
        merits, best = {label: own.merits for label, own in found.items()}, dict[int, list[int]]()
        for label, index in _best(merits, number, spread):
            best.setdefault(label, []).append(index)
        found = {label: found[label].at(np.array(rows)) for label, rows in best.items()}
        if tails >= number or not any(own.is_last.any() for own in found.values()):
            return found
        tails = min(4 * tails, number)
        for label, own in found.items():
            if crowded := {head: heads[label][head] for head in own.pairs[own.is_last, 0].tolist()}:
                others = own.at(~np.isin(own.pairs[:, 0], list(crowded)))
                more = _guessed(answerers(label), crowded, tails)
                found[label] = _Candidates(*map(np.concatenate, zip(others, more, strict=True)))


def _best(merits: dict[int, np.ndarray], number: int, spread: bool) -> list[tuple[int, int]]:
    """Each after its label. With `spread`, a label's k-th competes with 1/k of its merit."""
    claims = [
        (own[index] / (1 + spread * place), label, index)
        for label, own in merits.items()
        for place, index in enumerate(np.argsort(-own, kind="stable")[:number].tolist())
    ]
    return [(label, index) for _, label, index in sorted(claims, key=lambda c: -c[0])[:number]]


def _guessed(answerer: Answerer, heads: dict[int, float], tails: int) -> _Candidates:
    """Of each head's best `tails`, those that the rules favour, without the priors."""
    scorer, anchors, noisy_ors = answerer.scorer, np.array(list(heads)), np.array([*heads.values()])
    graph, label, (weighting,) = scorer.graph, scorer.label, scorer.weightings
    best = shortlist(scorer, anchors, noisy_ors, tails)
    merits = (
        answerer.guesses(best.signs)
        if answerer.law
        else np.exp(best.signs[..., LOG_SHARE]) * noisy_ors[:, None]
    )
    rows, places = np.indices(merits.shape).reshape(2, -1)
    entities = best.entities.ravel()
    values = candidate_priors(graph, label, entities)
    priors = sum(weighting.priors.get(name, 0) * value for name, value in values.items())
    for name, block in pair_priors(graph, label, anchors, scorer.priors):
        priors += weighting.of_pairs(name).contributions(block.counts_at(rows, entities))
    found = _Candidates(np.c_[anchors[rows], entities], merits.ravel(), places == tails - 1)
    return found.at((best.scores.ravel() - priors > _ROUNDING) & (found.merits > 0))
