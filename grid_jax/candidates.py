"""From generated bodies to the counted rules worth keeping."""

from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from grid_jax import encoding
from grid_jax.config import Config
from grid_jax.scores import SCORES
from reasoner.kg.counts import Counts, count, is_affordable
from reasoner.kg.dataset import Dataset
from reasoner.kg.rule import Rule
from reasoner.storage import Arrays, pack_json, unpack_json
from reasoner.workers import Workers

Candidates = dict[Rule, Counts]


def screen(dataset: Dataset, rule: Rule, config: Config) -> Counts | None:
    """A first, cheap count. None if the rule has too little held-out support."""
    return count(
        dataset.graph,
        rule,
        config.screen_budget,
        max_rows=config.screen_rows,
        min_support=config.min_support,
    )


def count_candidates(
    workers: Workers[Dataset], generated: Sequence[Arrays], config: Config
) -> list[Candidates]:
    """For each relation, its best rules among the `heads` and `bodies` of `generated`."""
    each = encoding.by_relation(generated, workers.context.graph.num_relations)
    tasks = [(config, relation, bodies) for relation, bodies in enumerate(each)]
    parts = workers.run_stage("count", _count, tasks, [len(task[2]) for task in tasks])
    return [
        {Rule.from_json(rule): Counts(*counts) for rule, counts in unpack_json(part["rules"])}
        for part in parts
    ]


def _count(dataset: Dataset, task: tuple[Config, int, np.ndarray]) -> Arrays:
    config, relation, bodies = task
    decoded = {encoding.decode(relation, b, config.max_atoms) for b in np.unique(bodies, axis=0)}
    kept = best_counted(dataset, filter(None, decoded), config.max_rules, config)
    return {"rules": pack_json(list(kept.items()))}


def best_counted(
    dataset: Dataset, rules: Iterable[Rule], number: int, config: Config
) -> Candidates:
    """At most `number` of a relation's rules, chosen by their counts alone."""
    screened = _distinct((rule, screen(dataset, rule, config)) for rule in sorted(rules))

    def in_full(rule: Rule) -> Counts | None:
        if not is_affordable(dataset.graph, rule, config.budget):
            return None
        if screened[rule].exact:
            return screened[rule]
        return count(dataset.graph, rule, config.budget, min_support=config.min_support)

    return _distinct((rule, in_full(rule)) for rule in _best(screened, number))


def _distinct(counted: Iterable[tuple[Rule, Counts | None]]) -> Candidates:
    """Of rules that make the same predictions, the shortest: a sum would count them twice."""
    shortest: dict[Counts, Rule] = {}
    for rule, counts in sorted(counted, key=lambda pair: (len(pair[0].body), pair[0])):
        if counts is not None:
            shortest.setdefault(counts, rule)
    return {rule: counts for counts, rule in shortest.items()}


def _best(candidates: Candidates, number: int) -> list[Rule]:
    """Takes turns between broad and precise rules, and between chains and graph-like ones."""
    places: dict[Rule, int] = {}
    for linear in (True, False):
        group = [rule for rule in candidates if (rule.shape == "linear") == linear]
        for score in (SCORES["quality"], SCORES["confidence"]):
            for place, rule in enumerate(sorted(group, key=lambda rule: -score(candidates[rule]))):
                places[rule] = min(place, places.get(rule, place))
    return list(islice(sorted(places, key=places.__getitem__), number))
