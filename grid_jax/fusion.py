"""Algorithm 1's weights: each rule's Score, times alpha if it is graph-like and 1 - alpha if not.

The paper says neither what Score is nor how many rules it keeps. Validation facts choose both,
for each relation.
"""

import numpy as np

from grid_jax.candidates import Candidates
from grid_jax.config import Config
from grid_jax.scores import SCORES
from reasoner.kg.counts import FOLDS
from reasoner.kg.dataset import Dataset
from reasoner.kg.graph import oriented
from reasoner.kg.ranking import rank
from reasoner.kg.rule_set import WeightedRule
from reasoner.kg.scoring import Weight, Weighting
from reasoner.storage import Arrays
from reasoner.workers import Workers

_KEPT = (None, 100, 30)  # chains, and as many graph-like rules, for a relation
_MAX_QUERIES = 200  # of a relation
_PRIOR_QUERIES = 20  # what the whole graph's figures count for in a relation's choice


def fuse(
    workers: Workers[Dataset], candidates: list[Candidates], config: Config
) -> list[WeightedRule]:
    """The rules that are kept, by relation and then by falling weight."""
    dataset = workers.context
    sizes = np.array([len(_queries(dataset, r)) for r in range(len(candidates))])
    tasks = [(config, relation, found) for relation, found in enumerate(candidates)]
    loads = [
        min(size, _MAX_QUERIES) * len(found) for size, found in zip(sizes, candidates, strict=True)
    ]
    parts = workers.run_stage("validate", _validate, tasks, loads)

    mrr = np.stack([part["mrr"] for part in parts])  # [relations, choices]
    overall = sizes @ mrr / max(sizes.sum(), 1)
    merits = np.minimum(sizes, _MAX_QUERIES)[:, None] * mrr + _PRIOR_QUERIES * overall
    rules = []
    for found, choice in zip(candidates, merits.argmax(axis=1), strict=True):
        weights = _weights(found, config)[choice].tolist()
        weighted = [
            WeightedRule(rule, counts, "diffusion", (weight, weight))
            for (rule, counts), weight in zip(found.items(), weights, strict=True)
            if weight > 0
        ]
        rules += sorted(weighted, key=lambda rule: -rule.weights[0])
    return rules


def _weights(candidates: Candidates, config: Config) -> np.ndarray:
    """[choices, rules] for each Score and each number of rules."""
    linear = np.array([rule.shape == "linear" for rule in candidates], bool)
    choices = []
    for name in SCORES if config.score == "auto" else [config.score]:
        scores = np.array([SCORES[name](counts) for counts in candidates.values()])
        order = np.argsort(-scores, kind="stable")
        for kept in _KEPT:
            weights = np.zeros(len(scores))
            for group, share in ((linear, 1 - config.alpha), (~linear, config.alpha)):
                best = order[group[order]][:kept]
                weights[best] = share * scores[best]
            choices.append(weights)
    return np.array(choices)


def _queries(dataset: Dataset, relation: int) -> np.ndarray:
    """[N, 2] validation facts, or a fold of the training facts where the data set has none."""
    if len(dataset.valid):
        return oriented(dataset.valid, 2 * relation)
    return dataset.graph.pairs(relation)[dataset.graph.folds(relation, FOLDS) == 0]


def _validate(dataset: Dataset, task: tuple[Config, int, Candidates]) -> Arrays:
    """The MRR of each choice on a relation's tail queries."""
    config, relation, candidates = task
    graph = dataset.graph if len(dataset.valid) else dataset.graph.without_fold(relation, 0, FOLDS)
    queries = np.random.default_rng(relation).permutation(_queries(dataset, relation))[
        :_MAX_QUERIES
    ]
    weightings = [
        Weighting({rule: Weight(w) for rule, w in zip(candidates, weights, strict=True) if w})
        for weights in _weights(candidates, config).tolist()
    ]
    ranks = rank(graph, dataset.known, 2 * relation, queries, weightings)
    return {"mrr": (1 / ranks.mean(axis=2)).sum(axis=1) / max(len(queries), 1)}
