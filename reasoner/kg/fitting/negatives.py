"""Negative samples: a few wrong answers for each query, weighted to stand for all of them.

Most are drawn by their present score, since those decide the rank. The others are drawn blindly,
so that a rule that is new to the model is also seen where it is wrong.
"""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from reasoner.kg.data.arcs import inverse
from reasoner.kg.fitting.cells import Cells, Feature, joined
from reasoner.kg.mining.queries import Queries
from reasoner.kg.mining.training_data import TrainingData
from reasoner.kg.prediction.ranking import LAST, highest
from reasoner.kg.prediction.scoring import Scorer
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.weighting import Weighting

FEW_ENTITIES = 128  # All of so few are taken, and none is drawn.

_BLIND = 0.25  # the share of the negatives
_SOFTENING = 0.7  # multiplies the scores, so that middling candidates are drawn too
_NOISE = 2**15  # Each query takes a window of one long run of random numbers.
_FIRST_ROWS = 64  # which show how many fit into the memory
_ENTRY_BYTES = 16  # of a block, with its share of the temporaries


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
    sampler = _Sampler(data, queries, number, max(2 * number, all_up_to), rng)
    entities, offsets = sampler.entities, sampler.offsets
    found: dict[Rule | str, list[Feature]] = defaultdict(list)
    predictions: dict[Rule | str, float] = defaultdict(float)
    start, size = 0, _FIRST_ROWS
    while start < len(queries):
        batch = slice(start, min(start + min(size, scorer.batch), len(queries)))
        firings = list(scorer.ground(queries.anchors[batch], queries.hidden[batch]))
        for rows, (scores,) in scorer.add_up(queries.anchors[batch], firings):
            sampler.draw(slice(start + rows.start, start + rows.stop), scores)
        cells = Cells(entities[batch], offsets[batch] > -np.inf, data.graph.num_entities)
        for term, rows, block in firings:
            reached, counts = cells.look_up(rows, block)
            found[term].append((reached + start * entities.shape[1], counts))
            predictions[term] += block.row_sizes() @ queries.shares[batch][rows]
        row_bytes = _ENTRY_BYTES * sum(block.size for *_, block in firings) / (batch.stop - start)
        start, size = batch.stop, max(1, int(data.grounder.memory // (row_bytes + 1)))
        del firings
    features = {term: joined(found[term]) for term in (*scorer.grounded, *found)}
    return Negatives(entities, offsets, features, scorer.work, predictions)


class _Sampler:
    """Fills `entities` and `offsets`. A row's draw does not depend on how rows are batched."""

    def __init__(
        self,
        data: TrainingData,
        queries: Queries,
        number: int,
        all_up_to: int,
        rng: np.random.Generator,
    ) -> None:
        graph, arc, size = data.graph, queries.arc, data.graph.num_entities
        self._anchors, self._fitted = queries.anchors, queries.fitted
        self._true = graph.adjacency(arc), data.dataset.known.adjacency(arc)
        self._everyone = size <= all_up_to
        shape = len(queries), 1 + (size if self._everyone else number)
        self.entities, self.offsets = np.empty(shape, np.int32), np.zeros(shape, np.float32)
        self.entities[:, 0] = queries.answers
        if self._everyone:
            self.entities[:, 1:] = np.arange(size)
            return
        frequency = np.sqrt(graph.adjacency(inverse(arc)).degree)
        blind, draws = (frequency / frequency.sum() + 1 / size) / 2, round(_BLIND * number)
        self._top, self._log_missed = number - draws, draws * np.log1p(-blind)
        self.entities[:, -draws:] = rng.choice(size, (len(queries), draws), p=blind)
        self._noise = (rng.gumbel(size=size + _NOISE) / _SOFTENING).astype(np.float32)
        self._shifts = rng.integers(0, _NOISE, len(queries)).tolist()

    def draw(self, rows: slice, scores: np.ndarray) -> None:
        """`scores`, [rows, E], is overwritten."""
        for row, own in enumerate(scores, rows.start):
            true, anchor = self._true[row >= self._fitted].matrix, self._anchors[row]
            own[true.indices[true.indptr[anchor] : true.indptr[anchor + 1]]] = LAST
        inclusion = (scores > LAST) * 1.0 if self._everyone else self._sample(rows, scores)
        logs = np.log(inclusion, out=np.full(inclusion.shape, np.inf), where=inclusion > 0)
        self.offsets[rows, 1:] = -logs

    def _sample(self, rows: slice, scores: np.ndarray) -> np.ndarray:
        """The chance that each negative had of being drawn; 0 marks a gap.

        Scores with Gumbel noise are cut at a threshold, which gives each chance in closed form.
        """
        entities, thresholds = self.entities[rows, 1:], np.empty((len(scores), 1))
        for row, shift in enumerate(self._shifts[rows]):
            keys = scores[row] + self._noise[shift : shift + scores.shape[1]]
            best = highest(keys, self._top + 1)
            entities[row, : self._top], thresholds[row] = best[:-1], keys[best[-1]]
        entities.sort(axis=1)
        drawn = np.take_along_axis(scores, entities, axis=1)
        rates = np.exp(np.minimum(_SOFTENING * (drawn - thresholds), 10))
        inclusion = -np.expm1(self._log_missed[entities] - rates)
        inclusion[:, 1:][entities[:, 1:] == entities[:, :-1]] = 0
        return inclusion * (drawn > LAST)
