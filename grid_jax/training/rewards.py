"""What a generated body earns (GRiD, Eq. 15), with the predicted fact hidden."""

from functools import partial

import numpy as np

from grid_jax.training.settings import ReinforceSettings
from reasoner.kg.mining.screening import screen
from reasoner.kg.mining.training_data import TrainingData
from reasoner.kg.rules.counts import Counts
from reasoner.kg.rules.matrices import Samples, decode, encode
from reasoner.kg.rules.rule import Rule
from reasoner.runtime.storage import Arrays
from reasoner.runtime.workers import Workers

_RULES = 8  # in a task. Neighbours have one head, so they hide the same facts.


class Rewards:
    """Scores bodies on the host. Each canonical rule is counted once."""

    def __init__(self, workers: Workers[TrainingData], config: ReinforceSettings) -> None:
        self._workers, self._config, self.shares = workers, config, workers.context.shares
        self._index: dict[Rule | None, float] = {}  # of the table so far

    def __call__(
        self, samples: Samples, seen: Arrays
    ) -> tuple[np.ndarray, Arrays, dict[str, float]]:
        """[B] rewards, the `table` with the new rules, and the valid, distinct and new shares."""
        later = {name: column[len(self._index) :] for name, column in seen.items()}
        self._index.update(
            zip(self._decode(later["heads"], later["bodies"]), later["rewards"], strict=True)
        )
        rules = self._decode(*samples)
        valid = [rule for rule in rules if rule]
        new = sorted({rule for rule in valid if rule not in self._index})
        tasks = [new[start : start + _RULES] for start in range(0, len(new), _RULES)]
        score = partial(_rewards, self._config)
        parts = self._workers.run_stage("", score, tasks, list(map(len, tasks)))
        earned = dict(sorted(pair for part in parts for pair in part.items()))
        self._index.update(earned.items())
        found = {"valid": len(valid), "distinct": len(set(valid)), "new": len(new)}
        return (
            np.array([self._index.get(rule, 0) for rule in rules], np.float32),
            {name: np.r_[seen[name], column] for name, column in self.table(earned).items()},
            {name: count / len(rules) for name, count in found.items()},
        )

    def table(self, earned: dict[Rule, float]) -> Arrays:
        """Rules with their rewards, as a checkpoint holds them."""
        return {
            "heads": np.array([rule.relation for rule in earned], np.int32),
            "bodies": encode(list(earned), self._config.max_variables),
            "rewards": np.array(list(earned.values())),
        }

    def _decode(self, heads: np.ndarray, bodies: np.ndarray) -> list[Rule | None]:
        return list(map(partial(decode, max_atoms=self._config.max_atoms), heads.tolist(), bodies))


def reward(counts: Counts | None, kind: str) -> float:
    if counts is None:
        return 0.0
    held_out = counts.held_out
    if kind == "sum":
        return held_out.coverage + held_out.confidence + held_out.pca_confidence
    return held_out.quality


def _rewards(config: ReinforceSettings, data: TrainingData, rules: list[Rule]) -> dict[Rule, float]:
    return {rule: reward(screen(data.grounder, rule, config), config.reward) for rule in rules}
