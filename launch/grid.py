"""Learns rules from a knowledge graph, and evaluates them. Run again, it resumes.

Usage: python -m launch.grid [--dataset=NAME] [--flag=value ...]

A default that is "scaled" follows from --effort and the size of the graph.
"""

import hashlib
import sys
import time
from collections.abc import Collection
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from grid_jax.config import Config, idle_settings
from launch.cli import command, summary
from launch.cli.flags import Flags
from launch.cli.progress import heartbeat
from launch.jobs import cluster, run_folder
from launch.jobs.claim import Files, claim
from launch.jobs.job import Job, Reader
from reasoner.errors import InputError
from reasoner.kg import Calibration, Dataset, RuleSet, calibrate, evaluate, load_dataset
from reasoner.kg.files.user_rules import read_rules
from reasoner.kg.prediction.evaluation import top_precision
from reasoner.kg.prediction.predictor import Predictor
from reasoner.kg.rules.rule_set import WeightedRule
from reasoner.kg.rules.trait_rule import AnyRule
from reasoner.runtime import run_record, storage
from reasoner.runtime.parts import from_leader
from reasoner.runtime.team import Team

FLAGS = Flags()
FLAGS.add_dataset()
FLAGS.add("rules", list[str], None, "Your own clauses, or an AnyBURL file, to weigh with the rest.")
FLAGS.add("resplit", bool, False, "Pool the splits and divide them 9:1, as the paper does.")
FLAGS.add("regenerate", bool, False, "With --mode=eval: sample rules from the checkpoint.")
FLAGS.add("workers", int, None, "Processes for host work. Default: one a core.", 1)
run_folder.define_flags(FLAGS)
cluster.define_flags(FLAGS)
FLAGS.add_settings(Config)

_FILES = Files(
    inputs=("graph.npz",),
    learned=("rules.jsonl", "rules.priors.jsonl"),
    results=("calibration.json", "report.html", "metrics.json"),
)
_FEW_FACTS = 10_000  # are calibrated and evaluated sooner than new workers start
# The settings that --regenerate may change.
_AFTER_TRAINING = (
    "seed samples sample_batch_size precision min_support max_rules score alpha source graph_like"
    " candidates l1 l2"
).split()


def main() -> int:
    with cluster.job_team(FLAGS) as team, heartbeat(team.leads):
        cores = cluster.granted_cores(team)  # All must ask, also those that have --workers.
        work = _evaluate_run if FLAGS.mode == "eval" else _train
        workdir, results = work(team, FLAGS.workers or cores)
        team.leave()
    summary.show(workdir, results, FLAGS.format)
    return command.DONE


def _train(team: Team, workers: int) -> tuple[Path, Path]:
    run_folder.check_training_flags(FLAGS)
    started = time.monotonic()
    FLAGS.warn_of_idle_data_flags()
    given = FLAGS.given_settings(Config)
    seed = Config(**given).seed
    dataset = _load(seed)
    config = Config.for_dataset(dataset, FLAGS.effort, **given)
    imported = [rule for path in FLAGS.rules or () for rule in read_rules(path, dataset.vocabulary)]
    if imported and config.method == "paper":
        raise InputError("--rules needs --method=full")
    effective = _warn_of_idle_settings(config, given)
    name = Path(FLAGS.dataset).resolve().name
    if dataset.one_source:
        name = Path(name.removesuffix(".gz")).stem
    name += "-resplit" if FLAGS.resplit else ""
    workdir = Path(
        FLAGS.workdir or f"runs/{name}-{config.method}-{FLAGS.effort}-{seed}"
    ).expanduser()
    record = {
        "command": "grid",
        "dataset": name,
        "synthetic": FLAGS.dataset == "demo",
        "data": _sizes(dataset) | {"checksum": dataset.checksum, "imported": _digest(imported)},
        "settings": {"effort": FLAGS.effort, **asdict(config)},
        "given": sorted(effective),
    }
    with claim(workdir, record, Config, _FILES, team) as (settings, wanted):
        if "graph.npz" in wanted and team.leads:
            dataset.save(workdir / "graph.npz")
            run_record.record(workdir, "graph.npz")
        if wanted - {"graph.npz"}:
            config = run_folder.stored_settings(Config, settings)
            loaded = time.monotonic() - started
            saving = FLAGS.checkpoint_seconds, FLAGS.keep_checkpoints
            with Job(workdir, team, *saving, FLAGS.profile) as job:
                job.seconds["load"] = round(loaded, 2)
                if "rules.jsonl" in wanted:
                    rules = _learn(dataset, config, imported, job, workers)
                else:
                    rules = _stored_rules(workdir, dataset, team)
                _finish(dataset, rules, config, wanted, job, workers)
    return workdir, workdir


