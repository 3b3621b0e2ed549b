"""The files of a run of rules, and how its results follow from its rules."""

import hashlib
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from grid_jax.config import Config
from launch.cli.labels import Labels
from launch.jobs.claim import Files
from launch.jobs.job import Job, Reader
from reasoner.kg import Calibration, Dataset, Predictor, RuleSet, calibrate, evaluate
from reasoner.kg.prediction.evaluation import top_precision
from reasoner.kg.run import LABELS, VETOES, stored_labels
from reasoner.runtime import run_record, storage

# So few facts are calibrated and evaluated sooner than new workers start.
_FEW_FACTS, _FEW_FOR_RULEBOOK = 10_000, 50_000


def run_files(*, rulebook: bool, labels: Labels, vetoes: bool = False) -> Files:
    return Files(
        inputs=("graph.npz", *[LABELS] * bool(labels.table), *[VETOES] * vetoes),
        learned=("rules.jsonl", "rules.priors.jsonl"),
        results=(
            *("calibration.json", *["rulebook.calibration.json"] * rulebook),
            *("report.html", "metrics.json"),
        ),
        selected=("rulebook.jsonl", "rulebook.priors.jsonl") * rulebook,
    )


def stale_files(workdir: Path, labels: Labels) -> list[str]:
    """Labels are no part of what a run is, so a finished one takes new ones."""
    return [LABELS, "report.html"] if labels.table != stored_labels(workdir) else []


def write_inputs(workdir: Path, dataset: Dataset, labels: Labels, wanted: Collection[str]) -> None:
    if "graph.npz" in wanted:
        dataset.save(workdir / "graph.npz")
        run_record.record(workdir, "graph.npz")
    if LABELS in wanted:
        storage.write_json(workdir / LABELS, {"labels": labels.table})
        run_record.record(workdir, LABELS)


def save_rules(workdir: Path, name: str, rules: RuleSet) -> None:
    rules.save(workdir / name)
    run_record.record(workdir, name, name.replace(".", ".priors."))


def workers_for(dataset: Dataset, workers: int | None, few: int = _FEW_FACTS) -> int | None:
    return 1 if len(dataset.train) < few else workers


def finish(
    dataset: Dataset,
    rules: RuleSet,
    rulebook: RuleSet | None,
    config: Config,
    wanted: Collection[str],
    job: Job,
    workers: int | None,
) -> None:
    """Makes the `wanted` results. Only the leader returns from this."""
    workdir, memory, ranking = job.workdir, config.rule_memory, None
    workers = workers_for(dataset, workers)

    def save(name: str, calibration: Calibration) -> None:
        if job.team.leads:
            calibration.save(workdir / name)
            run_record.record(workdir, name)

    if (name := "calibration.json") in wanted:
        save(name, calibrate(dataset, rules, hooks=job, workers=workers, rule_memory=memory))
    if "metrics.json" in wanted:
        ranking = evaluate(dataset, rules, hooks=job, workers=workers, rule_memory=memory)
    job.team.leave()
    if rulebook is not None and (name := "rulebook.calibration.json") in wanted:
        with job.stage("calibrate-rulebook", 1):
            own = workers_for(dataset, workers, _FEW_FOR_RULEBOOK)
            save(name, calibrate(dataset, rulebook, workers=own, rule_memory=memory))
    calibration, path = Calibration.load(workdir / "calibration.json"), workdir / "metrics.json"
    if ranking:
        figures = metrics(dataset, rules, rulebook, ranking, calibration, job, workers, memory)
    else:
        figures = storage.read_json(path)
    if "report.html" in wanted:
        from launch.report.grid import write_report  # Matplotlib is slow to import.

        predictor = Predictor(dataset.usable, rules, calibration, rule_memory=memory)
        write_report(workdir, dataset, rules if rulebook is None else rulebook, predictor, figures)
        run_record.record(workdir, "report.html")
    if ranking:  # They come last, and so say that the run is finished.
        storage.write_json(path, figures)
        run_record.record(workdir, path.name)
    job.discard_parts()


def metrics(
    dataset: Dataset,
    rules: RuleSet,
    rulebook: RuleSet | None,
    ranking: dict[str, Any],
    calibration: Calibration,
    hooks: Reader,
    workers: int | None,
    memory: float,
) -> dict[str, Any]:
    """What the leader adds to the `ranking` by all rules."""
    found = dict(ranking)
    if rulebook is not None:
        with hooks.stage("evaluate-rulebook", 1):
            workers = workers_for(dataset, workers, _FEW_FOR_RULEBOOK)
            own = evaluate(dataset, rulebook, workers=workers, rule_memory=memory)
        found["rulebook"] = {"rules": len(rulebook), **own}
    predictor = Predictor(dataset.train, rules, calibration, rule_memory=memory)
    return found | {
        "too_costly": hooks.too_costly() | ranking["too_costly"],
        "missing": top_precision(dataset, predictor, hooks),
        "rules": len(rules),
        "data": sizes(dataset),
        **hooks.report(),
    }


def sizes(dataset: Dataset) -> dict[str, Any]:
    names = dataset.vocabulary
    return {
        "facts": len(dataset.facts),
        "entities": len(names.entities),
        "relations": len(names.relations),
    }


def checksum_of_rules(workdir: Path) -> str | None:
    """With their priors. A host may hold another run's rules under the same path."""
    if not (workdir / "rules.jsonl").exists():
        return None
    contents = (path.read_bytes() for path in sorted(workdir.glob("rules.*jsonl")))
    return hashlib.sha256(b"".join(contents)).hexdigest()


def digest(items: Iterable[object]) -> str | None:
    texts = sorted(set(map(str, items)))
    return hashlib.sha256(str(texts).encode()).hexdigest() if texts else None
