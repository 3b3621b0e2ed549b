"""Learns rules from a knowledge graph, and evaluates them. Run again, it resumes.

$ gridhorn grid --dataset=facts.csv --workdir=run
$ gridhorn grid --dataset=shop.sqlite
$ gridhorn grid --dataset=wn18rr --effort=thorough
$ gridhorn grid --mode=eval --workdir=run
"""

import sys
import time
from collections.abc import Collection, Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from grid_jax.config import Config, idle_settings
from launch.cli import command, summary
from launch.cli.flags import Flags
from launch.cli.progress import heartbeat
from launch.jobs import cluster, run_folder
from launch.jobs.evaluating import evaluate_folder, restores_network, samples_rules
from launch.jobs.job import Job
from launch.jobs.learning import learn_into
from reasoner.errors import InputError
from reasoner.kg import Dataset, load_dataset, read_rules
from reasoner.kg.files.labels import with_labels
from reasoner.kg.files.sources import source_path
from reasoner.run import Run
from reasoner.run.carrying import Carried, carried_over
from reasoner.run.folder import Folder, config_of, digest
from reasoner.runtime.settings import effort_factor
from reasoner.runtime.team import Team

FLAGS = Flags()
FLAGS.add_dataset()
FLAGS.add("rules", list[str], None, "Your own clauses, or an AnyBURL file, to weigh with the rest.")
FLAGS.add("relation", list[str], None, "Learn and evaluate only this head, with the whole budget.")
FLAGS.add("decisions", str, None, "A run whose vetoes and verdicts on facts are carried over.")
FLAGS.add("resplit", bool, False, "Pool the splits and divide them 9:1, as the paper does.")
FLAGS.add("regenerate", bool, False, "With --mode=eval: sample rules from the checkpoint.")
FLAGS.add("compare", str, None, "With --mode=eval: a run, or its results, to set the MRR against.")
FLAGS.add("workers", int, None, "Processes for host work. Default: one a core.", 1)
FLAGS.add_labels()
run_folder.define_flags(FLAGS)
cluster.define_flags(FLAGS)
FLAGS.add_settings(Config)
COMMON = (
    "dataset",
    "workdir",
    "effort",
    "network",
    "schema",
    "labels",
    "rules",
    "relation",
    "mode",
)


def main() -> int:
    is_eval = FLAGS.mode == "eval"
    if is_eval:
        uses_devices = samples_rules(FLAGS) or restores_network(FLAGS)
    else:
        config = Config(**_given())
        uses_devices = config.uses_model or config.has_network(effort_factor(FLAGS.effort))
    with cluster.job_team(FLAGS, uses_devices) as team, heartbeat(team.leads):
        cores = cluster.granted_cores(team)  # All must ask, also those that have --workers.
        run, workdir, results = (_evaluate if is_eval else _train)(team, FLAGS.workers or cores)
    summary.show(run, workdir, results, FLAGS.format)
    return command.DONE


def _train(team: Team, workers: int) -> tuple[Run, Path, Path]:
    run_folder.check_training_flags(FLAGS)
    FLAGS.warn_of_idle_data_flags()
    started, seed = time.monotonic(), Config(**_given()).seed
    with command.loading():
        carried = _carried(_load(seed))
    dataset = carried.dataset
    config = Config.for_dataset(dataset, FLAGS.effort, **_given())
    effective = _warn_of_idle_settings(config, _given())
    name = _name(dataset)
    workdir = Path(FLAGS.workdir or f"runs/{name}-{config.method}-{FLAGS.effort}-{seed}")
    workdir = workdir.expanduser()
    stored = dict(dataset.vocabulary.display_names) | Folder(workdir).labels()
    dataset = with_labels(dataset.labelled(stored), FLAGS.labels or (), FLAGS.dataset)
    imported = [rule for path in FLAGS.rules or () for rule in read_rules(path, dataset.vocabulary)]
    if imported and config.method == "paper":
        raise InputError("--rules needs --method=full")
    settings = {"effort": FLAGS.effort, **asdict(config)}
    record = config_of(dataset, settings, effective, name, _heads(dataset), imported)
    if carried.vetoes or carried.decisions:
        if config.method == "paper":
            raise InputError("--decisions needs --method=full")
        record["data"]["edits"] = digest([*carried.vetoes, *carried.decisions.records()])
    record["synthetic"] = FLAGS.dataset == "demo"
    start_job = partial(
        Job,
        checkpoint_seconds=FLAGS.checkpoint_seconds,
        keep_checkpoints=FLAGS.keep_checkpoints,
        profile=FLAGS.profile,
        load_seconds=time.monotonic() - started,
    )
    learn_into(
        workdir, carried._replace(dataset=dataset), record, imported, team, workers, start_job
    )
    team.leave()
    return Run.open(workdir), workdir, workdir


