"""Algorithm 1's weights: each rule's Score, times alpha if it is graph-like and 1 - alpha if not.

The paper says neither what Score is nor how many rules it keeps. Validation facts choose both,
for each relation.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from reasoner.hooks import Hooks
from reasoner.kg.data.arcs import arc_of
from reasoner.kg.data.dataset import Dataset
from reasoner.kg.data.graph import oriented
from reasoner.kg.fitting.settings import FusionSettings
from reasoner.kg.grounding.counting import FOLDS
from reasoner.kg.mining.scores import SCORES
from reasoner.kg.mining.screening import Candidates, best_counted
from reasoner.kg.mining.training_data import TrainingData
from reasoner.kg.prediction.scoring import Scorer, rank
from reasoner.kg.rules.matrices import Samples, by_relation, decode
from reasoner.kg.rules.rule_set import WeightedRule
from reasoner.kg.rules.weighting import Weight, Weighting
from reasoner.runtime.workers import Workers

_KEPT = (None, 100, 30)  # chains, and as many graph-like rules, for a relation
_MAX_QUERIES = 200  # of a relation
_PRIOR_QUERIES = 20  # what the whole graph's figures count for in a relation's choice


def fuse(
    workers: Workers[TrainingData], samples: Sequence[Samples], config: FusionSettings, hooks: Hooks
) -> list[WeightedRule]:
    """The sampled rules that are kept, by relation and then by falling weight."""
    dataset = workers.context.dataset
    each = by_relation(samples, dataset.graph.num_relations)
    tasks, loads = list(enumerate(each)), list(map(len, each))
    parts = workers.run_stage("count", partial(_count, config), tasks, loads)
    candidates = [found for found, _ in parts]
    hooks.record("too_costly", 1, {"candidates": sum(n for _, n in parts), "dropped": 0})

    sizes = np.array([len(_queries(dataset, r)) for r in range(len(candidates))])
    loads = list(np.minimum(sizes, _MAX_QUERIES) * list(map(len, candidates)))
    counted = list(enumerate(candidates))
    mrr = np.stack(workers.run_stage("validate", partial(_validate, config), counted, loads))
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


def _count(
    config: FusionSettings, data: TrainingData, task: tuple[int, np.ndarray]
) -> tuple[Candidates, int]:
    relation, bodies = task
    decoded = {decode(relation, body, config.max_atoms) for body in np.unique(bodies, axis=0)}
    rules = (rule for rule in decoded if rule and (config.graph_like or rule.shape == "linear"))
    return best_counted(data.grounder, rules, config.max_rules, config)


def _weights(candidates: Candidates, config: FusionSettings) -> np.ndarray:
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
        return oriented(dataset.valid, arc_of(relation))
    return dataset.graph.pairs(relation)[dataset.graph.folds(relation, FOLDS) == 0]


def _validate(
    config: FusionSettings, data: TrainingData, task: tuple[int, Candidates]
) -> np.ndarray:
    """The MRR of each choice on a relation's tail queries."""
    (relation, candidates), dataset, grounder = task, data.dataset, data.grounder
    if not len(dataset.valid):
        grounder = grounder.without_fold(relation, 0, FOLDS)
    queries = np.random.default_rng(relation).permutation(_queries(dataset, relation))
    queries = queries[:_MAX_QUERIES]
    weightings = [
        Weighting({rule: Weight(w) for rule, w in zip(candidates, weights, strict=True) if w})
        for weights in _weights(candidates, config).tolist()
    ]
    ranks = rank(Scorer(grounder, arc_of(relation), weightings), dataset.known, queries)
    return (1 / ranks.mean(axis=2)).sum(axis=1) / max(len(queries), 1)
