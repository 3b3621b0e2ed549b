"""The results of a run that has its rules: probabilities, metrics and the report."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import Any

from launch.jobs.job import Job, Reader
from reasoner.run import Run
from reasoner.run.folder import CALIBRATIONS, METRICS, REPORT, RULEBOOK, RULES, Folder
from reasoner.run.measuring import aside, measure


def finish(run: Run, wanted: Collection[str], job: Job, with_missing: bool = True) -> None:
    """Makes the `wanted` results. Only the leader returns from this."""
    folder = Folder(job.workdir)
    if CALIBRATIONS[RULES] in wanted:
        calibration = run.calibration  # The whole team makes it.
        if job.team.leads:
            folder.write_calibration(RULES, calibration)
    # The stored one is rounded, and a resumed job must give the same results.
    run = replace(run, calibrator=partial(folder.calibration, RULES))
    metrics = measured(run, job, with_missing) if METRICS in wanted else None
    job.team.leave()

    rulebook = run.rulebook if CALIBRATIONS[RULEBOOK] in wanted else None
    with aside(run.rulebook_calibrator, run.dataset, rulebook) as rulebooks_calibration:
        if REPORT in wanted:
            from launch.report import grid as report  # Matplotlib is slow to import.

            with job.stage("report", 1):
                findings = report.findings(run, folder.path)
        if rulebook:
            folder.write_calibration(RULEBOOK, rulebooks_calibration())
    if metrics:
        metrics |= job.report()
    if REPORT in wanted:
        report.write_report(folder.path, findings, metrics or folder.metrics() or {})
    if metrics:
        folder.write_ranks(run.ranks())
        folder.write_metrics(metrics)
    job.discard_parts()


def measured(run: Run, job: Reader, with_missing: bool = True) -> dict[str, Any]:
    """Its `metrics.json`. Only the leader returns from this."""
    metrics = measure(run, run.rulebook if run.has_rulebook else None, with_missing)
    metrics["too_costly"] |= job.too_costly()
    return metrics | job.report()
