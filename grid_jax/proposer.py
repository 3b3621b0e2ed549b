"""The diffusion model as a source of candidates, rewarded for what its rules add.

A rule's reward is the fall in the ranking loss that it brings to the rules so far. The model is
then trained to denoise rules in proportion to their reward. That learns from every rule that was
weighed, where REINFORCE learns from one batch at ten times the price.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from grid_jax import encoding, pretraining, reinforce
from grid_jax.config import Config
from grid_jax.corpus import Corpus, relation_shares
from grid_jax.generation import generate
from grid_jax.model import Model, Params, create_model
from grid_jax.rewards import Rewards
from reasoner.errors import InputError
from reasoner.hooks import Hooks
from reasoner.kg.dataset import Dataset
from reasoner.kg.rule import Rule
from reasoner.storage import Arrays
from reasoner.workers import Workers

_CORPUS_SHARE = 0.25  # of the bodies in fine-tuning, so that the model does not narrow
_SHORTER = 0.7  # multiplies a reward for each atom


class Proposer:
    """Trains when it is first needed."""

    def __init__(
        self, workers: Workers[Dataset], corpus: Corpus, config: Config, hooks: Hooks
    ) -> None:
        self._workers, self._corpus, self._config, self._hooks = workers, corpus, config, hooks
        self._shares = relation_shares(workers.context, config)
        self._params: Params = None
        self._frozen = False
        self.seen: list[Arrays] = []  # the rules that REINFORCE drew

    @cached_property
    def _untrained(self) -> tuple[Model, Params]:
        return create_model(self._config, self._shares)

    def prepare(self) -> None:
        """Pre-trains, and then runs REINFORCE if the reward is one of the paper's."""
        if self._params is not None or not len(self._corpus):
            return
        (model, params), config, hooks = self._untrained, self._config, self._hooks
        params = pretraining.pretrain(model, params, self._corpus, config, hooks)
        if config.reward != "gain":
            rewards = Rewards(self._workers, config)
            params = reinforce.fine_tune(model, params, self._shares, rewards, config, hooks)
            self.seen = [rewards.state()]
        self._params = params

    def restore(self) -> None:
        """Takes the latest checkpoint of the latest stage, and trains no further."""
        params, config, snapshot = self._untrained[1], self._config, None
        for stage in reversed(config.training_stages):
            like: Any = pretraining.init(params)
            if stage == reinforce.STAGE:
                like = reinforce.init(params, len(self._shares), config)
            if snapshot := self._hooks.restore(stage, like):
                break
        if snapshot is None:
            raise InputError("the run has no checkpoint to sample from")
        self._params, self._frozen = snapshot.state.params, True

    def sample(
        self, number: int, shares: np.ndarray, rewards: Mapping[Rule, float]
    ) -> list[Arrays]:
        """Learns from the rewards so far, and draws the bodies of round `number`."""
        self.prepare()
        if self._params is None:  # No walk closes, so there was nothing to learn from.
            return []
        model, config, hooks = self._untrained[0], self._config, self._hooks
        if config.reward == "gain" and any(rewards.values()) and not self._frozen:
            corpus = rewarded_corpus(self._corpus, rewards, shares, config)
            rates = pretraining.schedule(config.tuning_steps, config.learning_rate / 2)
            self._params = pretraining.train(
                model, self._params, corpus, rates, f"tune-{number}", config, hooks
            )
        stage = "generate" if config.method == "paper" else f"generate-{number}"
        return [*self.seen, *generate(model, self._params, shares, config, hooks, stage)]


def rewarded_corpus(
    walks: Corpus, rewards: Mapping[Rule, float], shares: np.ndarray, config: Config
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
        np.r_[encoding.encode(rules, config.max_variables), walks.bodies],
        np.r_[
            by_share(heads, weights) * (1 - _CORPUS_SHARE),
            by_share(walks.heads, walks.weights) * _CORPUS_SHARE,
        ],
        np.r_[np.full(len(rules), np.nan, np.float32), walks.quality],
    )
