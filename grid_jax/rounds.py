"""The full method: rounds in which rules are proposed, weighed, and the proposer is rewarded."""

from collections.abc import Callable

import numpy as np

from grid_jax.config import Config
from grid_jax.corpus import examples, relation_shares
from grid_jax.proposer import Proposer
from grid_jax.supply import Supply
from grid_jax.weights import terms
from grid_jax.weights.boosting import Offer, weigh
from grid_jax.weights.pruning import choose_strengths, count_rules
from reasoner.hooks import Hooks
from reasoner.kg.dataset import Dataset
from reasoner.kg.rule import Rule
from reasoner.kg.rule_set import WeightedRule
from reasoner.kg.traits import AnyRule
from reasoner.storage import Arrays, unpack_json
from reasoner.workers import Workers

_MOST = 4  # times the mean quota, for one relation
_BY_SIZE = 0.25  # of the candidates go by a relation's size, whatever it gained


def learn_in_rounds(
    workers: Workers[Dataset], supply: Supply, proposer: Proposer, config: Config, hooks: Hooks
) -> tuple[list[WeightedRule], dict[int, dict[str, float]]]:
    """The rules, and each label's priors."""
    dataset = workers.context
    labels = range(2 * dataset.graph.num_relations)
    sizes = np.array([len(examples(dataset, label >> 1, config)) for label in labels])
    by_size = relation_shares(dataset, config)
    shares, kept = by_size, [terms.Coefficients() for _ in labels]
    rewards: dict[Rule, float] = {}
    for number in range(1, config.rounds + 1):
        samples = []
        if config.source == "generated" or (config.source == "both" and number > 1):
            samples = proposer.sample(number, shares, rewards)
        quotas = np.minimum(shares, _MOST / np.count_nonzero(by_size)) * config.candidates
        offered = supply.take(np.ceil(quotas), samples)
        offers = [Offer(label, number, kept[label], offered[label >> 1]) for label in labels]
        finish = _start(workers, offers, sizes, config)
        if config.source == "both" and config.rounds > 1:
            proposer.prepare()  # The device trains while the host weighs the first walks.
        parts = finish()

        kept = [terms.from_json(unpack_json(part["kept"])) for part in parts]
        for offer, part in zip(offers, parts, strict=True):
            # Imported rules may not fit the model's matrix.
            imported = set(supply.imported[offer.label >> 1])
            for rule, gain in zip(offer.rules, part["gains"].tolist(), strict=True):
                if isinstance(rule, Rule) and rule not in imported:
                    rewards[rule] = rewards.get(rule, 0) + gain
        gained = (sizes * [part["progress"] for part in parts]).reshape(-1, 2).sum(axis=1)
        if (roots := np.sqrt(gained.clip(0))).any():
            shares = _BY_SIZE * by_size + (1 - _BY_SIZE) * roots / roots.sum()
        hooks.record("weigh", number, _summary(offered, parts, kept))
    return count_rules(workers, choose_strengths(workers, kept, config, hooks), supply, config)


def _start(
    workers: Workers[Dataset], offers: list[Offer], sizes: np.ndarray, config: Config
) -> Callable[[], list[Arrays]]:
    loads = np.minimum(sizes, config.queries) * [len(o.rules) + len(o.kept) for o in offers]
    tasks = [(config, offer) for offer in offers]
    return workers.start_stage(f"weigh-{offers[0].number}", weigh, tasks, loads.tolist())


def _summary(
    offered: list[list[AnyRule]], parts: list[Arrays], kept: list[terms.Coefficients]
) -> dict[str, float]:
    gains = np.concatenate([part["gains"] for part in parts])
    new = {rule for rules in offered for rule in rules}
    rules = {term for coefficients in kept for term in coefficients if isinstance(term, Rule)}
    return {
        "candidates": len(new),
        "reward": float(gains.sum() / max(len(new), 1)),
        "added": len(rules & new),
        "rules": len(rules),
    }
