"""The likeliest facts that a graph lacks.

Heads are chosen by their `noisy_or`, their tails by the guess of the tail query, and the best of
those facts are then judged.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reasoner.kg.data.arcs import inverse, relation_of
from reasoner.kg.data.graph import Graph
from reasoner.kg.prediction.answers import (
    Answerer,
    Answerers,
    Prediction,
    judge,
    shortlisted,
    warn_of_skipped,
)
from reasoner.kg.prediction.features import LOG_SHARE, shortlist
from reasoner.kg.prediction.noisy_or import noisy_or_of_all
from reasoner.kg.prediction.priors import candidate_priors, pair_priors

_TAILS = 20  # of a head at first; more, for as long as its last one is among the best
_JUDGED = 2000  # at least: the head query may raise a fact that its tail query makes little of
_ROUNDING = 1e-4  # of a score, in float32


class _Candidates(NamedTuple):
    """N facts of one relation."""

    pairs: np.ndarray  # [N, 2]
    merits: np.ndarray  # [N] a probability, or a guess at it
    is_last: np.ndarray  # [N] whether its head may have more tails like it

    def at(self, rows: np.ndarray) -> "_Candidates":
        return _Candidates(*(column[rows] for column in self))


def likeliest_missing(
    answerers: Answerers, arcs: Sequence[int], number: int, anchors: int, spread: bool
) -> list[Prediction]:
    """Among the answers of as many `anchors`: those with the highest `noisy_or`."""
    if not arcs:
        return []
    promises = {arc: _likeliest(answerers, arc, anchors) for arc in arcs}
    heads = _likeliest_heads(promises, anchors, spread)
    guessed = _best_guesses(answerers, heads, max(_JUDGED, shortlisted(number)), spread)
    judged, predictions, skipped = {}, {}, 0
    for arc, own in guessed.items():
        verdicts = judge(answerers, relation_of(arc), own.pairs)
        chances, skipped = verdicts.probabilities, skipped + verdicts.skipped
        judged[arc] = own.merits if chances is None else chances
        predictions[arc] = [
            Prediction(answerers(arc).fact(*pair), score, verdicts.probability(index), False)
            for index, (pair, score) in enumerate(
                zip(own.pairs, verdicts.scores.tolist(), strict=True)
            )
        ]
    warn_of_skipped(skipped, "some heads")
    return [predictions[arc][index] for arc, index in _best(judged, number, spread)]


def usual_arcs(graph: Graph, entity: int) -> list[int]:
    """Those that leave the entities most like one, the commonest first."""
    has = graph.fans.counts().sign()
    shared = has @ has[[entity]].toarray()[0]
    likeness = shared / (has.sum(axis=1) + shared[entity] - shared).clip(1)  # Jaccard's
    usual = has.T @ likeness**4  # Or the many that are hardly like it would decide.
    return [arc for arc in np.argsort(-usual, kind="stable").tolist() if usual[arc]]


def _likeliest(answerers: Answerers, arc: int, number: int) -> tuple[np.ndarray, np.ndarray]:
    """A head of the wrong type gets -1, which is never chosen."""
    noisy_ors = noisy_or_of_all(answerers(arc).grounder, arc, answerers(arc).confident)
    misfits, size = answerers(inverse(arc)).misfits, noisy_ors.space.num_entities
    anchors = noisy_ors.space.ids[noisy_ors.values > 0]
    if (~misfits[anchors]).sum() < number:  # Those of no rule follow.
        anchors = np.union1d(anchors, np.flatnonzero(~misfits)[:number])
        anchors = np.union1d(anchors, np.arange(min(number, size)))
    promises = np.where(misfits[anchors], -1, noisy_ors[anchors])
    best = np.argsort(-promises, kind="stable")[:number]
    return anchors[best], promises[best]


def _likeliest_heads(
    promises: dict[int, tuple[np.ndarray, np.ndarray]], number: int, spread: bool
) -> dict[int, dict[int, float]]:
    """By arc, heads with their `noisy_or`."""
    entities, noisy_ors = map(np.stack, zip(*promises.values(), strict=True))
    chosen = np.zeros(noisy_ors.shape, bool)
    # A relation needs many heads for each fact that it gives.
    claims = noisy_ors / (1 + spread * np.arange(noisy_ors.shape[1]) / _TAILS)
    chosen.T.flat[np.argsort(-claims.T.ravel(), kind="stable")[:number]] = True
    chosen &= noisy_ors >= 0
    return {
        arc: dict(zip(own[kept].tolist(), ors[kept].tolist(), strict=True))
        for arc, own, ors, kept in zip(promises, entities, noisy_ors, chosen, strict=True)
        if kept.any()
    }


def _best_guesses(
    answerers: Answerers, heads: dict[int, dict[int, float]], number: int, spread: bool
) -> dict[int, _Candidates]:
    """The best `number` facts, by arc."""
    found = {arc: _guessed(answerers(arc), own, _TAILS) for arc, own in heads.items()}
    tails = _TAILS
    while True:
        merits, best = {arc: own.merits for arc, own in found.items()}, dict[int, list[int]]()
        for arc, index in _best(merits, number, spread):
            best.setdefault(arc, []).append(index)
        found = {arc: found[arc].at(np.array(rows)) for arc, rows in best.items()}
        if tails >= number or not any(own.is_last.any() for own in found.values()):
            return found
        tails = min(4 * tails, number)
        for arc, own in found.items():
            if crowded := {head: heads[arc][head] for head in own.pairs[own.is_last, 0].tolist()}:
                others = own.at(~np.isin(own.pairs[:, 0], list(crowded)))
                more = _guessed(answerers(arc), crowded, tails)
                found[arc] = _Candidates(*map(np.concatenate, zip(others, more, strict=True)))


def _best(merits: dict[int, np.ndarray], number: int, spread: bool) -> list[tuple[int, int]]:
    """Each after its arc. With `spread`, an arc's k-th competes with 1/k of its merit."""
    claims = [
        (own[index] / (1 + spread * place), arc, index)
        for arc, own in merits.items()
        for place, index in enumerate(np.argsort(-own, kind="stable")[:number].tolist())
    ]
    return [(arc, index) for _, arc, index in sorted(claims, key=lambda c: -c[0])[:number]]


def _guessed(answerer: Answerer, heads: dict[int, float], tails: int) -> _Candidates:
    """Of each head's best `tails`, those that the rules favour, without the priors."""
    scorer, anchors, noisy_ors = (
        answerer.plain_scorer,
        np.array(list(heads)),
        np.array([*heads.values()]),
    )
    graph, arc, (weighting,) = scorer.graph, scorer.arc, scorer.weightings
    best = shortlist(scorer, anchors, noisy_ors, tails)
    merits = (
        answerer.guesses(best.features)
        if answerer.law
        else np.exp(best.features[..., LOG_SHARE]) * noisy_ors[:, None]
    )
    rows, places = np.indices(merits.shape).reshape(2, -1)
    entities = best.entities.ravel()
    values = candidate_priors(graph, arc, entities)
    priors = sum(weighting.priors.get(name, 0) * value for name, value in values.items())
    for name, block in pair_priors(graph, arc, anchors, scorer.priors):
        priors += weighting.of_pairs(name).contributions(block.counts_at(rows, entities))
    found = _Candidates(np.c_[anchors[rows], entities], merits.ravel(), places == tails - 1)
    is_favoured = (best.scores.ravel() - priors > _ROUNDING) & (found.merits > 0)
    return found.at(is_favoured & ~answerer.misfits[entities])
