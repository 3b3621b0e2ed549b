"""Learns rules from a knowledge graph, and evaluates them. Run again, it resumes.

Usage: python -m launch.grid [--dataset=NAME] [--flag=value ...]

A default that is "scaled" follows from --effort and the size of the graph.
"""

import hashlib
import sys
import time
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from absl import flags

from grid_jax.config import Config
from launch import command, grid_summary, run_folder
from launch.job import Job, Reader
from reasoner import storage
from reasoner.errors import InputError
from reasoner.kg import Calibration, Dataset, RuleSet, calibrate, evaluate, load_dataset
from reasoner.kg.evaluation import top_precision
from reasoner.kg.prolog import read_rules
from reasoner.kg.traits import AnyRule

FLAGS = flags.FlagValues()
command.define_dataset(FLAGS)
flags.DEFINE_multi_string(
    "rules",
    None,
    "Your own clauses, or an AnyBURL file, to weigh with the rest.",
    flag_values=FLAGS,
)
flags.DEFINE_bool(
    "resplit", False, "Pool the splits and divide them 9:1, as the paper does.", flag_values=FLAGS
)
flags.DEFINE_bool(
    "regenerate", False, "With --mode=eval: sample rules from the checkpoint.", flag_values=FLAGS
)
flags.DEFINE_integer(
    "workers", None, "Processes for host work. Default: one a core.", 1, flag_values=FLAGS
)
run_folder.define_flags(FLAGS)
command.define_settings(Config, FLAGS)

# The settings that --regenerate may change.
_AFTER_TRAINING = (
    "seed samples min_support max_rules score alpha source graph_like candidates l1 l2".split()
)


def main() -> int:
    workdir, results, metrics = _evaluate_run() if FLAGS.mode == "eval" else _train()
    grid_summary.show(workdir, results, metrics, FLAGS.format)
    return command.DONE


def _train() -> tuple[Path, Path, dict[str, Any]]:
    if FLAGS.regenerate:
        raise InputError("--regenerate needs --mode=eval")
    started = time.monotonic()
    given = command.given_settings(Config, FLAGS)
    seed = Config(**given).seed
    dataset = _load(seed)
    config = Config.for_dataset(dataset, FLAGS.effort, **given)
    imported = [
        r
        for path in FLAGS.rules or ()
        for r in read_rules(Path(path).expanduser(), dataset.vocabulary)
    ]
    if imported and config.method == "paper":
        raise InputError("--rules needs --method=full")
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
    }
    with run_folder.claim(workdir, record, "rules.jsonl") as unfinished:
        if unfinished:
            job = Job(workdir, FLAGS.checkpoint_seconds)
            dataset.save(workdir / "graph.npz")
            job.seconds["load"] = round(time.monotonic() - started, 2)
            if not (workdir / "rules.jsonl").exists():
                from grid_jax import learn  # JAX takes seconds to import; errors come first.

                learn(dataset, config, imported=imported, hooks=job, workers=FLAGS.workers).save(
                    workdir / "rules.jsonl"
                )
            rules = RuleSet.load(workdir / "rules.jsonl", dataset.vocabulary)
            calibration = calibrate(dataset, rules, hooks=job, workers=FLAGS.workers)
            calibration.save(workdir / "calibration.json")
            metrics = _measure(dataset, rules, calibration, job)
            from launch.report.grid import write_report  # Matplotlib is slow to import, too.

            write_report(workdir, dataset, rules, calibration, metrics)
            storage.write_json(workdir / "metrics.json", metrics)
            job.discard_parts()
    return workdir, workdir, storage.read_json(workdir / "metrics.json")


def _evaluate_run() -> tuple[Path, Path, dict[str, Any]]:
    workdir, record = run_folder.open_for_eval(FLAGS, "grid")
    if FLAGS.rules:
        raise InputError("--rules are weighed in training, so they cannot go with --mode=eval")
    given = command.given_settings(Config, FLAGS)
    free = {name: given.pop(name) for name in _AFTER_TRAINING if FLAGS.regenerate and name in given}
    run_folder.check_same(workdir, record["settings"], given)
    config = run_folder.stored_settings(Config, record["settings"])
    dataset, reader = Dataset.load(workdir / "graph.npz"), Reader(workdir)
    run_folder.check_same(workdir, record["data"], {"checksum": dataset.checksum})
    if FLAGS["dataset"].present or FLAGS.resplit:
        run_folder.check_same(workdir, record["data"], {"checksum": _load(config.seed).checksum})
    results, rules = workdir / "eval", workdir / "rules.jsonl"
    if FLAGS.regenerate:
        from grid_jax.learning import regenerate

        config = replace(config, **free)
        changes = "".join(f"-{name}={value}" for name, value in free.items() if name != "seed")
        results /= f"regenerated-{config.seed}{changes}"
        rules = results / "rules.jsonl"
        own = (
            RuleSet.load(workdir / "rules.jsonl", dataset.vocabulary)
            if record["data"].get("imported")
            else ()
        )
        imported = [each.rule for each in own if each.origin == "imported"]
        regenerate(dataset, config, reader, FLAGS.workers, imported).save(rules)
    elif not rules.exists():
        raise InputError(f"{workdir}: has no rules yet; --regenerate samples from its checkpoint")
    loaded = RuleSet.load(rules, dataset.vocabulary)
    calibration = calibrate(dataset, loaded, hooks=reader, workers=FLAGS.workers)
    storage.write_json(results / "metrics.json", _measure(dataset, loaded, calibration, reader))
    return workdir, results, storage.read_json(results / "metrics.json")


def _load(seed: int) -> Dataset:
    dataset = load_dataset(FLAGS.dataset, FLAGS.data_dir, columns=FLAGS.columns, seed=seed)
    return dataset.resplit(seed) if FLAGS.resplit else dataset


def _measure(
    dataset: Dataset, rules: RuleSet, calibration: Calibration, hooks: Reader
) -> dict[str, Any]:
    return {
        **evaluate(dataset, rules, hooks=hooks, workers=FLAGS.workers),
        "missing": top_precision(dataset, rules, calibration, hooks),
        "rules": len(rules),
        "data": _sizes(dataset),
        **hooks.report(),
    }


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
    sys.exit(command.run(main, FLAGS, __doc__, sys.argv[1:]))
