"""Tuning on rewards: the model learns to denoise rules in proportion to what they added.

That learns from every rule that was weighed, where REINFORCE learns from one batch at ten times
the price.
"""

from collections.abc import Mapping

import numpy as np

from grid_jax.training.settings import TrainingSettings
from reasoner.kg.mining.corpus import Corpus
from reasoner.kg.rules.matrices import encode
from reasoner.kg.rules.rule import Rule

_CORPUS_SHARE = 0.25  # of the bodies in fine-tuning, so that the model does not narrow
_SHORTER = 0.7  # multiplies a reward for each atom


def rewarded_corpus(
    walks: Corpus, rewards: Mapping[Rule, float], shares: np.ndarray, config: TrainingSettings
) -> Corpus:
    """The rewarded rules and the walks, with each relation drawn by its share."""
    rules = [rule for rule, reward in rewards.items() if reward > 0]
    heads = np.array([rule.relation for rule in rules], np.int32)
    # The root keeps the few rules with huge gains from taking all the weight.
    weights = np.array([rewards[rule] ** 0.5 * _SHORTER ** len(rule.body) for rule in rules])

    def by_share(heads: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return weights / np.bincount(heads, weights)[heads] * shares[heads]

    return Corpus(
        np.r_[heads, walks.heads],
        np.r_[encode(rules, config.max_variables), walks.bodies],
        np.r_[
            by_share(heads, weights) * (1 - _CORPUS_SHARE),
            by_share(walks.heads, walks.weights) * _CORPUS_SHARE,
        ],
        np.r_[np.full(len(rules), np.nan, np.float32), walks.quality],
    )
