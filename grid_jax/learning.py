"""The way in to both methods."""

from collections.abc import Iterable, Sequence

from grid_jax import full, paper
from grid_jax.config import Config
from reasoner.hooks import Hooks
from reasoner.kg.data.dataset import Dataset
from reasoner.kg.rules.rule_set import RuleSet
from reasoner.kg.rules.trait_rule import AnyRule
from reasoner.runtime.settings import given_settings

METHODS = {"full": full, "paper": paper}


def learn(
    dataset: Dataset,
    config: Config | None = None,
    *,
    imported: Sequence[AnyRule] = (),
    relations: Iterable[str] | None = None,
    hooks: Hooks | None = None,
    workers: int | None = None,
) -> RuleSet:
    """Learns weighted rules from the training facts. Validation facts choose settings.

    Args:
        config: Settings that it was not given are those of `Config.for_dataset(dataset)`.
        imported: Rules to count and weigh with the rest. They are kept even without a weight.
        relations: The only heads to learn rules for. They get the whole budget.
        hooks: Shows progress, and stores and restores checkpoints.
        workers: Processes for host work; by default one for each core. The result is the same.
    """
    config = Config.for_dataset(dataset, **given_settings(config or Config()))
    names = [relations] if isinstance(relations, str) else relations
    heads = None if names is None else set(map(dataset.vocabulary.relation, names))
    return METHODS[config.method].learn(dataset, config, imported, heads, hooks or Hooks(), workers)
