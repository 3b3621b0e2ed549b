"""The three evaluations of a rule set on test facts."""

import numpy as np

from reasoner.hooks import Hooks
from reasoner.kg.dataset import Dataset
from reasoner.kg.ranking import rank
from reasoner.kg.rule_set import RuleSet, WeightedRule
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
    relations, sizes = np.unique(dataset.test[:, 1], return_counts=True)
    tasks = [(relation, rules.of(relation)) for relation in relations.tolist()]
    loads = [size * (len(task[1]) + 1) for size, task in zip(sizes, tasks, strict=True)]
    with Workers(dataset, workers) as pool:
        parts = pool.run_stage(hooks or Hooks(), "evaluate", _rank_relation, tasks, loads)
    tails, heads = (
        np.concatenate([np.zeros((0, 2)), *(part[end] for part in parts)])
        for end in ("tail", "head")
    )
    return {
        "standard": summarise(np.concatenate([tails, heads]).mean(axis=1)),
        "tail": summarise(tails.mean(axis=1)),
        "paper": summarise(tails[:, 0]),
    }


def summarise(ranks: np.ndarray) -> Metrics:
    """Each figure is None where there are no queries."""
    values = {"mrr": 1 / ranks} | {f"hits@{k}": ranks <= k for k in (1, 3, 10)}
    means = {name: float(value.mean()) if len(ranks) else None for name, value in values.items()}
    return means | {"queries": len(ranks)}


def _rank_relation(dataset: Dataset, task: tuple[int, list[WeightedRule]]) -> Arrays:
    relation, weighted = task
    pairs = dataset.test[dataset.test[:, 1] == relation][:, [0, 2]]
    rules = [rule.rule for rule in weighted]
    weights = np.array([rule.weights for rule in weighted]).reshape(-1, 2).T
    graph, known = dataset.graph, dataset.known
    return {
        "tail": rank(graph, known, 2 * relation, pairs, rules, weights[:1])[0],
        "head": rank(graph, known, 2 * relation + 1, pairs[:, ::-1], rules, weights[1:])[0],
    }
