"""Both methods, stage by stage."""

from collections.abc import Sequence

from grid_jax.candidates import count_candidates
from grid_jax.config import Config
from grid_jax.corpus import Corpus, build_corpus, relation_shares
from grid_jax.fusion import fuse
from grid_jax.proposer import Proposer
from grid_jax.rounds import learn_in_rounds
from grid_jax.supply import Supply
from reasoner.errors import InputError
from reasoner.hooks import Hooks
from reasoner.kg.dataset import Dataset
from reasoner.kg.rule import Rule
from reasoner.kg.rule_set import RuleSet
from reasoner.kg.traits import AnyRule
from reasoner.workers import Workers


def learn(
    dataset: Dataset,
    config: Config | None = None,
    *,
    imported: Sequence[AnyRule] = (),
    hooks: Hooks | None = None,
    workers: int | None = None,
) -> RuleSet:
    """Learns weighted rules from the training facts. Validation facts choose settings.

    Args:
        config: By default `Config.for_dataset(dataset)`.
        imported: Rules to count and weigh with the rest. They are kept even without a weight.
        hooks: Shows progress, and stores and restores checkpoints.
        workers: Processes for host work; by default one for each core. The result is the same.
    """
    config, hooks = config or Config.for_dataset(dataset), hooks or Hooks()
    if imported and config.method == "paper":
        raise InputError("method paper uses only generated rules; import rules with method full")
    with Workers(dataset.for_learning(), workers) as pool:
        corpus = build_corpus(pool, config, hooks)
        proposer = Proposer(pool, corpus, config, hooks)
        return _find_rules(
            dataset, _supply(pool, corpus, imported, config), proposer, config, hooks
        )


def regenerate(
    dataset: Dataset,
    config: Config,
    hooks: Hooks,
    workers: int | None = None,
    imported: Sequence[AnyRule] = (),
) -> RuleSet:
    """Rules from new samples of the latest model that `hooks` can restore."""
    with Workers(dataset.for_learning(), workers) as pool:
        corpus = Corpus.empty()
        proposer = Proposer(pool, corpus, config, hooks)
        proposer.restore()
        if config.method == "full" and config.source != "generated":
            corpus = build_corpus(pool, config, hooks)
        return _find_rules(
            dataset, _supply(pool, corpus, imported, config), proposer, config, hooks
        )


def _supply(
    pool: Workers[Dataset], corpus: Corpus, imported: Sequence[AnyRule], config: Config
) -> Supply:
    """Without the imported rules that use a name which only test facts have."""
    graph = pool.context.graph

    def is_seen(rule: AnyRule) -> bool:
        if isinstance(rule, Rule):
            return max(rule.relation, *(atom[1] for atom in rule.body)) < graph.num_relations
        entities_seen = max(rule.value, rule.constant) < graph.num_entities
        return entities_seen and max(rule.relation, rule.label >> 1) < graph.num_relations

    return Supply(pool, corpus, list(filter(is_seen, imported)), config)


def _find_rules(
    dataset: Dataset, supply: Supply, proposer: Proposer, config: Config, hooks: Hooks
) -> RuleSet:
    pool = supply.workers
    if config.method == "full":
        return RuleSet(dataset.vocabulary, *learn_in_rounds(pool, supply, proposer, config, hooks))
    generated = proposer.sample(1, relation_shares(pool.context, config), {})
    if not generated:
        return RuleSet(dataset.vocabulary, [])
    candidates = count_candidates(pool, generated, config, hooks)
    return RuleSet(dataset.vocabulary, fuse(pool, candidates, config, hooks))
