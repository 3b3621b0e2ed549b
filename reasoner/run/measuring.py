"""The figures of `metrics.json`, other than those about the job that made them."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from reasoner.kg.data.dataset import Dataset
from reasoner.kg.prediction.evaluation import top_precision
from reasoner.kg.prediction.probability.calibration import Calibration
from reasoner.kg.rules.rule_set import RuleSet
from reasoner.run.theory import Theory
from reasoner.runtime.workers import Workers

Figures = dict[str, Any]

_MANY_FACTS = 2 * 10**6  # from which two predictors at once would set the peak of memory


def measure(theory: Theory, rulebook: Theory | None) -> Figures:
    """A team ranks the test facts together. Only its leader returns from this."""
    theory.evaluate()
    theory.hooks.team.leave()
    with precision_aside(theory) as precision:
        return as_metrics(theory, rulebook, precision)


def as_metrics(
    theory: Theory, rulebook: Theory | None, precision: Callable[[], Figures]
) -> Figures:
    found = theory.evaluate()
    if rulebook:
        found["rulebook"] = {"rules": len(rulebook.rule_set), **rulebook.evaluate()}
    found |= {"missing": [], "reliability": []} | precision()
    found["too_costly"] = {"candidates": None, "dropped": None} | found["too_costly"]
    if network := theory.rule_set.network:
        found["network"] = network.figures
    return found | {"rules": len(theory.rule_set), "data": theory.dataset.sizes}


@contextmanager
def precision_aside(theory: Theory) -> Iterator[Callable[[], Figures]]:
    """A worker finds the `top_precision` during the block. Yields a function that waits for it."""
    if not len(theory.asked.test):
        yield dict
        return
    known = None if theory.dataset.one_source else theory.calibration
    context = theory.dataset, theory.rule_set, known, theory.rule_memory
    is_large = len(theory.dataset.train) > _MANY_FACTS
    with Workers(context, 1 if is_large else theory.options["workers"], theory.hooks) as pool:
        finish = cache(pool.start_stage("missing", _precision, [theory.heads], [1]))
        if is_large:
            finish()
            gc.collect()  # its predictor
        yield lambda: finish()[0]


def _precision(
    context: tuple[Dataset, RuleSet, Calibration | None, float], heads: list[str] | None
) -> Figures:
    dataset, rules, calibration, memory = context
    return top_precision(dataset.asking_for(heads), rules, calibration, memory)
