"""Negative samples: a few wrong answers for each query, weighted to stand for all of them.

Most are drawn by their present score, since those decide the rank. The others are drawn blindly,
so that a rule that is new to the model is also seen where it is wrong.
"""

from dataclasses import dataclass

import numpy as np

from reasoner.kg.data.labels import inverse
from reasoner.kg.mining.queries import Queries
from reasoner.kg.mining.training_data import TrainingData
from reasoner.kg.prediction.scoring import LAST, Scorer
from reasoner.kg.rules.weighting import Weighting

_BLIND = 0.25  # the share of the negatives
_SOFTENING = 0.7  # multiplies the scores, so that middling candidates are drawn too
_NOISE = 2**17  # Each query takes a window of one long run of random numbers.


@dataclass(frozen=True)
class Negatives:
    """M candidates for each of Q queries. The first is the answer."""

    entities: np.ndarray  # [Q, M] int32
    offsets: np.ndarray  # [Q, M] float32, log of the candidates each stands for; -inf for a gap


def draw_negatives(
    data: TrainingData,
    queries: Queries,
    weighting: Weighting,
    number: int,
    rng: np.random.Generator,
) -> Negatives:
    """About `number` for each query; all candidates, if there are not many more."""
    graph, known, label = data.graph, data.dataset.known, queries.label
    everyone = graph.num_entities <= 2 * number
    frequency = np.sqrt(graph.adjacency(inverse(label)).degree)
    blind = (frequency / frequency.sum() + 1 / graph.num_entities) / 2
    unseen = np.flatnonzero(graph.degrees == 0)
    parts = []
    scorer = Scorer(data.grounder, label, [Weighting() if everyone else weighting])
    for rows, (scores,) in scorer.runs(queries.anchors, queries.hidden):
        anchors, trained = queries.anchors[rows], max(queries.fitted - rows.start, 0)
        scores[graph.adjacency(label).matrix[anchors].nonzero()] = LAST
        scores[trained:][known.adjacency(label).matrix[anchors[trained:]].nonzero()] = LAST
        scores[:, unseen] = LAST
        if everyone:
            entities = np.broadcast_to(np.arange(graph.num_entities), scores.shape)
            parts.append((entities, (scores > LAST).astype(float)))
        else:
            parts.append(_sample(scores, number, blind, rng))
    entities, inclusion = map(np.concatenate, zip(*parts, strict=True))
    offsets = -np.log(inclusion, out=np.full(inclusion.shape, np.inf), where=inclusion > 0)
    return Negatives(
        np.c_[queries.answers, entities].astype(np.int32),
        np.c_[np.zeros(len(queries)), offsets].astype(np.float32),
    )


def _sample(
    scores: np.ndarray, number: int, blind: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """[Q, number] entities, and the chance that each had of being drawn; 0 marks a gap.

    Scores with Gumbel noise are cut at a threshold, which gives each chance in closed form.
    """
    (num_rows, size), draws = scores.shape, round(_BLIND * number)
    top = number - draws
    noise = (rng.gumbel(size=size + _NOISE) / _SOFTENING).astype(np.float32)
    entities, thresholds = np.empty((num_rows, number), np.int64), np.empty((num_rows, 1))
    for row, shift in enumerate(rng.integers(0, _NOISE, (num_rows,))):
        keys = scores[row] + noise[shift : shift + size]
        best = _highest(keys, top + 1)
        entities[row, :top], thresholds[row] = best[1:], keys[best[0]]
    entities[:, top:] = rng.choice(size, (num_rows, draws), p=blind)
    entities.sort(axis=1)
    drawn = np.take_along_axis(scores, entities, axis=1)
    rates = np.exp(np.minimum(_SOFTENING * (drawn - thresholds), 10))
    inclusion = -np.expm1(draws * np.log1p(-blind[entities]) - rates)
    inclusion[:, 1:][entities[:, 1:] == entities[:, :-1]] = 0
    return entities, inclusion * (drawn > LAST)


def _highest(keys: np.ndarray, number: int) -> np.ndarray:
    """Where the `number` highest keys are, the lowest of them first.

    The maxima of groups give a bound that few keys pass, which is faster than a partition of all.
    """
    group = max(1, min(32, len(keys) // (4 * number)))
    maxima = keys[: len(keys) // group * group].reshape(group, -1).max(axis=0)
    passed = np.flatnonzero(keys >= np.partition(maxima, -number)[-number])
    return passed[keys[passed].argpartition(-number)[-number:]]
