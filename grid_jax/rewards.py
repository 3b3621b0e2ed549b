"""What a generated body earns (GRiD, Eq. 15), with the predicted fact hidden."""

import numpy as np

from grid_jax import encoding
from grid_jax.candidates import screen
from grid_jax.config import Config
from reasoner.kg.counts import Counts
from reasoner.kg.dataset import Dataset
from reasoner.kg.rule import Rule
from reasoner.storage import Arrays
from reasoner.workers import Workers


class Rewards:
    """Scores bodies on the host. Each canonical rule is counted once."""

    def __init__(self, workers: Workers[Dataset], config: Config) -> None:
        self._workers = workers
        self._config = config
        self._cache: dict[Rule, float] = {}

    def __call__(
        self, heads: np.ndarray, bodies: np.ndarray
    ) -> tuple[np.ndarray, dict[str, float]]:
        """[B] rewards, and the shares of the batch that are valid, distinct and new."""
        rules = [
            encoding.decode(head, body, self._config.max_atoms)
            for head, body in zip(heads.tolist(), bodies, strict=True)
        ]
        valid = [rule for rule in rules if rule]
        new = sorted(set(valid) - self._cache.keys())
        number = min(2 * self._workers.count, len(new))
        shares = [new[start::number] for start in range(number)]
        tasks = [(self._config, share) for share in shares]
        parts = self._workers.map(_rewards, tasks, list(map(len, shares)))
        earned = {
            rule: value
            for share, part in zip(shares, parts, strict=True)
            for rule, value in zip(share, part["rewards"].tolist(), strict=True)
        }
        self._cache.update(sorted(earned.items()))
        found = {"valid": len(valid), "distinct": len(set(valid)), "new": len(new)}
        return (
            np.array([self._cache[rule] if rule else 0 for rule in rules], np.float32),
            {name: count / len(rules) for name, count in found.items()},
        )

    def state(self) -> Arrays:
        """Every rule seen so far: its `heads`, `bodies` and `rewards`."""
        return {
            "heads": np.array([rule.relation for rule in self._cache], np.int32),
            "bodies": encoding.encode(list(self._cache), self._config.max_variables),
            "rewards": np.array(list(self._cache.values())),
        }

    def restore(self, state: Arrays) -> None:
        for head, body, earned in zip(
            state["heads"], state["bodies"], state["rewards"], strict=True
        ):
            rule = encoding.decode(int(head), body, self._config.max_atoms)
            assert rule is not None
            self._cache[rule] = float(earned)


def reward(counts: Counts | None, kind: str) -> float:
    if counts is None:
        return 0.0
    held_out = counts.held_out
    if kind == "sum":
        return held_out.coverage + held_out.confidence + held_out.pca_confidence
    return held_out.quality


def _rewards(dataset: Dataset, task: tuple[Config, list[Rule]]) -> Arrays:
    config, rules = task
    earned = [reward(screen(dataset, rule, config), config.reward) for rule in rules]
    return {"rewards": np.array(earned)}
