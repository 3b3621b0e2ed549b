"""The bodies on which the denoiser is pre-trained."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from grid_jax import encoding
from grid_jax.config import Config
from grid_jax.walks import Edges, Walks, augment, closed_walks
from grid_jax.weights.queries import typical_facts
from reasoner.kg.counts import count
from reasoner.kg.dataset import Dataset
from reasoner.kg.graph import Graph
from reasoner.kg.rule import Rule
from reasoner.storage import Arrays
from reasoner.workers import Workers

_MAX_ROUNDS = 40  # of tries for each walk sought, where few walks close


@dataclass(frozen=True)
class Corpus:
    """N distinct rules."""

    heads: np.ndarray  # [N] int32
    bodies: np.ndarray  # [N, S, S] int16
    weights: np.ndarray  # [N] the chance of being drawn for training; more, the more walks it has
    quality: np.ndarray  # [N] min-max normalised coverage + confidence; NaN if not counted

    @staticmethod
    def empty() -> "Corpus":
        return Corpus(*[np.zeros(0)] * 4)

    def __len__(self) -> int:
        return len(self.heads)


def examples(dataset: Dataset, relation: int, config: Config) -> np.ndarray:
    """[N, 2] the facts that rules should explain."""
    if config.method == "paper":
        return dataset.graph.pairs(relation)
    return typical_facts(dataset, relation)


def relation_shares(dataset: Dataset, config: Config) -> np.ndarray:
    """[R] each relation's part of a budget: more for a large one, but less than in proportion."""
    relations = range(dataset.graph.num_relations)
    roots = np.sqrt([len(examples(dataset, relation, config)) for relation in relations])
    return roots / roots.sum()


def build_corpus(workers: Workers[Dataset], config: Config) -> Corpus:
    shares = relation_shares(workers.context, config)
    tasks = [(config, relation, share) for relation, share in enumerate(shares.tolist())]
    parts = workers.run_stage("corpus", _relation_corpus, tasks, shares.tolist())

    sizes = np.array([len(part["weights"]) for part in parts])
    heads = np.repeat(np.arange(len(parts), dtype=np.int32), sizes)
    bodies, weights, quality = (
        np.concatenate([part[name] for part in parts]) for name in ("bodies", "weights", "quality")
    )
    if len(counted := quality[~np.isnan(quality)]):
        quality = (quality - counted.min()) / (np.ptp(counted) or 1)
    return Corpus(heads, bodies, weights * shares[heads], quality)


def _relation_corpus(dataset: Dataset, task: tuple[Config, int, float]) -> Arrays:
    config, relation, share = task
    rng = np.random.default_rng([config.seed, relation])
    facts = examples(dataset, relation, config)
    found = walk_rules(dataset.graph, relation, facts, share * config.walks, config, rng)
    rules = list(found)
    # The model should know many good rules, not only the commonest; most seen once are accidents.
    times = np.array(list(found.values()), float)
    weights = np.where(times > 1, np.sqrt(times), 0.1)
    weights /= weights.sum() or 1

    quality = np.full(len(rules), np.nan, np.float32)
    labels = min(len(rules), round(share * config.quality_labels))
    for index in rng.choice(len(rules), labels, replace=False, p=weights) if labels else ():
        counts = count(
            dataset.graph, rules[index], config.screen_budget, max_rows=config.screen_rows
        )
        if counts is not None:
            quality[index] = counts.held_out.coverage + counts.held_out.confidence
    bodies = encoding.encode(rules, config.max_variables)
    return {"bodies": bodies, "weights": weights, "quality": quality}


def walk_rules(
    graph: Graph,
    relation: int,
    facts: np.ndarray,
    number: float,
    config: Config,
    rng: np.random.Generator,
) -> Counter[Rule]:
    """The rules of about `number` closed walks and their augmentations, with their frequency."""
    rules: Counter[Rule] = Counter()
    if not len(facts):
        return rules
    edges = graph.cached("edges", lambda: Edges(graph), 96 * int(graph.sizes.sum()))
    size = config.max_variables
    lengths = range(1, min(config.max_walk_length, size - 1) + 1)
    for length in lengths:
        # There are few bodies of one atom, and they need few walks.
        wanted = max(16, round(number / len(lengths) / (4 if length == 1 else 1)))
        walks = _distinct_walks(edges, relation, facts, length, wanted, rng)
        matrices = walks.matrices(size)
        if config.graph_like:
            matrices = np.concatenate([matrices, augment(edges, walks, size, rng)])
        for matrix, times in zip(*np.unique(matrices, axis=0, return_counts=True), strict=True):
            if rule := encoding.decode(relation, matrix, config.max_atoms):
                rules[rule] += int(times)
    return rules


def _distinct_walks(
    edges: Edges,
    relation: int,
    facts: np.ndarray,
    length: int,
    wanted: int,
    rng: np.random.Generator,
) -> Walks:
    found: list[np.ndarray] = []
    while len(found) < 4 * _MAX_ROUNDS and sum(map(len, found)) < wanted:
        tried = facts[rng.integers(len(facts), size=wanted // 4)]
        walks = closed_walks(edges, relation, tried, length, rng)
        found.append(np.concatenate([walks.entities, walks.labels], axis=1))
    distinct = rng.permutation(np.unique(np.concatenate(found), axis=0))[:wanted]
    return Walks(relation, distinct[:, : length + 1], distinct[:, length + 1 :])
