"""Learns rules from a knowledge graph, and evaluates them. Run again, it resumes.

Usage: python -m launch.grid [--dataset=NAME] [--flag=value ...]

A default that is "scaled" follows from --effort and the size of the graph.
"""

import sys
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from grid_jax.config import Config, idle_settings
from launch.cli import command, summary
from launch.cli.flags import Flags
from launch.cli.labels import Labels, load_labels
from launch.cli.progress import heartbeat
from launch.jobs import cluster, run_folder
from launch.jobs.claim import claim
from launch.jobs.job import Job, Reader
from launch.report import results
from reasoner.errors import InputError
from reasoner.kg import Dataset, RuleSet, calibrate, evaluate, load_dataset
from reasoner.kg.files.user_rules import placed_rules
from reasoner.kg.prediction.evaluation import top_precision
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.rule_set import WeightedRule
from reasoner.kg.run import LABELS, Run
from reasoner.runtime import run_record, storage
from reasoner.runtime.parts import from_leader
from reasoner.runtime.team import Team

FLAGS = Flags()
FLAGS.add_dataset()
FLAGS.add("rules", list[str], None, "Your own clauses, or an AnyBURL file, to weigh with the rest.")
FLAGS.add("relation", list[str], None, "Learn and evaluate only this head, with the whole budget.")
FLAGS.add("resplit", bool, False, "Pool the splits and divide them 9:1, as the paper does.")
FLAGS.add("regenerate", bool, False, "With --mode=eval: sample rules from the checkpoint.")
FLAGS.add("workers", int, None, "Processes for host work. Default: one a core.", 1)
FLAGS.add_labels()
run_folder.define_flags(FLAGS)
cluster.define_flags(FLAGS)
FLAGS.add_settings(Config)

# The settings that --regenerate may change.
_AFTER_TRAINING = (
    "seed samples sample_batch_size precision min_support max_rules score alpha source graph_like"
    " candidates l1 l2 rulebook_size search guidance constrained"
).split()


def main() -> int:
    with cluster.job_team(FLAGS, _needs_devices()) as team, heartbeat(team.leads):
        cores = cluster.granted_cores(team)  # All must ask, also those that have --workers.
        work = _evaluate_run if FLAGS.mode == "eval" else _train
        workdir, folder, labels = work(team, FLAGS.workers or cores)
        team.leave()
    summary.show(workdir, folder, labels, FLAGS.format)
    return command.DONE


def _needs_devices() -> bool:
    """As far as the flags tell. Stored rules are evaluated without a model."""
    if FLAGS.mode == "eval":
        has_rules = (Path(FLAGS.workdir or "").expanduser() / "rules.jsonl").exists()
        return bool(FLAGS.regenerate or FLAGS.stage or FLAGS.step) or not has_rules
    return Config(**FLAGS.given_settings(Config)).uses_model


