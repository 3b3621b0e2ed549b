"""A briefly trained network as a source of rules.

The network that corrects the rules is trained afterwards. This one would do their work twice.
"""

import logging
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from math import ceil

from grid_jax.ranker.feed import Feed
from grid_jax.ranker.settings import RankerSettings
from grid_jax.ranker.training import trained
from reasoner.hooks import Hooks
from reasoner.kg.data.dataset import Dataset
from reasoner.kg.fitting.editing import with_candidates
from reasoner.kg.fitting.network_rules import bodies
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.rule_set import RuleSet
from reasoner.runtime.workers import Workers

STAGE, ORIGIN = "scout", "network"

_BRIEF = 0.25  # of the steps and of the queries

_log = logging.getLogger(__name__)


def with_suggestions(
    dataset: Dataset,
    rules: RuleSet,
    config: RankerSettings,
    heads: Collection[int] | None,
    vetoes: Sequence[Rule],
    hooks: Hooks,
    cores: int | None,
) -> RuleSet:
    """The same rules if validation facts do not speak for that network."""
    data, own = config.training_data(dataset, vetoes, heads, f"-{STAGE}"), rules.measured
    steps, queries = (ceil(_BRIEF * n) for n in (config.network_steps, config.network_queries))
    brief = replace(config, network_steps=steps, network_queries=queries)
    with Workers(data, cores, hooks) as workers:
        network = trained(STAGE, data, Feed(workers, own, brief), brief, hooks)
        if not network.scale:
            _log.info("validation facts do not speak for the scout, so it suggests no rules")
            return rules
        tasks, times = Feed(workers, own, config).training(0, 1), Counter[Rule]()
        loads = [task.rows.stop - task.rows.start for task in tasks]
        for part in workers.run_stage("suggest", partial(bodies, config, network), tasks, loads):
            times.update(part)
        known = {each.rule for each in own}
        new = (r for r, _ in times.most_common() if r not in known and not data.vetoes.ban(r))
        origins = dict.fromkeys(islice(new, config.network_rules), ORIGIN)
        rules = with_candidates(workers, dataset, rules, origins, config, hooks)
    kept = sum(each.origin == ORIGIN for each in rules)
    _log.info("the scout suggested %d rules, of which %d are kept", len(origins), kept)
    return rules
