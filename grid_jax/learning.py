"""The way in to both methods."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from grid_jax import full
from grid_jax.config import Config
from reasoner.errors import InputError
from reasoner.hooks import Hooks
from reasoner.kg.data.dataset import Dataset
from reasoner.kg.mining.own_source import RuleSource, own_source
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.rule_set import RuleSet
from reasoner.runtime import memory

_BYTES, _BYTES_A_FACT = 3 * 10**8, 450  # a rough estimate for a run without workers
_ORIGINS = {"imported", "walk", "edit", "diffusion", "constant", "shortened", "value", "network"}


def learn(
    dataset: Dataset,
    config: Config | None = None,
    *,
    imported: Sequence[Rule] = (),
    vetoes: Sequence[Rule] = (),
    relations: Iterable[str] | None = None,
    sources: Mapping[str, RuleSource] | None = None,
    hooks: Hooks | None = None,
    workers: int | None = None,
) -> RuleSet:
    """Learns weighted rules from the training facts. Validation facts choose settings.

    Of one file, the rules are then counted and fitted again on all facts. `evaluate` still judges
    them as the training facts gave them.

    Args:
        config: Its settings that are None become those of `Config.for_dataset(dataset)`.
        imported: Rules to count and weigh with the rest. They are kept even without a weight.
        vetoes: Rules to ban, with all that contain them.
        relations: The only heads to learn rules for. They get the whole budget.
        sources: By the name of their `origin`, functions from a relation's name to clauses for it,
            the best first. Each gets as many candidates as the walks do.
        hooks: Shows progress, and stores and restores checkpoints.
        workers: Processes for host work; by default one for each core. The result is the same.
    """
    config, hooks = (config or Config()).resolved(dataset), hooks or Hooks()
    names = [relations] if isinstance(relations, str) else relations
    heads = dataset.vocabulary.relations_of(names)
    rules = learn_rules(dataset, config, imported, vetoes, heads, sources or {}, hooks, workers)
    if not config.network:
        return rules
    from grid_jax.ranker.training import with_network

    return with_network(dataset, rules, config, heads, vetoes, hooks, workers)


def learn_rules(
    dataset: Dataset,
    config: Config,
    imported: Sequence[Rule],
    vetoes: Sequence[Rule],
    heads: Collection[int] | None,
    sources: Mapping[str, RuleSource],
    hooks: Hooks,
    workers: int | None,
) -> RuleSet:
    """All of `learn` but the network that corrects them."""
    facts = len(dataset.train)
    memory.check_fits(f"learning from {facts:,} facts", _BYTES, _BYTES_A_FACT, facts, "facts")
    config = config.resolved(dataset)
    if config.method == "paper":
        from grid_jax import paper  # Only a model needs JAX.

        if sources or vetoes:
            raise InputError("sources and vetoes need method full")
        return paper.learn(dataset, config, imported, heads, hooks, workers)
    if taken := _ORIGINS.intersection(sources):
        raise InputError(f"a source cannot be named {min(taken)!r}, as one of gridhorn's is")
    own = {origin: own_source(dataset, origin, each) for origin, each in sources.items()}
    rules = full.learn(dataset, config, imported, heads, hooks, workers, own=own, vetoes=vetoes)
    if not (config.network and config.network_rules):
        return rules
    from grid_jax.ranker.suggesting import with_suggestions

    return with_suggestions(dataset, rules, config, heads, vetoes, hooks, workers)
