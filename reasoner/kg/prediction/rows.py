"""The scores of one query, at a cost that follows the candidates which its terms reach.

Any other candidate keeps its *base* score, which is the same in all queries of an arc.
"""

from functools import cached_property

import numpy as np

from reasoner.kg.data.space import distinct, found_in
from reasoner.kg.prediction.ranking import LAST, highest

FEW_ENTITIES = 2**16  # All of so few are looked at sooner than those that were reached.

_LEADERS, _GROUP = 256, 16
_CROWDED = 8  # A row is handled as a whole once it has reached one in so many entities.
_RARE = 0.1  # the chance of a draw, below which Poisson's law stands for Bernoulli's


class Base:
    """Its *leaders* have the highest scores. None of the others is above the `bar`."""

    def __init__(self, scores: np.ndarray) -> None:
        self.scores, self.size = scores, len(scores)  # [E] float32
        self.is_small = self.size <= FEW_ENTITIES
        self.spare: list[np.ndarray] = []  # copies of the scores, for rows to use
        self._ends: dict[float, tuple[np.ndarray, np.ndarray]] = {}

    @cached_property
    def leaders(self) -> np.ndarray:
        return np.sort(highest(self.scores, min(_LEADERS, self.size))).astype(np.int32)

    @cached_property
    def bar(self) -> float:
        return float(self.scores[self.leaders].min())

    @cached_property
    def total(self) -> float:
        return float(self.masses(self.scores).sum(dtype=float))

    def masses(self, scores: np.ndarray, power: float = 1) -> np.ndarray:
        """The exponentials of some base scores, relative to the bar. A leader has 1."""
        masses = (scores - np.float32(self.bar)).clip(-80, 0)
        masses *= np.float32(power)
        return np.exp(masses, out=masses)

    def draw(self, draws: np.ndarray, power: float = 1) -> tuple[np.ndarray, float]:
        """For each uniform number, an entity in proportion to its mass; and the sum of all."""
        if power not in self._ends:
            # A running sum is slow, so it goes over groups of entities.
            masses = np.zeros((_GROUP, -(-self.size // _GROUP)), np.float32)
            masses.ravel()[: self.size] = self.masses(self.scores, power)
            self._ends = {power: (masses, np.r_[0, masses.sum(axis=0).cumsum(dtype=float)])}
        masses, ends = self._ends[power]
        groups = ends.searchsorted(points := draws * ends[-1], "right").clip(1, len(ends) - 1) - 1
        members = (masses[:-1, groups].cumsum(axis=0) <= points - ends[groups]).sum(axis=0)
        return np.minimum(members * masses.shape[1] + groups, self.size - 1), float(ends[-1])


class Row:
    """`scores`, [E], are those of the `base` but at the `touched` entities.

    The *listed* entities are the base's leaders and all that differ from it; of a small graph, all.
    """

    __slots__ = ("_listed", "_touched", "base", "scores")

    def __init__(self, base: Base, scores: np.ndarray, touched: list[np.ndarray]) -> None:
        self.base, self.scores, self._touched = base, scores, touched
        self._listed: np.ndarray | None = None

    def rule_out(self, entities: np.ndarray) -> None:
        self.scores[entities] = LAST
        self._touched.append(entities)
        self._listed = None

    def reset(self) -> None:
        """Gives `scores` the base's values again."""
        if self.base.is_small or self._is_crowded():
            self.scores[:] = self.base.scores
        elif self._listed is not None:
            self.scores[self._listed] = self.base.scores.take(self._listed)
        else:
            for entities in self._touched:
                self.scores[entities] = self.base.scores.take(entities)

    def listed(self) -> tuple[np.ndarray | None, np.ndarray]:
        """Those entities, sorted, or None for all; and their scores."""
        base = self.base
        if base.is_small:
            return None, self.scores
        if self._listed is None:
            if self._is_crowded():
                differs = self.scores != base.scores
                differs[base.leaders] = True
                self._listed = np.flatnonzero(differs)
            else:
                touched = np.concatenate([base.leaders, *self._touched], dtype=np.int32)
                touched = distinct(touched, base.size).astype(np.intp)
                differs = self.scores.take(touched) != base.scores.take(touched)
                differs[touched.searchsorted(base.leaders)] = True
                self._listed = touched[differs]
        return self._listed, self.scores.take(self._listed)

    def best(self, number: int) -> np.ndarray:
        """The entities with the highest scores, from the top down; of equal ones, the first."""
        entities, scores = self.listed()
        if entities is not None and number <= len(entities):
            places = highest(scores, number)
            if scores[places[-1]] > self.base.bar:
                return entities[places]
        return highest(self.scores, number)

    def places(self, score: float) -> tuple[int, int]:
        """The best and the worst rank of another candidate with that score."""
        scores = self.scores if self.base.is_small or score <= self.base.bar else self.listed()[1]
        above, level = np.count_nonzero(scores > score), np.count_nonzero(scores >= score)
        return 1 + int(above), 1 + int(level)

    def log_total(self) -> float:
        """The `logsumexp` of all scores."""
        (entities, scores), base = self.listed(), self.base
        top = max(scores.max(), np.float32(-1e30))
        shifted = np.maximum(scores, top - np.float32(50))  # Denormal numbers are very slow.
        shifted -= top
        total = float(top) + np.log(np.exp(shifted, out=shifted).sum(), dtype=float)
        if entities is None or len(entities) == base.size:
            return total
        rest = base.total - base.masses(base.scores.take(entities)).sum(dtype=float)
        return float(np.logaddexp(total, base.bar + np.log(max(rest, 1e-300))))

    def draw(self, weight: float, floor: float, rng: np.random.Generator) -> np.ndarray:
        """Takes each entity with a chance of `weight` times its softmax share, plus `floor`."""
        (entities, scores), base, total = self.listed(), self.base, self.log_total()
        if entities is not None and base.bar - total > np.log(_RARE / weight):
            entities, scores = None, self.scores
        chances = weight * np.exp((scores - np.float32(total)).clip(-50)) + floor
        taken = np.flatnonzero((rng.random(len(scores), np.float32) < chances) & (scores > LAST))
        if entities is None:
            return taken
        likely = base.draw(rng.random(rng.poisson(weight * base.total * np.exp(base.bar - total))))
        others = np.r_[likely[0], rng.integers(base.size, size=rng.poisson(floor * base.size))]
        return np.union1d(entities[taken], others[found_in(entities, others) == len(entities)])

    def _is_crowded(self) -> bool:
        return _CROWDED * sum(map(len, self._touched)) > self.base.size
