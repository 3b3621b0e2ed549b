"""A job that evaluates a run's stored rules, or rules that it samples from a checkpoint."""

import logging
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from grid_jax.config import Config
from launch.cli.flags import Flags
from launch.jobs import run_folder
from launch.jobs.finishing import measured
from launch.jobs.job import Reader
from reasoner.errors import InputError
from reasoner.kg import Dataset, RuleSet
from reasoner.kg.prediction.measures import Ranked
from reasoner.run import Run
from reasoner.run.folder import METRICS, RULEBOOK, RULES, Folder
from reasoner.runtime import manifest, storage
from reasoner.runtime.run_config import CONFIG, stored_settings
from reasoner.runtime.team import Team

# The settings that may differ from the run's, where rules are sampled.
_AFTER_TRAINING = (
    "seed samples sample_batch_size precision min_support max_rules score alpha source graph_like"
    " candidates l1 l2 rulebook_size search guidance constrained"
).split()
_NETWORK = "network"  # its stage

_log = logging.getLogger(__name__)


def samples_rules(values: Flags) -> bool:
    has_rules = (Path(values.workdir or "").expanduser() / RULES).exists()
    is_chosen = (values.stage or values.step) and not restores_network(values)
    return bool(values.regenerate or is_chosen) or not has_rules


def restores_network(values: Flags) -> bool:
    return bool(values.stage == _NETWORK)


def evaluate_folder(
    folder: Folder,
    dataset: Dataset,
    values: Flags,
    team: Team,
    workers: int,
    warn_of_idle: Callable[[Config, list[str]], object],
) -> tuple[Run, Path]:
    """What was evaluated, and the folder of its results. Only the leader returns from this."""
    workdir, record, is_chosen = folder.path, folder.config, bool(values.stage or values.step)
    if not (values.regenerate or is_chosen):
        manifest.verify(workdir / RULES)
    given, sampling = values.given_settings(Config), samples_rules(values)
    is_frozen, is_plain = restores_network(values), given.get("network") is False
    if is_frozen and (sampling or is_plain):
        raise InputError("--stage=network needs the run's own rules, and its network")
    changeable = [*(_AFTER_TRAINING if sampling else ()), "rule_memory", *["network"] * is_plain]
    changed = {name: given.pop(name) for name in changeable if name in given}
    config = stored_settings(Config, record["settings"])
    run_folder.check_same(workdir, asdict(config), given)
    steps = None
    if (sampling or is_frozen) and team.leads:
        stages = [_NETWORK] if is_frozen else config.training_stages
        steps = {run_folder.choose_stage(values, workdir, stages): values.step}
    warn_of_idle(config := replace(config, **changed), list(changed))
    team.check_agreement({**record["data"], **asdict(config), RULES: folder.checksum_of_rules()})
    job = Reader(workdir, team, steps, uses_devices=sampling or is_frozen)
    other = _to_compare(values.compare, workers) if values.compare and team.leads else None
    results = run_folder.results_folder(values, workdir, team)

    if sampling:
        rules, rulebook = _sampled(folder, dataset, config, job, workers)
        if config.network:
            _log.info("the network was trained for the run's own rules, so these go without it")
        name = "{stage}-{step}".format_map(job.resumed_from or {})
        if values.regenerate and not is_chosen:
            name = f"regenerated-{changed.pop('seed', config.seed)}"
        results /= name + "".join(f"-{setting}={value}" for setting, value in changed.items())
        for name, each in ((RULES, rules), (RULEBOOK, rulebook)):
            if team.leads and each is not None:
                each.save(results / name)
    else:
        rules = folder.rules(RULES, dataset)
        rulebook = folder.rules(RULEBOOK, dataset) if team.leads and folder.has(RULEBOOK) else None
        if is_frozen:
            from grid_jax.ranker.training import with_network

            names = dataset.vocabulary
            heads, vetoes = names.relations_of(record["data"]["heads"]), folder.vetoes(names)
            rules = with_network(dataset, rules, config, heads, vetoes, job, workers, frozen=True)
            results /= "{stage}-{step}".format_map(job.resumed_from or {})
        elif is_plain and rules.network:
            rules, results = rules.with_network(None), results / "network=False"
        elif not is_plain:
            folder.warn_of_unfinished_network()
    own, has_rulebook = record | {"settings": asdict(config)}, rulebook is not None
    run = Run.of(
        dataset, rules, rulebook, own, has_rulebook=has_rulebook, hooks=job, workers=workers
    )
    metrics = measured(run, job)
    if other is not None:
        metrics["compared"] = {"with": values.compare, **run.compare(other)}
    Folder(results).write_ranks(run.ranks())
    storage.write_json(results / METRICS, metrics)
    return run, results


def _to_compare(path: str, workers: int) -> Run | list[Ranked]:
    """A run, or the ranks in a folder of results."""
    folder = Folder(path)
    if not (folder.path / CONFIG).exists() and (ranks := folder.ranks()) is not None:
        return ranks
    return replace(Run.open(path), workers=workers)


def _sampled(
    folder: Folder, dataset: Dataset, config: Config, job: Reader, workers: int
) -> tuple[RuleSet, RuleSet | None]:
    """From the checkpoint that the job restores; and their rulebook."""
    from grid_jax import full, paper
    from reasoner.kg import select_rulebook

    data, names, imported = folder.config["data"], dataset.vocabulary, []
    if data["imported"] and (folder.path / RULES).exists():  # Only that file holds them.
        stored = RuleSet.load(folder.path / RULES, names)
        imported = [each.rule for each in stored if each.origin == "imported"]
    heads = names.relations_of(data["heads"])
    if config.method == "paper":
        return paper.regenerate(dataset, config, imported, heads, job, workers), None
    vetoes = folder.vetoes(names)
    rules = full.regenerate(dataset, config, imported, heads, job, workers, vetoes=vetoes)
    options: dict[str, Any] = {"config": config, "hooks": job, "workers": workers}
    return rules, select_rulebook(dataset, rules, vetoes=vetoes, **options)