def _train(team: Team, workers: int) -> tuple[Path, Path, Labels]:
    run_folder.check_training_flags(FLAGS)
    started = time.monotonic()
    FLAGS.warn_of_idle_data_flags()
    given = FLAGS.given_settings(Config)
    seed = Config(**given).seed
    dataset = _load(seed)
    config = Config.for_dataset(dataset, FLAGS.effort, **given)
    effective = _warn_of_idle_settings(config, given)
    name = Path(FLAGS.dataset).resolve().name
    if dataset.one_source:
        name = Path(name.removesuffix(".gz")).stem
    name += "-resplit" if FLAGS.resplit else ""
    name += f"-{results.digest(FLAGS.relation):.8}" if FLAGS.relation else ""
    workdir = Path(
        FLAGS.workdir or f"runs/{name}-{config.method}-{FLAGS.effort}-{seed}"
    ).expanduser()
    labels = _labels(workdir, dataset)
    files = (placed_rules(path, dataset.vocabulary, labels.with_ids) for path in FLAGS.rules or ())
    imported = [rule for rules in files for _, rule in rules]
    if imported and config.method == "paper":
        raise InputError("--rules needs --method=full")
    heads = _heads(labels)
    data: dict[str, Any] = {"checksum": dataset.checksum, "imported": results.digest(imported)}
    data |= {"edits": None, "heads": heads}
    record = {
        "command": "grid",
        "dataset": name,
        "synthetic": FLAGS.dataset == "demo",
        "data": results.sizes(dataset) | data,
        "settings": {"effort": FLAGS.effort, **asdict(config)},
        "given": sorted(effective),
    }
    has_rulebook = team.gather(config.method == "full" and not _ended_without_one(workdir))[0]
    own, stale = (
        results.run_files(rulebook=has_rulebook, labels=labels),
        results.stale_files(workdir, labels),
    )
    with claim(workdir, record, Config, own, team, stale) as (settings, wanted):
        if team.leads:
            results.write_inputs(workdir, dataset, labels, wanted)
        if wanted - {"graph.npz", LABELS}:
            config = run_folder.stored_settings(Config, settings)
            loaded = time.monotonic() - started
            saving = FLAGS.checkpoint_seconds, FLAGS.keep_checkpoints
            trains = config.uses_model and "rules.jsonl" in wanted
            with Job(workdir, team, *saving, FLAGS.profile, uses_devices=trains) as job:
                job.seconds["load"] = round(loaded, 2)

                def made(name: str, make: Callable[[], RuleSet]) -> RuleSet:
                    if name not in wanted:
                        return _stored_rules(workdir, name == "rulebook.jsonl", dataset, team)
                    rules = make()
                    if team.leads:
                        results.save_rules(workdir, name, rules)
                    return rules

                rules = made(
                    "rules.jsonl", partial(_learn, dataset, config, imported, heads, job, workers)
                )
                select = partial(_select, dataset, rules, config, job, workers)
                rulebook = made("rulebook.jsonl", select) if has_rulebook else None
                results.finish(dataset, rules, rulebook, config, wanted, job, workers)
    return workdir, workdir, labels


def _labels(workdir: Path, dataset: Dataset) -> Labels:
    names = dataset.vocabulary
    return load_labels(workdir, FLAGS.labels, names.entity_ids, names.relation_ids, FLAGS.dataset)


def _heads(labels: Labels) -> list[str] | None:
    return FLAGS.relation and sorted(labels.relations.ids(FLAGS.relation, "--relation"))


def _ended_without_one(workdir: Path) -> bool:
    """A run that an older release finished stays as it is."""
    with suppress(InputError):
        return "rulebook" not in storage.read_json(workdir / "metrics.json")
    return False


def _warn_of_idle_settings(config: Config, names: Collection[str]) -> set[str]:
    """Returns the others."""
    left = set(names)
    for reason, idle in idle_settings(config).items():
        FLAGS.warn_if_given([name for name in idle if name in left], reason)
        left.difference_update(idle)
    if not config.uses_model:
        partly = sorted(left & {"min_support", "screen_rows"})
        FLAGS.warn_if_given(partly, "on relations with --min_facts facts or more")
    if not config.uses_model and FLAGS.mode == "train":
        FLAGS.warn_if_given(
            ["checkpoint_seconds", "keep_checkpoints", "profile"], "without a model"
        )
    return left


def _learn(
    dataset: Dataset,
    config: Config,
    imported: list[Rule],
    heads: list[str] | None,
    job: Job,
    workers: int,
) -> RuleSet:
    from grid_jax import learn  # JAX takes seconds to import; errors come first.

    return learn(dataset, config, imported=imported, relations=heads, hooks=job, workers=workers)


def _select(
    dataset: Dataset, rules: RuleSet, config: Config, hooks: Reader, workers: int
) -> RuleSet:
    from reasoner.kg import select_rulebook

    return select_rulebook(dataset, rules, config=config, hooks=hooks, workers=workers)


def _stored_rules(workdir: Path, rulebook: bool, dataset: Dataset, team: Team) -> RuleSet:
    def load() -> list[tuple[list[WeightedRule], dict[int, dict[str, float]]]]:
        rules = Run(workdir).rules(rulebook=rulebook)
        return [(list(each), each.priors) for each in dict.fromkeys([rules, rules.measured])]

    rules, *measured = (RuleSet(dataset.vocabulary, *each) for each in from_leader(team, load))
    return rules.measured_as(*measured) if measured else rules


