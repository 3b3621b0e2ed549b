"""The three evaluations of a rule set on test facts."""

from collections.abc import Callable

import numpy as np

from reasoner.hooks import Hooks
from reasoner.kg.dataset import Dataset
from reasoner.kg.graph import oriented
from reasoner.kg.ranking import rank
from reasoner.kg.rule_set import RuleSet
from reasoner.kg.scoring import Weighting
from reasoner.storage import Arrays
from reasoner.workers import Workers

Metrics = dict[str, float | None]


def evaluate(
    dataset: Dataset, rules: RuleSet, *, hooks: Hooks | None = None, workers: int | None = None
) -> dict[str, Metrics]:
    """Ranks every test fact, with rules grounded on training facts and all splits filtered.

    Returns:
        `mrr`, `hits@1`, `hits@3`, `hits@10` and `queries` under each of `standard` (head and tail
        queries, ties at their mean rank), `tail` (tail queries only) and `paper` (tail queries,
        ties at their best rank, as in GRiD).
    """
    parts = rank_test_facts(dataset, rules.weighting, hooks or Hooks(), workers)
    tails, heads = (np.concatenate([np.zeros((0, 2)), *parts[end::2]]) for end in (0, 1))
    return {
        "standard": summarise(np.concatenate([tails, heads]).mean(axis=1)),
        "tail": summarise(tails.mean(axis=1)),
        "paper": summarise(tails[:, 0]),
    }


def rank_test_facts(
    dataset: Dataset, weighting: Callable[[int], Weighting], hooks: Hooks, workers: int | None
) -> list[np.ndarray]:
    """[N, 2] best and worst ranks: of the tails, then the heads, of each relation with tests."""
    relations, sizes = np.unique(dataset.test[:, 1], return_counts=True)
    labels = [2 * relation + end for relation in relations.tolist() for end in (0, 1)]
    tasks = [(label, weighting(label)) for label in labels]
    loads = sizes.repeat(2) * [len(task[1].rules) + 1 for task in tasks]
    with Workers(dataset, workers) as pool:
        parts = pool.run_stage(hooks, "evaluate", _rank_label, tasks, loads.tolist())
    return [part["ranks"] for part in parts]


def summarise(ranks: np.ndarray) -> Metrics:
    """Each figure is None where there are no queries."""
    values = {"mrr": 1 / ranks} | {f"hits@{k}": ranks <= k for k in (1, 3, 10)}
    means = {name: float(value.mean()) if len(ranks) else None for name, value in values.items()}
    return means | {"queries": len(ranks)}


def _rank_label(dataset: Dataset, task: tuple[int, Weighting]) -> Arrays:
    label, weighting = task
    queries = oriented(dataset.test, label)
    return {"ranks": rank(dataset.graph, dataset.known, label, queries, [weighting])[0]}
