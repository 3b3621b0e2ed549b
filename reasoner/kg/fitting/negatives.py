"""Negative samples: a few wrong answers for each query, weighted to stand for all of them.

Most are drawn by their present score, since those decide the rank. The others are drawn blindly,
so that a rule that is new to the model is also seen where it is wrong.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from reasoner.kg.data.arcs import inverse
from reasoner.kg.data.space import Column, found_in
from reasoner.kg.fitting.cells import Cells, Feature, joined
from reasoner.kg.mining.queries import Queries
from reasoner.kg.mining.training_data import TrainingData
from reasoner.kg.prediction.ranking import LAST, highest
from reasoner.kg.prediction.rows import Base, Row
from reasoner.kg.prediction.scoring import Scorer
from reasoner.kg.prediction.sums import Sums
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.weighting import Weighting

FEW_ENTITIES = 128  # All of so few are taken, and none is drawn.

_BLIND = 0.25  # the share of the negatives
_SOFTENING = 0.7  # multiplies the scores, so that middling candidates are drawn too
_NOISE = 2**15  # Each query takes a window of one long run of random numbers.


@dataclass(frozen=True)
class Negatives:
    """M candidates for each of Q queries. The first is the answer."""

    entities: np.ndarray  # [Q, M] int32
    offsets: np.ndarray  # [Q, M] float32, log of the candidates each stands for; -inf for a gap
    # What the terms that drew them say about them, so that none is grounded twice.
    found: dict[Rule | str, Feature] = field(default_factory=dict)
    work: dict[Rule, float] = field(default_factory=dict)
    predictions: dict[Rule | str, float] = field(default_factory=dict)  # by `Queries.shares`


def draw_negatives(
    data: TrainingData,
    queries: Queries,
    weighting: Weighting,
    number: int,
    rng: np.random.Generator,
    all_up_to: int = FEW_ENTITIES,
) -> Negatives:
    """About `number` for each query; all candidates, if there are not many more or `all_up_to`."""
    scorer = Scorer(data.grounder, queries.arc, [weighting])
    sampler = _Sampler(data, queries, scorer.base, number, max(2 * number, all_up_to), rng)
    entities, offsets = sampler.entities, sampler.offsets
    found: dict[Rule | str, list[Feature]] = defaultdict(list)
    predictions: dict[Rule | str, float] = defaultdict(float)
    for batch in scorer.batches(queries.anchors, queries.hidden, scorer.terms):
        span = batch.span
        sampler.draw(span, batch.sums[0])
        cells = Cells(entities[span], offsets[span] > -np.inf, data.graph.num_entities)
        for term, rows, block in batch.firings:
            reached, counts = cells.look_up(rows, block)
            found[term].append((reached + span.start * entities.shape[1], counts))
            predictions[term] += block.row_sizes() @ queries.shares[span][rows]
        batch.firings.clear()
    features = {term: joined(found[term]) for term in (*scorer.grounded, *found)}
    return Negatives(entities, offsets, features, scorer.work, predictions)


class _Sampler:
    """Fills `entities` and `offsets`. A row's draw does not depend on how rows are batched."""

    def __init__(
        self,
        data: TrainingData,
        queries: Queries,
        base: Base,
        number: int,
        all_up_to: int,
        rng: np.random.Generator,
    ) -> None:
        graph, arc, size = data.graph, queries.arc, data.graph.num_entities
        self._true, first = graph.adjacency(arc).each(queries.anchors), queries.fitted
        held_out = data.dataset.held_out.adjacency(arc).each(queries.anchors[first:])
        self._true[first:] = map(np.append, self._true[first:], held_out)
        self._everyone = size <= all_up_to
        shape = len(queries), 1 + (size if self._everyone else number)
        self.entities, self.offsets = np.empty(shape, np.int32), np.zeros(shape, np.float32)
        self.entities[:, 0] = queries.answers
        if self._everyone:
            self.entities[:, 1:] = np.arange(size)
            return
        # Half of the blind draws are even, and half go by the root of an answer's frequency.
        answers, self._draws = graph.adjacency(inverse(arc)).degree, round(_BLIND * number)
        roots, blind = np.sqrt(answers.values), (len(queries), self._draws)
        self._usual, self._top = Column(answers.space, roots / roots.sum()), number - self._draws
        usual = rng.choice(answers.space.ids, blind, p=self._usual.values)
        self.entities[:, -self._draws :] = np.where(
            rng.random(blind) < 0.5, usual, rng.integers(size, size=blind)
        )
        self._noise = data.grounder.cache.get(_noise, partial(_noise, size), 4 * (size + _NOISE))
        self._shifts = rng.integers(0, _NOISE, len(queries)).tolist()
        if not base.is_small:
            # The highest noisy scores of the unlisted entities are the first arrivals of a Poisson
            # process, so they can be drawn without looking at the others.
            arrivals = len(queries), 2 * number
            self._unlisted, mass = base.draw(rng.random(arrivals), _SOFTENING)
            times = rng.exponential(size=arrivals).cumsum(axis=1) / mass
            self._unlisted_keys = base.bar - np.log(times) / _SOFTENING

    def draw(self, rows: slice, sums: Sums) -> None:
        entities = self.entities[rows, 1:]
        scores, thresholds = np.empty(entities.shape), np.zeros((len(entities), 1))
        for at, row in enumerate(sums):
            row.rule_out(self._true[rows.start + at])
            if not self._everyone:
                entities[at, : self._top], thresholds[at] = self._best(rows.start + at, row)
                entities[at].sort()
            scores[at] = row.scores.take(entities[at])
        inclusion = (scores > LAST) * 1.0
        if not self._everyone:
            missed = self._draws * np.log1p(-(self._usual[entities] + 1 / sums.base.size) / 2)
            rates = np.exp(np.minimum(_SOFTENING * (scores - thresholds), 10))
            inclusion *= -np.expm1(missed - rates)
            inclusion[:, 1:][entities[:, 1:] == entities[:, :-1]] = 0
        logs = np.log(inclusion, out=np.full(inclusion.shape, np.inf), where=inclusion > 0)
        self.offsets[rows, 1:] = -logs

    def _best(self, query: int, row: Row) -> tuple[np.ndarray, float]:
        """Scores with Gumbel noise are cut at a threshold, so each chance has a closed form."""
        (entities, scores), shift = row.listed(), self._shifts[query]
        keys = scores + self._noise[shift : shift + len(scores)]
        best = highest(keys, min(self._top + 1, len(keys)))
        if entities is None:
            return best[:-1], keys[best[-1]]
        others, other_keys = self._unlisted[query], self._unlisted_keys[query]
        is_unlisted = found_in(entities, others) == len(entities)
        keys = np.concatenate([keys[best], np.where(is_unlisted, other_keys, -np.inf)])
        order = np.argsort(-keys)[: self._top + 1]
        # Nothing is known of those after the last arrival. A repeat marks a gap.
        threshold = max(keys[order[-1]], other_keys[-1])
        drawn = np.concatenate([entities[best], others])[order[:-1]]
        return np.where(keys[order[:-1]] > threshold, drawn, self.entities[query, -1]), threshold


def _noise(size: int) -> np.ndarray:
    return (np.random.default_rng(0).gumbel(size=size + _NOISE) / _SOFTENING).astype(np.float32)
