"""The whole method, stage by stage."""

from collections.abc import Sequence

from grid_jax import pretraining, reinforce
from grid_jax.candidates import count_candidates
from grid_jax.config import Config
from grid_jax.corpus import build_corpus, relation_shares
from grid_jax.fusion import fuse
from grid_jax.generation import generate
from grid_jax.model import create_model
from grid_jax.rewards import Rewards
from reasoner.errors import InputError
from reasoner.hooks import Hooks
from reasoner.kg.dataset import Dataset
from reasoner.kg.rule_set import RuleSet
from reasoner.storage import Arrays
from reasoner.workers import Workers


def learn(
    dataset: Dataset,
    config: Config | None = None,
    *,
    hooks: Hooks | None = None,
    workers: int | None = None,
) -> RuleSet:
    """Learns weighted rules from the training facts. Validation facts choose settings.

    Args:
        config: By default `Config.for_dataset(dataset)`.
        hooks: Shows progress, and stores and restores checkpoints.
        workers: Processes for host work; by default one for each core. The result is the same.
    """
    config, hooks = config or Config.for_dataset(dataset), hooks or Hooks()
    seen = dataset.for_learning()
    with Workers(seen, workers) as pool:
        corpus = build_corpus(pool, config, hooks)
        if not len(corpus):
            return RuleSet(dataset.vocabulary, [])
        model, params = create_model(config, seen.graph.num_relations)
        params = pretraining.pretrain(model, params, corpus, config, hooks)
        shares, rewards = relation_shares(seen.graph), Rewards(pool, config)
        params = reinforce.fine_tune(model, params, shares, rewards, config, hooks)
        generated = generate(model, params, shares, config, hooks)
        return _keep_best(dataset, pool, [rewards.state(), *generated], config, hooks)


def regenerate(
    dataset: Dataset, config: Config, hooks: Hooks, workers: int | None = None
) -> RuleSet:
    """Rules from new samples of the latest model that `hooks` can restore."""
    seen = dataset.for_learning()
    num_relations = seen.graph.num_relations
    model, params = create_model(config, num_relations)
    snapshot = hooks.restore(
        reinforce.STAGE, reinforce.init(params, num_relations, config)
    ) or hooks.restore(pretraining.STAGE, pretraining.init(params, config))
    if snapshot is None:
        raise InputError("the run has no checkpoint to sample from")
    with Workers(seen, workers) as pool:
        generated = generate(
            model, snapshot.state.params, relation_shares(seen.graph), config, hooks
        )
        return _keep_best(dataset, pool, generated, config, hooks)


def _keep_best(
    dataset: Dataset,
    pool: Workers[Dataset],
    generated: Sequence[Arrays],
    config: Config,
    hooks: Hooks,
) -> RuleSet:
    candidates = count_candidates(pool, generated, config, hooks)
    return RuleSet(dataset.vocabulary, fuse(pool, candidates, config, hooks))
