"""The figures of `metrics.json`, other than those about the job that made them."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from reasoner.kg import Calibration, Dataset, RuleSet, evaluate
from reasoner.kg.prediction.evaluation import top_precision
from reasoner.run.theory import Theory
from reasoner.runtime.workers import Workers

Job = tuple[Callable[..., Any], Theory]  # a function like `evaluate`, and whose rules it takes


def measure(theory: Theory, rulebook: Theory | None) -> dict[str, Any]:
    """A team ranks the test facts together. Only its leader returns from this."""
    theory.evaluate()
    theory.hooks.team.leave()
    with aside(theory, measurements(theory, rulebook, True), busy=0) as wait:
        return as_metrics(theory, rulebook, wait())


def measurements(theory: Theory, rulebook: Theory | None, with_missing: bool) -> dict[str, Job]:
    """What `as_metrics` needs beside the theory's own ranking."""
    jobs: dict[str, Job] = {"rulebook-evaluate": (_ranked, rulebook)} if rulebook else {}
    if with_missing and len(theory.asked.test):
        known = None if theory.dataset.one_source else theory.calibration
        jobs["missing"] = partial(_top_precision, known), theory
    return {name: (partial(job, heads=theory.heads), own) for name, (job, own) in jobs.items()}


def as_metrics(theory: Theory, rulebook: Theory | None, done: dict[str, Any]) -> dict[str, Any]:
    found = theory.evaluate() | {"missing": [], "reliability": []} | done.get("missing", {})
    if rulebook:
        found["rulebook"] = {"rules": len(rulebook.rule_set), **done["rulebook-evaluate"]}
    found["too_costly"] = {"candidates": None, "dropped": None} | found["too_costly"]
    if network := theory.rule_set.network:
        found["network"] = network.figures
    return found | {"rules": len(theory.rule_set), "data": theory.dataset.sizes}


@contextmanager
def aside(
    theory: Theory, jobs: dict[str, Job], busy: int = 1
) -> Iterator[Callable[[], dict[str, Any]]]:
    """Does some jobs on the theory's graph, on the cores that the block does not keep `busy`.

    Yields a function that waits for their results.
    """
    context = theory.dataset, {name: (job, own.rule_set) for name, (job, own) in jobs.items()}
    workers = theory.options["workers"] if jobs else 1
    with Workers(context, workers, spare=busy) as pool:
        work = partial(_apply, theory.rule_memory)
        finish = pool.start_stage("", work, list(jobs), [1] * len(jobs))

        def wait() -> dict[str, Any]:
            done = dict(zip(jobs, finish(), strict=True))
            for name, (_, seconds) in done.items():
                theory.hooks.add_seconds(name, seconds)
                with theory.hooks.stage(name, 1):  # This shows that it is done.
                    pass
            return {name: result for name, (result, _) in done.items()}

        yield wait


def _apply(
    memory: float, context: tuple[Dataset, dict[str, tuple[Callable[..., Any], RuleSet]]], name: str
) -> tuple[Any, float]:
    (dataset, jobs), started = context, time.monotonic()
    function, rules = jobs[name]
    return function(dataset, rules, workers=1, rule_memory=memory), time.monotonic() - started


def _ranked(dataset: Dataset, rules: RuleSet, heads: list[str] | None, **options: Any) -> Any:
    return evaluate(dataset.asking_for(heads), rules, **options)


def _top_precision(
    known: Calibration | None, dataset: Dataset, rules: RuleSet, heads: list[str] | None, **own: Any
) -> Any:
    return top_precision(dataset.asking_for(heads), rules, known, own["rule_memory"])
