"""The report of `launch.grid`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from markupsafe import Markup

from launch.cli.summary import best_first, too_costly
from launch.report.page import chart, write_page
from reasoner.kg import Dataset, Prediction, Predictor, RuleSet
from reasoner.kg.grounding.proximity import WALKERS
from reasoner.kg.prediction.explanation import PROXIMITY
from reasoner.kg.rules.clauses import to_clause
from reasoner.kg.rules.rule_set import WeightedRule
from reasoner.kg.rules.weighting import PRIORS
from reasoner.logic.terms import Term, Var
from reasoner.runtime import storage

_MAX_RULES = 20_000
_SAMPLES = 6

_CURVES = (  # the title, the stages' first word, the x axis, and the values
    ("Pre-training", "pretrain", "step", ("loss",)),
    ("Reward and diversity", "reinforce", "step", ("reward", "distinct", "new")),
    ("Reward of a candidate, in nats", "weigh", "round", ("reward",)),
    ("Distinct rules", "weigh", "round", ("candidates", "added", "rules")),
)


def write_report(
    workdir: Path,
    dataset: Dataset,
    rules: RuleSet,
    predictor: Predictor,
    metrics: dict[str, Any],
) -> None:
    listed = sorted(rules, key=_best_first)[:_MAX_RULES]
    write_page(
        workdir / "report.html",
        "grid.html",
        config=storage.read_json(workdir / "config.json"),
        metrics=metrics,
        too_costly=too_costly(metrics),
        charts=_curves(workdir / "training.jsonl"),
        rules=[_row(rules, each) for each in listed],
        priors=PRIORS | {PROXIMITY: f"of {WALKERS:,} random walkers"},
        samples=list(_samples(dataset, predictor)),
    )


def _best_first(each: WeightedRule) -> tuple[bool, float]:
    counts = each.counts.held_out
    return best_first(each.origin, counts.support, counts.confidence)


def _row(rules: RuleSet, each: WeightedRule) -> dict[str, Any]:
    head, body = clause = to_clause(each.rule, rules.vocabulary)
    nodes: dict[Term, int] = {}
    edges = [
        [atom.predicate, *(nodes.setdefault(term, len(nodes)) for term in atom.args)]
        for atom in (head, *body)
    ]
    return {
        "rule": str(clause),
        "shape": each.rule.shape,
        "origin": each.origin,
        "confidence": round(each.counts.held_out.confidence, 3),
        "support": each.counts.held_out.support,
        "tail": round(each.weights[0], 2),
        "head": round(each.weights[1], 2),
        "nodes": [term.name if isinstance(term, Var) else term for term in nodes],
        "edges": edges,
    }


def _curves(path: Path) -> list[Markup]:
    records = list(storage.read_log(path))
    charts: list[Markup] = []
    for title, stage, unit, names in _CURVES:
        # After a resume a step may occur twice.
        points = {record["step"]: record for record in records if record["stage"] == stage}
        if points:
            with chart(charts, title) as axes:
                for name in names:
                    values = [record[name] for record in points.values()]
                    axes.plot(list(points), values, ".-" if len(points) < 20 else "-", label=name)
                axes.set(xlabel=unit, ylim=0)
                axes.locator_params(axis="x", integer=True)
                axes.legend(frameon=False)
    return charts


def _samples(dataset: Dataset, predictor: Predictor) -> Iterator[tuple[str, Prediction]]:
    """The best answer to a random test query of each of a few relations, and the true answer."""
    facts = np.random.default_rng(0).permutation(dataset.test)
    firsts = np.sort(np.unique(facts[:, 1], return_index=True)[1])[:_SAMPLES]
    for head, relation, tail in dataset.vocabulary.decode(facts[firsts]):
        for prediction in predictor.answer(head, relation, None, top_k=1):
            yield tail, prediction
