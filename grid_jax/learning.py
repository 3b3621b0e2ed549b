"""Both methods, stage by stage."""

from grid_jax.candidates import count_candidates
from grid_jax.config import Config
from grid_jax.corpus import Corpus, build_corpus, relation_shares
from grid_jax.fusion import fuse
from grid_jax.proposer import Proposer
from grid_jax.rounds import learn_in_rounds
from reasoner.hooks import Hooks
from reasoner.kg.dataset import Dataset
from reasoner.kg.rule_set import RuleSet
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
    with Workers(dataset.for_learning(), workers) as pool:
        corpus = build_corpus(pool, config, hooks)
        return _find_rules(
            dataset, pool, corpus, Proposer(pool, corpus, config, hooks), config, hooks
        )


def regenerate(
    dataset: Dataset, config: Config, hooks: Hooks, workers: int | None = None
) -> RuleSet:
    """Rules from new samples of the latest model that `hooks` can restore."""
    with Workers(dataset.for_learning(), workers) as pool:
        proposer = Proposer(pool, Corpus.empty(), config, hooks)
        proposer.restore()
        corpus = (
            Corpus.empty()
            if config.method == "paper" or config.source == "generated"
            else build_corpus(pool, config, hooks)
        )
        return _find_rules(dataset, pool, corpus, proposer, config, hooks)


def _find_rules(
    dataset: Dataset,
    pool: Workers[Dataset],
    corpus: Corpus,
    proposer: Proposer,
    config: Config,
    hooks: Hooks,
) -> RuleSet:
    if config.method == "full":
        rules, priors = learn_in_rounds(pool, corpus, proposer, config, hooks)
        return RuleSet(dataset.vocabulary, rules, priors)
    generated = proposer.sample(1, relation_shares(pool.context, config), {})
    candidates = count_candidates(pool, generated, config, hooks) if generated else []
    return RuleSet(dataset.vocabulary, fuse(pool, candidates, config, hooks) if candidates else [])
