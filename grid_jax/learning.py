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
from reasoner.kg.graph import Graph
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
    with Workers(dataset.for_learning(), workers, hooks) as pool:
        corpus = build_corpus(pool, config)
        proposer = Proposer(pool, corpus, config, hooks)
        return _find_rules(dataset, pool, corpus, proposer, imported, config, hooks)


def regenerate(
    dataset: Dataset,
    config: Config,
    hooks: Hooks,
    workers: int | None = None,
    imported: Sequence[AnyRule] = (),
) -> RuleSet:
    """Rules from new samples of the latest model that `hooks` can restore."""
    with Workers(dataset.for_learning(), workers, hooks) as pool:
        corpus = Corpus.empty()
        proposer = Proposer(pool, corpus, config, hooks)
        proposer.restore()
        if config.method == "full" and config.source != "generated":
            corpus = build_corpus(pool, config)
        return _find_rules(dataset, pool, corpus, proposer, imported, config, hooks)


def _find_rules(
    dataset: Dataset,
    pool: Workers[Dataset],
    corpus: Corpus,
    proposer: Proposer,
    imported: Sequence[AnyRule],
    config: Config,
    hooks: Hooks,
) -> RuleSet:
    if config.method == "full":
        usable = [rule for rule in imported if _is_about(pool.context.graph, rule)]
        supply = Supply(pool, corpus, usable, config)
        return RuleSet(dataset.vocabulary, *learn_in_rounds(pool, supply, proposer, config, hooks))
    generated = proposer.sample(1, relation_shares(pool.context, config), {})
    if not generated:
        return RuleSet(dataset.vocabulary, [])
    return RuleSet(
        dataset.vocabulary, fuse(pool, count_candidates(pool, generated, config), config)
    )


def _is_about(graph: Graph, rule: AnyRule) -> bool:
    """False for a rule that uses a name which only test facts have."""
    if isinstance(rule, Rule):
        entities, relations = list(rule.constants.values()), [atom[1] for atom in rule.atoms]
    else:
        entities, relations = [rule.value, rule.constant], [rule.label >> 1]
    entities_seen = max(entities, default=0) < graph.num_entities
    return entities_seen and max(rule.relation, *relations) < graph.num_relations
