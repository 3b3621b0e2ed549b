"""GRiD as published: the model generates every rule, and Algorithm 1 adds up their scores."""

from collections.abc import Collection, Sequence

from grid_jax.config import Config
from grid_jax.model.network import create_model
from grid_jax.training.generation import generate
from grid_jax.training.pretraining import pretrain
from grid_jax.training.reinforce import fine_tune
from grid_jax.training.restoring import latest_model
from grid_jax.training.rewards import Rewards
from reasoner.errors import InputError
from reasoner.hooks import Hooks
from reasoner.kg.data.dataset import Dataset
from reasoner.kg.fitting.fusion import fuse
from reasoner.kg.mining.corpus import build_corpus
from reasoner.kg.mining.recounting import counted_on_all_facts
from reasoner.kg.mining.training_data import TrainingData
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.rule_set import RuleSet
from reasoner.runtime.workers import Workers


def learn(
    dataset: Dataset,
    config: Config,
    imported: Sequence[Rule],
    heads: Collection[int] | None,
    hooks: Hooks,
    cores: int | None,
) -> RuleSet:
    if imported:
        raise InputError("method paper uses only generated rules; import rules with method full")
    data = TrainingData(dataset, memory=config.rule_memory, heads=heads)
    with Workers(data, cores, hooks) as workers:
        corpus = build_corpus(workers, config)  # Appendix G
        if not len(corpus.heads):  # No walk closes, so there is nothing to learn from.
            return RuleSet(dataset.vocabulary, [])
        model, params = create_model(config, data.shares)  # Section 4.1
        params = pretrain(model, params, corpus, config, hooks)  # Section 4.2
        params, seen = fine_tune(model, params, Rewards(workers, config), config, hooks)  # 4.3
        samples = generate(
            model, params, data.shares, data.arcs_together, config, hooks
        )  # Section 4.4
        rules = RuleSet(dataset.vocabulary, fuse(workers, [seen, *samples], config, hooks))
    return counted_on_all_facts(dataset, rules, config, hooks, cores)


def regenerate(
    dataset: Dataset,
    config: Config,
    imported: Sequence[Rule],
    heads: Collection[int] | None,
    hooks: Hooks,
    cores: int | None,
) -> RuleSet:
    """The last two steps again, from a checkpoint. A run of this method has imported no rule."""
    config = config.resolved(dataset)
    data = TrainingData(dataset, memory=config.rule_memory, heads=heads)
    with Workers(data, cores, hooks) as workers:
        model, params = latest_model(config, config.training_stages, data.shares, hooks)
        samples = generate(model, params, data.shares, data.arcs_together, config, hooks)
        rules = RuleSet(dataset.vocabulary, fuse(workers, samples, config, hooks))
    return counted_on_all_facts(dataset, rules, config, hooks, cores)
