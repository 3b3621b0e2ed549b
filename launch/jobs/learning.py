"""A job that learns rules into a run folder, or makes what that folder lacks."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from grid_jax.config import Config
from launch.cli import progress
from launch.jobs.claim import claim
from launch.jobs.finishing import finish
from launch.jobs.job import Job
from launch.jobs.plan import plan_of
from reasoner.kg import Dataset, RuleSet
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.rule_set import WeightedRule
from reasoner.run import Run
from reasoner.run.carrying import Carried
from reasoner.run.folder import METRICS, NETWORK, RULEBOOK, RULES, Folder, files_of
from reasoner.runtime.parts import from_leader
from reasoner.runtime.run_config import CONFIG, stored_settings
from reasoner.runtime.team import Team


def learn_into(
    workdir: Path,
    carried: Carried,
    record: Mapping[str, Any],
    imported: Sequence[Rule],
    team: Team,
    workers: int,
    start_job: Callable[..., Job],
) -> None:
    """`record` is the `config.json` that is asked for. Only the leader returns from this."""
    dataset, vetoes, decisions = carried
    folder, is_full = Folder(workdir), record["settings"]["method"] == "full"
    ended_without = (workdir / METRICS).exists() and not folder.has(RULEBOOK)
    begun = folder.config if team.leads and (workdir / CONFIG).exists() else record
    wishes = [is_full and not ended_without, bool(begun["settings"].get("network"))]
    has_rulebook, has_network = team.gather(wishes)[0]
    files = files_of(dataset, has_rulebook, vetoes, decisions, has_network)
    stale = folder.stale_files(dataset)
    with claim(workdir, record, Config, files, team, stale) as (settings, wanted):
        if team.leads:
            folder.write_inputs(dataset, vetoes, decisions, wanted)
        if not wanted - set(files.inputs):
            return
        config = stored_settings(Config, settings)
        heads = dataset.vocabulary.relations_of(record["data"]["heads"])
        uses_devices = (config.uses_model and RULES in wanted) or NETWORK in wanted
        progress.follow(plan_of(config, dataset.one_source))
        with start_job(workdir, team, uses_devices=uses_devices) as job:

            def learn() -> RuleSet:
                from grid_jax.learning import learn_rules  # Errors come before the slow imports.

                return learn_rules(dataset, config, imported, vetoes, heads, {}, job, workers)

            def select() -> RuleSet:
                from reasoner.kg import select_rulebook

                return select_rulebook(
                    dataset, rules, config=config, vetoes=vetoes, hooks=job, workers=workers
                )

            made = partial(_made, folder, dataset, wanted, team)
            rules = made(RULES, learn)
            rulebook = made(RULEBOOK, select) if has_rulebook else None
            if NETWORK in wanted:
                from grid_jax.ranker.training import with_network

                rules = with_network(dataset, rules, config, heads, vetoes, job, workers)
                if team.leads:
                    folder.write_network(rules)
            elif has_network:
                rules = rules.with_network(from_leader(team, partial(folder.network, dataset)))
            own = {**record, "settings": settings}
            run = Run.of(
                dataset, rules, rulebook, own, has_rulebook=has_rulebook, hooks=job, workers=workers
            )
            finish(replace(run, banned=vetoes, decisions=decisions), wanted, job)


def _made(
    folder: Folder,
    dataset: Dataset,
    wanted: Collection[str],
    team: Team,
    name: str,
    make: Callable[[], RuleSet],
) -> RuleSet:
    """In every member: made and stored if it is `wanted`, and else as the leader has it stored."""

    def load() -> list[tuple[list[WeightedRule], dict[int, dict[str, float]]]]:
        rules = folder.rules(name, dataset)
        return [(list(each), each.priors) for each in dict.fromkeys([rules, rules.measured])]

    if name not in wanted:
        rules, *measured = (RuleSet(dataset.vocabulary, *each) for each in from_leader(team, load))
        return rules.measured_as(*measured) if measured else rules
    rules = make()
    if team.leads:
        folder.write_rules(name, rules)
    return rules