def _evaluate_run(team: Team, workers: int) -> tuple[Path, Path, Labels]:
    workdir, record = run_folder.open_for_eval(FLAGS, "grid")
    if FLAGS.rules:
        raise InputError("--rules are weighed in training, so they cannot go with --mode=eval")
    stored, chosen = workdir / "rules.jsonl", bool(FLAGS.stage or FLAGS.step)
    if not (FLAGS.regenerate or chosen):
        run_record.verify(stored)
    checksum = results.checksum_of_rules(workdir)
    sampling = FLAGS.regenerate or chosen or checksum is None
    given = FLAGS.given_settings(Config)
    changeable = [*(_AFTER_TRAINING if sampling else ()), "rule_memory"]
    free = {name: given.pop(name) for name in changeable if name in given}
    config = run_folder.stored_settings(Config, record["settings"])
    run_folder.check_same(workdir, asdict(config), given)
    steps = None
    if sampling and team.leads:
        steps = {run_folder.choose_stage(FLAGS, workdir, config.training_stages): FLAGS.step}
    dataset = Dataset.load(workdir / "graph.npz")
    _check_data(workdir, record, dataset, config.seed)
    _warn_of_idle_settings(config := replace(config, **free), free)
    team.check_agreement({**record["data"], **asdict(config), "rules.jsonl": checksum})
    labels, rulebook = _labels(workdir, dataset), None
    reader = Reader(workdir, team, steps, uses_devices=sampling)
    heads = record["data"].get("heads")
    run_folder.check_same(workdir, {"heads": heads}, {"heads": _heads(labels) or heads})
    folder, memory = run_folder.results_folder(FLAGS, workdir, team), config.rule_memory
    if sampling:
        from grid_jax.learning import METHODS

        imported = _imported(stored, record, dataset)
        ids = heads and set(map(dataset.vocabulary.relation, heads))
        rules = METHODS[config.method].regenerate(dataset, config, imported, ids, reader, workers)
        name = "{stage}-{step}".format_map(reader.resumed_from or {})
        if FLAGS.regenerate and not chosen:
            name = f"regenerated-{free.pop('seed', config.seed)}"
        folder /= name + "".join(f"-{setting}={value}" for setting, value in free.items())
        if config.method == "full":
            rulebook = _select(dataset, rules, config, reader, workers)
        for name, each in (("rules.jsonl", rules), ("rulebook.jsonl", rulebook)):
            if team.leads and each is not None:
                each.save(folder / name)
    else:
        rules = RuleSet.load(stored, dataset.vocabulary)
        if team.leads and (run := Run(workdir)).has_rulebook:
            rulebook = RuleSet.load(run.workdir / "rulebook.jsonl", dataset.vocabulary)
    asked = dataset.asking_for(heads)
    options: dict[str, Any] = {"hooks": reader, "workers": workers, "rule_memory": memory}
    ranking = evaluate(asked, rules, **options)
    calibration = calibrate(asked.measured, rules.measured, **options)
    team.leave()
    own = rulebook is not None and evaluate(asked, rulebook, workers=workers, rule_memory=memory)
    missing = top_precision(asked, rules, calibration, reader, memory)
    metrics = results.metrics(dataset, rules, ranking, rulebook, own or None, missing, reader)
    storage.write_json(folder / "metrics.json", metrics)
    return workdir, folder, labels


def _check_data(workdir: Path, record: dict[str, Any], dataset: Dataset, seed: int) -> None:
    """The stored graph, and any that the flags name, must be the one that the run learned from."""
    run_folder.check_same(workdir, record["data"], {"checksum": dataset.checksum})
    if FLAGS["dataset"].present or FLAGS.resplit:
        FLAGS.warn_of_idle_data_flags()
        run_folder.check_same(workdir, record["data"], {"checksum": _load(seed).checksum})
    else:
        FLAGS.warn_if_given([*FLAGS.reading(), "data_dir"], "without --dataset")


def _imported(path: Path, record: dict[str, Any], dataset: Dataset) -> list[Rule]:
    """The user's rules, which a run holds only once it has written its own."""
    if not (record["data"].get("imported") and path.exists()):
        return []
    return [w.rule for w in RuleSet.load(path, dataset.vocabulary) if w.origin == "imported"]


def _load(seed: int) -> Dataset:
    dataset = load_dataset(FLAGS.dataset, FLAGS.data_dir, seed=seed, **FLAGS.reading())
    return dataset.resplit(seed) if FLAGS.resplit else dataset


if __name__ == "__main__":
    cluster.exit_with(command.run(main, FLAGS, __doc__, sys.argv[1:]))
