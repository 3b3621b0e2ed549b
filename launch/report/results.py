"""The files of a run of rules, and how its results follow from its rules."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from grid_jax.config import Config
from launch.cli.labels import Labels
from launch.jobs.claim import Files
from launch.jobs.job import Job, Reader
from reasoner.kg import Calibration, Dataset, Predictor, RuleSet, calibrate, evaluate
from reasoner.kg.older_runs import digested_text
from reasoner.kg.prediction.evaluation import Metrics, top_precision
from reasoner.kg.rules.rule_set import rule_files
from reasoner.kg.run import LABELS, VETOES, Run, stored_labels
from reasoner.runtime import run_record, storage
from reasoner.runtime.workers import Workers

CALIBRATIONS = ("calibration.json", "rulebook.calibration.json")

_Task = tuple[Callable[..., Any], Dataset]  # a function of a data set and its rules

_FEW_FACTS = 10_000  # are calibrated and evaluated sooner than new workers start


def run_files(*, rulebook: bool, labels: Labels, vetoes: bool = False) -> Files:
    return Files(
        inputs=("graph.npz", *[LABELS] * bool(labels.table), *[VETOES] * vetoes),
        learned=rule_files("rules.jsonl"),
        results=(*CALIBRATIONS[: 1 + rulebook], "report.html", "metrics.json"),
        selected=rule_files("rulebook.jsonl") * rulebook,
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
    run_record.record(workdir, *rule_files(name))


def workers_for(dataset: Dataset, workers: int | None) -> int | None:
    return 1 if len(dataset.train) < _FEW_FACTS else workers


def finish(
    dataset: Dataset,
    rules: RuleSet,
    rulebook: RuleSet | None,
    config: Config,
    wanted: Collection[str],
    job: Job,
    workers: int | None,
    calibrators: Mapping[str, Callable[..., Calibration]] | None = None,
) -> None:
    """Makes the `wanted` results. Only the leader returns from this.

    An edit has `calibrators` to stand for `calibrate`, by file, and measures no `missing` facts.
    """
    workdir, workers, ranking = job.workdir, workers_for(dataset, workers), None
    asked = dataset.asking_for(job.team.gather(job.team.leads and Run(workdir).heads)[0])
    own, of_rulebook = ((calibrators or {}).get(name, calibrate) for name in CALIBRATIONS)
    options: dict[str, Any] = {"hooks": job, "workers": workers, "rule_memory": config.rule_memory}
    if CALIBRATIONS[0] in wanted:
        _save(job, CALIBRATIONS[0], own(dataset, rules, **options))
    if "metrics.json" in wanted:
        ranking = evaluate(asked, rules, **options)
    job.team.leave()

    calibration, path = Run(workdir).calibration(), workdir / "metrics.json"
    tasks: dict[str, _Task] = {
        CALIBRATIONS[1]: (of_rulebook, dataset),
        path.name: (evaluate, asked),
    }
    tasks = {name: task for name, task in tasks.items() if name in wanted and rulebook is not None}
    with Workers((rulebook, config.rule_memory), workers) as pool:
        # The rulebook is scored in the background, since what follows takes only one core.
        wait = pool.start_stage("", _apply, list(tasks.values()), [1] * len(tasks))
        missing = {}
        if ranking and not calibrators:
            known = None if dataset.one_source else calibration
            missing = top_precision(asked, rules, known, job, config.rule_memory)
        if "report.html" in wanted:
            from launch.report import grid as report  # Matplotlib is slow to import.

            with job.stage("report", 1):
                predictor = Predictor(
                    dataset.usable, rules, calibration, rule_memory=config.rule_memory
                )
                findings = report.findings(workdir, dataset, rules, rulebook, predictor)
        scored = dict(zip(tasks, wait(), strict=True))
    if CALIBRATIONS[1] in scored:
        _save(job, CALIBRATIONS[1], scored[CALIBRATIONS[1]])
    if ranking:
        figures = metrics(dataset, rules, ranking, rulebook, scored.get(path.name), missing, job)
    else:
        figures = storage.read_json(path)
    if "report.html" in wanted:
        report.write_report(workdir, findings, figures)
        run_record.record(workdir, "report.html")
    if ranking:  # They come last, and so say that the run is finished.
        storage.write_json(path, figures)
        run_record.record(workdir, path.name)
    job.discard_parts()


def _apply(context: tuple[RuleSet | None, float], task: _Task) -> Any:
    (rules, memory), (function, dataset) = context, task
    return function(dataset, rules, workers=1, rule_memory=memory)


def _save(job: Job, name: str, calibration: Calibration) -> None:
    if job.team.leads:
        calibration.save(job.workdir / name)
        run_record.record(job.workdir, name)


def metrics(
    dataset: Dataset,
    rules: RuleSet,
    ranking: dict[str, Any],
    rulebook: RuleSet | None,
    rulebooks_ranking: dict[str, Any] | None,
    missing: dict[str, list[Metrics]],
    hooks: Reader,
) -> dict[str, Any]:
    found = dict(ranking)
    if rulebook is not None and rulebooks_ranking:
        found["rulebook"] = {"rules": len(rulebook), **rulebooks_ranking}
    return found | {
        "too_costly": hooks.too_costly() | ranking["too_costly"],
        **{"missing": [], "reliability": [], **missing},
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
    texts = sorted(set(map(digested_text, items)))
    return hashlib.sha256(str(texts).encode()).hexdigest() if texts else None