def _warn_of_idle_settings(config: Config, names: Collection[str]) -> set[str]:
    """Returns the others."""
    left = set(names)
    for reason, idle in idle_settings(config).items():
        FLAGS.warn_if_given([name for name in idle if name in left], reason)
        left.difference_update(idle)
    if config.reward == "gain":
        partly = sorted(left & {"min_support", "screen_rows"})
        FLAGS.warn_if_given(partly, "on relations with --min_facts facts or more")
    if config.method == "full" and config.source == "walks" and FLAGS.mode == "train":
        FLAGS.warn_if_given(
            ["checkpoint_seconds", "keep_checkpoints", "profile"], "without a model"
        )
    return left


def _learn(
    dataset: Dataset, config: Config, imported: list[AnyRule], job: Job, workers: int
) -> RuleSet:
    from grid_jax import learn  # JAX takes seconds to import; errors come first.

    rules = learn(dataset, config, imported=imported, hooks=job, workers=workers)
    if job.team.leads:
        rules.save(job.workdir / "rules.jsonl")
        run_record.record(job.workdir, *_FILES.learned)
    return rules


def _stored_rules(workdir: Path, dataset: Dataset, team: Team) -> RuleSet:
    def load() -> tuple[list[WeightedRule], dict[int, dict[str, float]]]:
        rules = RuleSet.load(workdir / "rules.jsonl", dataset.vocabulary)
        return list(rules), rules.priors

    return RuleSet(dataset.vocabulary, *from_leader(team, load))


def _finish(
    dataset: Dataset, rules: RuleSet, config: Config, wanted: set[str], job: Job, workers: int
) -> None:
    """Makes the `wanted` results. Only the leader returns from this."""
    workdir, memory, ranking = job.workdir, config.rule_memory, None
    workers = 1 if len(dataset.train) < _FEW_FACTS else workers
    if "calibration.json" in wanted:
        calibration = calibrate(dataset, rules, hooks=job, workers=workers, rule_memory=memory)
        if job.team.leads:
            calibration.save(workdir / "calibration.json")
            run_record.record(workdir, "calibration.json")
    if "metrics.json" in wanted:
        ranking = evaluate(dataset, rules, hooks=job, workers=workers, rule_memory=memory)
    job.team.leave()
    calibration = Calibration.load(workdir / "calibration.json")
    predictor = Predictor(dataset.train, rules, calibration, rule_memory=memory)
    path = workdir / "metrics.json"
    metrics = (
        _metrics(dataset, rules, ranking, predictor, job) if ranking else storage.read_json(path)
    )
    if "report.html" in wanted:
        from launch.report.grid import write_report  # Matplotlib is slow to import, too.

        write_report(workdir, dataset, rules, predictor, metrics)
        run_record.record(workdir, "report.html")
    if ranking:  # They come last, and so say that the run is finished.
        storage.write_json(path, metrics)
        run_record.record(workdir, path.name)
    job.discard_parts()


