"""Evidence for the network. Workers gather the next lot while the device trains on those before."""

from collections.abc import Callable
from functools import cache, partial
from itertools import pairwise
from typing import Any

import jax
import numpy as np

from grid_jax.ranker.model import Inputs
from grid_jax.ranker.settings import RankerSettings
from grid_jax.ranker.steps import Batch
from reasoner.kg.data.arcs import X, Y, arc_of, relation_of
from reasoner.kg.fitting.network_examples import Lessons, Task, lessons
from reasoner.kg.mining.training_data import TrainingData
from reasoner.kg.prediction.network.evidence import joined
from reasoner.kg.prediction.network.surroundings import Surroundings
from reasoner.kg.rules.rule_set import RuleSet
from reasoner.runtime.workers import Workers

# Each lot's end as a share of the queries, and its start as a share of the steps.
_LOTS = ((0.25, 0.0), (1.0, 0.1))
_VALIDATION = 10_000  # queries
_TASK = 4000  # queries, at most
_COUNTED = 256  # the largest relations, whose numbers of facts describe a node


class Feed:
    """Which lots a step draws from is fixed, so a result does not depend on how fast they come."""

    def __init__(
        self, workers: Workers[TrainingData], rules: RuleSet, config: RankerSettings
    ) -> None:
        self._workers, self._config, data = workers, config, workers.context
        self._around, self._weighting = Surroundings(data.graph), cache(rules.weighting)
        largest = np.sort(np.argsort(-data.graph.sizes, kind="stable")[:_COUNTED])
        self.counted = np.stack([arc_of(largest, X), arc_of(largest, Y)], axis=1).ravel()
        self._arcs = [arc_of(r, end) for r in data.heads if data.sizes[r] for end in (X, Y)]
        self._fitted = self._shared(data.sizes, config.network_queries)
        valid = np.bincount(data.dataset.valid[:, 1], minlength=len(data.sizes))
        self._validating = self._shared(valid, _VALIDATION)
        self.can_validate = any(self._validating)
        self._coming: list[Callable[[], list[Lessons | None] | None]] = []
        self._pool: tuple[int, Lessons | None] = 0, None

    def is_ready(self, step: int) -> bool:
        """Whether the lots of a step are there. If not, it has waited for a second."""
        if not self._coming:
            spans = pairwise([0, *(share for share, _ in _LOTS)])
            self._coming = [self._start(self.training(*span)) for span in spans]
        wanted = sum(step >= start * self._config.network_steps for _, start in _LOTS)
        while self._pool[0] < wanted:
            if (found := self._coming[self._pool[0]]()) is None:
                return False
            self._pool = self._pool[0] + 1, _joined([self._pool[1], *found])
        return True

    @property
    def pool(self) -> Lessons | None:
        return self._pool[1]

    def validation(self, wait: Callable[[], object]) -> Lessons | None:
        """It calls `wait` every second until they are there."""
        own = ((arc, self._fitted[relation_of(arc)]) for arc in self._arcs)
        tasks = [self._task(arc, slice(first, None)) for arc, first in own]
        collect = self._start([task for task in tasks if task.validating])
        while (found := collect()) is None:
            wait()
        return _joined(found)

    def batch(self, source: Lessons, rows: np.ndarray) -> Batch:
        """Gaps fill it up to a whole batch, with as many queries for each device."""
        groups = jax.device_count()
        size = -(-self._config.network_batch_size // groups) * groups
        filled = np.r_[rows, np.zeros(size - len(rows), int)]
        own = source.evidence.at(filled)
        degrees = self._around.degrees(own.nodes, own.arcs, own.lost)
        if len(self.counted) < degrees.shape[1]:
            degrees = degrees[:, self.counted]
        dense = degrees.toarray().reshape(*own.nodes.shape, -1)
        arcs, ends, edges = (each.astype(np.int32) for each in (own.arcs, own.ends, own.edges))
        weights = source.weights[filled] * (np.arange(size) < len(rows))
        arrays: tuple[Any, ...] = (
            arcs,
            own.features,
            dense,
            own.log_shares,
            ends,
            edges,
            source.answers[filled],
            weights,
        )
        *inputs, answers, grouped = (a.reshape(groups, -1, *a.shape[1:]) for a in arrays)
        return Batch(Inputs(*inputs), answers, grouped)

    def _shared(self, sizes: np.ndarray, total: int) -> list[int]:
        """By relation, the queries of each direction: in proportion to its size."""
        sizes = sizes * np.isin(np.arange(len(sizes)), relation_of(np.array(self._arcs, int)))
        return np.ceil(sizes * min(total / max(2 * sizes.sum(), 1), 1)).astype(int).tolist()

    def training(self, low: float, high: float) -> list[Task]:
        """Of the training queries between two shares of them."""
        tasks = []
        for arc in self._arcs:
            first, last = (round(self._fitted[relation_of(arc)] * share) for share in (low, high))
            starts = range(first, last, _TASK)
            tasks += [self._task(arc, slice(at, min(at + _TASK, last))) for at in starts]
        return tasks

    def _task(self, arc: int, rows: slice) -> Task:
        numbers = self._fitted[relation_of(arc)], self._validating[relation_of(arc)]
        return Task(arc, self._weighting(arc), *numbers, rows)

    def _start(self, tasks: list[Task]) -> Callable[[], list[Lessons | None] | None]:
        sizes = [t.validating if t.rows.stop is None else t.rows.stop - t.rows.start for t in tasks]
        return self._workers.start(
            partial(lessons, self._config, self._config.window), tasks, sizes
        )


def _joined(several: list[Lessons | None]) -> Lessons | None:
    if not (found := [each for each in several if each and len(each.answers)]):
        return None
    evidence, *columns, asked = zip(*found, strict=True)
    answers, weights, rivals = map(np.concatenate, columns)
    return Lessons(joined(evidence), answers, weights, rivals, sum(asked))
