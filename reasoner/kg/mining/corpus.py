"""The rules of random walks: candidates, and the corpus on which the denoiser is pre-trained."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from reasoner.kg.grounding.counting import count
from reasoner.kg.mining.settings import MiningSettings
from reasoner.kg.mining.training_data import TrainingData
from reasoner.kg.mining.walks import Steps, Walks, augment, closed_walks
from reasoner.kg.rules.matrices import decode, encode
from reasoner.kg.rules.rule import Rule
from reasoner.runtime.parts import storable
from reasoner.runtime.workers import Workers

_MAX_TRIES, _MAX_TRIES_A_FACT = 40, 1000  # for each walk sought; where few walks close
_FEW_TRIES = 100  # Fewer at once take as long.


@storable
class Corpus(NamedTuple):
    """N distinct rules."""

    heads: np.ndarray  # [N] int32
    bodies: np.ndarray  # [N, S, S] int16
    weights: np.ndarray  # [N] the chance of being drawn for training; more, the more walks it has
    quality: np.ndarray  # [N] min-max normalised coverage + confidence; NaN if not counted

    def commonest_first(self, relation: int, max_atoms: int) -> Iterator[Rule]:
        own = np.flatnonzero(self.heads == relation)
        bodies = self.bodies[own[np.argsort(-self.weights[own], kind="stable")]]
        return filter(None, (decode(relation, body, max_atoms) for body in bodies))


def build_corpus(workers: Workers[TrainingData], config: MiningSettings) -> Corpus:
    shares = workers.context.shares.tolist()
    parts = workers.run_stage("corpus", partial(_corpus, config), range(len(shares)), shares)
    heads, bodies, weights, quality = map(np.concatenate, zip(*parts, strict=True))
    if len(counted := quality[~np.isnan(quality)]):
        quality = (quality - counted.min()) / (np.ptp(counted) or 1)
    return Corpus(heads, bodies, weights, quality)


def _corpus(config: MiningSettings, data: TrainingData, relation: int) -> Corpus:
    rng, share = np.random.default_rng([config.seed, relation]), float(data.shares[relation])
    found = walk_rules(data, relation, share * config.walks, config, rng)
    rules = list(found)
    # The model should know many good rules, not only the commonest; most seen once are accidents.
    times = np.array(list(found.values()), float)
    weights = np.where(times > 1, np.sqrt(times), 0.1)
    weights /= weights.sum() or 1

    quality = np.full(len(rules), np.nan, np.float32)
    number = min(len(rules), round(share * config.quality_labels))
    for index in rng.choice(len(rules), number, replace=False, p=weights) if number else ():
        counts = count(
            data.grounder, rules[index], config.screen_budget, max_rows=config.screen_rows
        )
        if counts is not None:
            quality[index] = counts.held_out.coverage + counts.held_out.confidence
    heads = np.full(len(rules), relation, np.int32)
    return Corpus(heads, encode(rules, config.max_variables), weights * share, quality)


def walk_rules(
    data: TrainingData,
    relation: int,
    number: float,
    config: MiningSettings,
    rng: np.random.Generator,
) -> Counter[Rule]:
    """The rules of about `number` closed walks and their augmentations, with their frequency."""
    rules: Counter[Rule] = Counter()
    if not len(facts := data.examples(relation)):
        return rules
    edges, size = Steps(data.graph), config.max_variables
    lengths = range(1, min(config.max_walk_length, size - 1) + 1)
    for length in lengths:
        # There are few bodies of one atom, and they need few walks.
        wanted = max(16, round(number / len(lengths) / (4 if length == 1 else 1)))
        walks = _distinct_walks(edges, relation, facts, length, wanted, rng)
        matrices = walks.matrices(size)
        if config.graph_like:
            matrices = np.concatenate([matrices, augment(edges, walks, size, rng)])
        for matrix, times in zip(*np.unique(matrices, axis=0, return_counts=True), strict=True):
            if rule := decode(relation, matrix, config.max_atoms):
                rules[rule] += int(times)
    return rules


def _distinct_walks(
    edges: Steps,
    relation: int,
    facts: np.ndarray,
    length: int,
    wanted: int,
    rng: np.random.Generator,
) -> Walks:
    found: list[np.ndarray] = []
    tries = min(_MAX_TRIES * wanted, _MAX_TRIES_A_FACT * len(facts))
    size = min(max(wanted // 4, _FEW_TRIES), tries)
    while len(found) * size < tries and sum(map(len, found)) < wanted:
        tried = facts[rng.integers(len(facts), size=size)]
        walks = closed_walks(edges, relation, tried, length, rng)
        found.append(np.concatenate([walks.entities, walks.arcs], axis=1))
    distinct = rng.permutation(np.unique(np.concatenate(found), axis=0))[:wanted]
    return Walks(relation, distinct[:, : length + 1], distinct[:, length + 1 :])
