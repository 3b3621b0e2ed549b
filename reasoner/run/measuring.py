"""The figures of `metrics.json`, other than those about the job that made them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from reasoner.kg import Dataset, RuleSet, evaluate
from reasoner.kg.prediction.evaluation import top_precision
from reasoner.run.theory import Theory
from reasoner.runtime.workers import Workers

T = TypeVar("T")


def measure(theory: Theory, rulebook: Theory | None, with_missing: bool = True) -> dict[str, Any]:
    """A team ranks the test facts together. Only its leader returns from this."""
    found: dict[str, Any] = theory.evaluate() | {"missing": [], "reliability": []}
    theory.hooks.team.leave()
    with aside(evaluate, theory.asked, rulebook) as rulebooks_ranking:
        if with_missing:
            known = None if theory.dataset.one_source else theory.calibration
            rules, memory = theory.rule_set, theory.rule_memory
            found |= top_precision(theory.asked, rules, known, theory.hooks, memory)
        if rulebook:
            found["rulebook"] = {"rules": len(rulebook.rule_set), **rulebooks_ranking()}
    found["too_costly"] = {"candidates": None, "dropped": None} | found["too_costly"]
    if network := theory.rule_set.network:
        found["network"] = network.figures
    return found | {"rules": len(theory.rule_set), "data": theory.dataset.sizes}


@contextmanager
def aside(
    function: Callable[..., T], dataset: Dataset, theory: Theory | None
) -> Iterator[Callable[[], T]]:
    """Applies a function like `evaluate` to a theory's rules, on another core than the block's.

    Yields a function that waits for the result, if there is a theory.
    """
    tasks = [(dataset, theory.rule_set, theory.rule_memory)] if theory else []
    workers = theory.options["workers"] if theory else 1
    with Workers(function, workers and min(workers, 2)) as pool:
        wait = pool.start_stage("", _apply, tasks, [1] * len(tasks))
        yield lambda: wait()[0]


def _apply(function: Callable[..., T], task: tuple[Dataset, RuleSet, float]) -> T:
    dataset, rules, memory = task
    return function(dataset, rules, workers=1, rule_memory=memory)