def _evaluate(team: Team, workers: int) -> tuple[Run, Path, Path]:
    workdir, record = run_folder.open_for_eval(FLAGS, "grid")
    if FLAGS.rules:
        raise InputError("--rules are weighed in training, so they cannot go with --mode=eval")
    folder = Folder(workdir)
    dataset = with_labels(folder.dataset(), FLAGS.labels or (), FLAGS.dataset)
    # The stored graph, and any that the flags name, must be the one that the run learned from.
    check = partial(run_folder.check_same, workdir, record["data"])
    check({"checksum": dataset.checksum, "heads": _heads(dataset) or record["data"]["heads"]})
    if FLAGS["dataset"].present or FLAGS.resplit:
        FLAGS.warn_of_idle_data_flags()
        given = _carried(_load(record["settings"].get("seed", 0), dataset.schema))
        check({"checksum": given.dataset.checksum})
    else:
        FLAGS.warn_if_given(
            [*FLAGS.reading(), "data_dir", "schema", "decisions"], "without --dataset"
        )
    run, results = evaluate_folder(folder, dataset, FLAGS, team, workers, _warn_of_idle_settings)
    return run, workdir, results


def _carried(dataset: Dataset) -> Carried:
    if FLAGS.decisions is None:
        return Carried(dataset)
    return carried_over(Run.open(FLAGS.decisions), dataset)


def _given() -> dict[str, Any]:
    return FLAGS.given_settings(Config)


def _load(seed: int, schema: Mapping[str, Any] | None = None) -> Dataset:
    schema, reading = FLAGS.schema or schema, FLAGS.reading()
    dataset = load_dataset(FLAGS.dataset, FLAGS.data_dir, seed=seed, schema=schema, **reading)
    return dataset.resplit(seed) if FLAGS.resplit else dataset


def _name(dataset: Dataset) -> str:
    name = source_path(FLAGS.dataset).name
    if dataset.one_source:
        name = Path(name.removesuffix(".gz")).stem
    name += "-resplit" if FLAGS.resplit else ""
    return f"{name}-{digest(FLAGS.relation):.8}" if FLAGS.relation else name


def _heads(dataset: Dataset) -> list[str] | None:
    relations = dataset.vocabulary.labels.relations
    return FLAGS.relation and sorted(relations.ids(FLAGS.relation, "--relation"))


def _warn_of_idle_settings(config: Config, names: Collection[str]) -> set[str]:
    """Returns the others."""
    left = set(names)
    for reason, idle in idle_settings(config).items():
        FLAGS.warn_if_given([name for name in idle if name in left], reason)
        left.difference_update(idle)
    if not config.uses_model:
        partly = sorted(left & {"min_support", "screen_rows"})
        FLAGS.warn_if_given(partly, "on relations with --min_facts facts or more")
    if not (config.uses_model or config.network) and FLAGS.mode == "train":
        FLAGS.warn_if_given(
            ["checkpoint_seconds", "keep_checkpoints", "profile"], "without a model"
        )
    return left


if __name__ == "__main__":
    cluster.exit_with(command.run(main, FLAGS, __doc__, sys.argv[1:], COMMON))
