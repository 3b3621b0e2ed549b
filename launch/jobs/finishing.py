"""The results of a run that has its rules: probabilities, metrics and the report."""

from collections.abc import Collection
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

from launch.jobs.job import Job, Reader
from reasoner.run import Run
from reasoner.run.folder import CALIBRATIONS, METRICS, REPORT, RULEBOOK, RULES, Folder
from reasoner.run.measuring import as_metrics, measure, precision_aside


def finish(run: Run, wanted: Collection[str], job: Job, with_missing: bool = True) -> None:
    """Makes the `wanted` results. Only the leader returns from this."""
    folder = Folder(job.workdir)
    if CALIBRATIONS[RULES] in wanted:
        calibration = run.calibration  # The whole team makes it.
        if job.team.leads:
            folder.write_calibration(RULES, calibration)
    # The stored one is rounded, and a resumed job must give the same results.
    run = replace(run, calibrator=partial(folder.calibration, RULES))
    if METRICS in wanted:
        run.evaluate()  # The whole team does.
    job.team.leave()

    book = run.rulebook if run.has_rulebook else None
    if book and CALIBRATIONS[RULEBOOK] in wanted:
        folder.write_calibration(RULEBOOK, book.calibration)
    if book and METRICS in wanted:
        book.evaluate()
    is_measured = with_missing and METRICS in wanted
    with precision_aside(run) if is_measured else nullcontext(dict) as precision:
        if REPORT in wanted:
            from launch.report import grid as report  # Matplotlib is slow to import.

            with job.stage("report", 1):
                findings = report.findings(run, folder.path)
        metrics = _with_job(as_metrics(run, book, precision), job) if METRICS in wanted else None
    if REPORT in wanted:
        report.write_report(folder.path, findings, metrics or folder.metrics() or {})
    if metrics:
        folder.write_ranks(run.ranks())
        folder.write_metrics(metrics)
    job.discard_parts()


def measured(run: Run, job: Reader) -> dict[str, Any]:
    """Its `metrics.json`. Only the leader returns from this."""
    return _with_job(measure(run, run.rulebook if run.has_rulebook else None), job)


def _with_job(metrics: dict[str, Any], job: Reader) -> dict[str, Any]:
    metrics["too_costly"] |= job.too_costly()
    return metrics | job.report()