def _evaluate_run(team: Team, workers: int) -> tuple[Path, Path]:
    workdir, record = run_folder.open_for_eval(FLAGS, "grid")
    if FLAGS.rules:
        raise InputError("--rules are weighed in training, so they cannot go with --mode=eval")
    stored, chosen = workdir / "rules.jsonl", bool(FLAGS.stage or FLAGS.step)
    if not (FLAGS.regenerate or chosen):
        run_record.verify(stored)
    checksum = _checksum_of_rules(workdir)
    sampling = FLAGS.regenerate or chosen or checksum is None
    given = FLAGS.given_settings(Config)
    changeable = [*(_AFTER_TRAINING if sampling else ()), "rule_memory"]
    free = {name: given.pop(name) for name in changeable if name in given}
    config = run_folder.stored_settings(Config, record["settings"])
    run_folder.check_same(workdir, asdict(config), given)
    steps = None
    if sampling and team.leads:
        steps = {run_folder.choose_stage(FLAGS, workdir, config.training_stages): FLAGS.step}
    dataset, reader = Dataset.load(workdir / "graph.npz"), Reader(workdir, team, steps)
    _check_data(workdir, record, dataset, config.seed)
    _warn_of_idle_settings(config := replace(config, **free), free)
    team.check_agreement({**record["data"], **asdict(config), "rules.jsonl": checksum})
    results, memory = run_folder.results_folder(FLAGS, workdir, team), config.rule_memory
    if sampling:
        from grid_jax.learning import METHODS

        imported = _imported(stored, record, dataset)
        rules = METHODS[config.method].regenerate(dataset, config, imported, reader, workers)
        name = "{stage}-{step}".format_map(reader.resumed_from or {})
        if FLAGS.regenerate and not chosen:
            name = f"regenerated-{free.pop('seed', config.seed)}"
        results /= name + "".join(f"-{setting}={value}" for setting, value in free.items())
        if team.leads:
            rules.save(results / "rules.jsonl")
    else:
        rules = RuleSet.load(stored, dataset.vocabulary)
    calibration = calibrate(dataset, rules, hooks=reader, workers=workers, rule_memory=memory)
    ranking = evaluate(dataset, rules, hooks=reader, workers=workers, rule_memory=memory)
    team.leave()
    predictor = Predictor(dataset.train, rules, calibration, rule_memory=memory)
    storage.write_json(
        results / "metrics.json", _metrics(dataset, rules, ranking, predictor, reader)
    )
    return workdir, results


def _check_data(workdir: Path, record: dict[str, Any], dataset: Dataset, seed: int) -> None:
    """The stored graph, and any that the flags name, must be the one that the run learned from."""
    run_folder.check_same(workdir, record["data"], {"checksum": dataset.checksum})
    if FLAGS["dataset"].present or FLAGS.resplit:
        FLAGS.warn_of_idle_data_flags()
        run_folder.check_same(workdir, record["data"], {"checksum": _load(seed).checksum})
    else:
        FLAGS.warn_if_given(["columns", "data_dir"], "without --dataset")


def _imported(path: Path, record: dict[str, Any], dataset: Dataset) -> list[AnyRule]:
    """The user's rules, which a run holds only once it has written its own."""
    if not (record["data"].get("imported") and path.exists()):
        return []
    return [w.rule for w in RuleSet.load(path, dataset.vocabulary) if w.origin == "imported"]


def _load(seed: int) -> Dataset:
    dataset = load_dataset(FLAGS.dataset, FLAGS.data_dir, columns=FLAGS.columns, seed=seed)
    return dataset.resplit(seed) if FLAGS.resplit else dataset


def _metrics(
    dataset: Dataset, rules: RuleSet, ranking: dict[str, Any], predictor: Predictor, hooks: Reader
) -> dict[str, Any]:
    return {
        **ranking,
        "too_costly": hooks.too_costly() | ranking["too_costly"],
        "missing": top_precision(dataset, predictor, hooks),
        "rules": len(rules),
        "data": _sizes(dataset),
        **hooks.report(),
    }


def _checksum_of_rules(workdir: Path) -> str | None:
    """With their priors. A host may hold another run's rules under the same path."""
    if not (workdir / "rules.jsonl").exists():
        return None
    contents = (path.read_bytes() for path in sorted(workdir.glob("rules.*jsonl")))
    return hashlib.sha256(b"".join(contents)).hexdigest()


def _digest(rules: list[AnyRule]) -> str | None:
    return hashlib.sha256(str(sorted(map(str, set(rules)))).encode()).hexdigest() if rules else None


def _sizes(dataset: Dataset) -> dict[str, Any]:
    names = dataset.vocabulary
    return {
        "facts": len(dataset.facts),
        "entities": len(names.entities),
        "relations": len(names.relations),
    }


if __name__ == "__main__":
    cluster.exit_with(command.run(main, FLAGS, __doc__, sys.argv[1:]))
