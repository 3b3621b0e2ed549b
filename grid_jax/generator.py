"""The model as one of the full method's sources of rules."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np

from grid_jax.config import Config
from grid_jax.model.network import create_model
from grid_jax.training.generation import generate
from grid_jax.training.pretraining import pretrain
from grid_jax.training.reinforce import compile_ahead, fine_tune
from grid_jax.training.restoring import latest_model
from grid_jax.training.rewards import Rewards
from reasoner.hooks import Hooks
from reasoner.kg.mining.corpus import Corpus
from reasoner.kg.mining.sampled import sampled_rules
from reasoner.kg.mining.training_data import TrainingData
from reasoner.kg.rules.matrices import Samples
from reasoner.kg.rules.rule import Rule
from reasoner.runtime.workers import Workers


class Generator:
    """It is trained when it is first needed. If `frozen`, it is the latest checkpoint's."""

    def __init__(
        self,
        workers: Workers[TrainingData],
        corpus: Callable[[], Corpus],
        config: Config,
        hooks: Hooks,
        frozen: bool,
    ) -> None:
        self._workers, self._corpus, self._config, self._hooks = workers, corpus, config, hooks
        stages, shares = config.training_stages, workers.context.shares
        self._trained = latest_model(config, stages, shares, hooks) if frozen else None
        self._seen: list[Samples] = []  # the rules that REINFORCE drew

    def train(self) -> None:
        """The paper's two phases: pre-training, and then REINFORCE."""
        config, hooks = self._config, self._hooks
        if self._trained is None and len(self._corpus().heads):
            model, params = create_model(config, self._workers.context.shares)
            with ThreadPoolExecutor(1) as aside:
                # XLA compiles on one core. Several devices would meet in another order.
                if jax.device_count() == 1 and config.reinforce_steps:
                    relations = len(self._workers.context.shares)
                    aside.submit(compile_ahead, model, params, relations, config)
                params = pretrain(model, params, self._corpus(), config, hooks)
            params, seen = fine_tune(model, params, Rewards(self._workers, config), config, hooks)
            self._trained, self._seen = (model, params), [seen]

    def draw(self, number: int, shares: np.ndarray) -> dict[str, list[list[Rule]]]:
        """Each relation's rules for round `number`, under their origin."""
        self.train()
        if self._trained is None:  # No walk closes, so there was nothing to learn from.
            return {}
        config, together = self._config, self._workers.context.arcs_together
        stage = f"generate-{number}"
        samples = generate(*self._trained, shares, together, config, self._hooks, stage)
        return {"diffusion": sampled_rules(self._workers, [*self._seen, *samples], config)}
