"""The three evaluations of a rule set on test facts."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from reasoner.errors import InputError
from reasoner.hooks import Hooks
from reasoner.kg.data.arcs import X, Y, arc_of
from reasoner.kg.data.dataset import Dataset
from reasoner.kg.data.graph import oriented
from reasoner.kg.grounding.grounder import Budget, Grounder
from reasoner.kg.prediction.predictor import Predictor
from reasoner.kg.prediction.probability.calibrating import calibrate
from reasoner.kg.prediction.probability.calibration import Calibration
from reasoner.kg.prediction.ranking import rank
from reasoner.kg.prediction.scoring import Scorer
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.rule_set import RuleSet
from reasoner.kg.rules.weighting import Weighting
from reasoner.runtime.parts import storable
from reasoner.runtime.workers import Workers

Metrics = dict[str, float | None]

_TOPS = (10, 100, 1000)


@storable
class Ranks(NamedTuple):
    """The test queries of one arc."""

    ranks: np.ndarray  # [N, 2] the best and the worst
    skipped_rules: list[Rule]  # over the budget for some query
    affected_queries: int


def evaluate(
    dataset: Dataset,
    rules: RuleSet,
    *,
    hooks: Hooks | None = None,
    workers: int | None = None,
    rule_memory: float = Budget.memory,
) -> dict[str, Any]:
    """Ranks every test fact, with rules grounded on training facts and all splits filtered.

    Of one file's rules, those are judged that its training facts alone gave. Rules that were
    learned on another graph are applied by their names.

    Returns:
        `mrr`, `hits@1`, `hits@3`, `hits@10` and `queries` under each of `standard` (head and tail
        queries, ties at their mean rank), `tail` (tail queries only) and `paper` (tail queries,
        ties at their best rank, as in GRiD). `by_relation` has the `standard` figures by name.
        `too_costly` counts the rules that were `skipped` for some query, and those `queries`.
    """
    weighting = measured_rules(dataset, rules).weighting
    ranked = rank_test_facts(dataset, weighting, hooks or Hooks(), workers, rule_memory)
    parts = [each.ranks for each in ranked]
    tails, heads = (np.concatenate([np.zeros((0, 2)), *parts[end::2]]) for end in (0, 1))
    return {
        "standard": summarise(np.concatenate([tails, heads]).mean(axis=1)),
        "tail": summarise(tails.mean(axis=1)),
        "paper": summarise(tails[:, 0]),
        "by_relation": {
            dataset.vocabulary.relations[relation]: summarise(np.concatenate(ends).mean(axis=1))
            for relation, *ends in zip(
                np.unique(dataset.test[:, 1]), parts[::2], parts[1::2], strict=True
            )
        },
        "too_costly": {
            "skipped": len({rule for each in ranked for rule in each.skipped_rules}),
            "queries": sum(each.affected_queries for each in ranked),
        },
    }


def measured_rules(dataset: Dataset, rules: RuleSet) -> RuleSet:
    """Raises InputError for rules that have seen the test facts, as their counts show."""
    rules = rules.measured.suited_to(dataset.vocabulary)
    sizes = {each.rule.relation: each.counts.head_size for each in rules}
    counted, relations = np.array(list(sizes.values())), list(sizes)
    if (
        dataset.one_source
        and (counted == dataset.known.sizes[relations]).all()
        and (counted > dataset.graph.sizes[relations]).any()
    ):
        raise InputError(
            "these rules were fitted to the test facts too, so those cannot judge them; keep"
            " NAME.measured.jsonl beside NAME.jsonl"
        )
    return rules


def rank_test_facts(
    dataset: Dataset,
    weighting: Callable[[int], Weighting],
    hooks: Hooks,
    workers: int | None,
    memory: float = Budget.memory,
) -> list[Ranks]:
    """The tails, then the heads, of each relation with tests."""
    relations, sizes = np.unique(dataset.test[:, 1], return_counts=True)
    arcs = [arc_of(relation, given) for relation in relations.tolist() for given in (X, Y)]
    tasks = [(arc, weighting(arc)) for arc in arcs]
    loads = sizes.repeat(2) * [1 + sum(not r.is_unary for r in own.rules) for _, own in tasks]
    with Workers((dataset, Grounder(dataset.graph, memory)), workers, hooks) as pool:
        return pool.run_stage("evaluate", _rank_arc, tasks, loads.tolist())


def top_precision(
    dataset: Dataset, rules: RuleSet, calibration: Calibration | None, hooks: Hooks, memory: float
) -> dict[str, list[Metrics]]:
    """How many of the likeliest missing facts, other than validation facts, are test facts.

    `missing` has the figures of the top of the list, and `reliability` those of each tenth of it.
    `precision` is a lower bound, since a fact may be true and in no split. `expected` is what the
    probabilities say that it should be. All of it rests on the training facts, as a `calibration`
    must; without one, it is made here.
    """
    if not len(dataset.test):
        return {}
    with hooks.stage("missing", 1):
        rules = measured_rules(dataset, rules)
        calibration = calibration or calibrate(
            dataset.measured, rules, workers=1, rule_memory=memory
        )
        predictor = Predictor(dataset.train, rules, calibration, rule_memory=memory)
        found = predictor.missing(2 * _TOPS[-1])
    valid, test = (set(dataset.vocabulary.decode(split)) for split in (dataset.valid, dataset.test))
    found = [each for each in found if each.fact not in valid]
    hits = np.array([each.fact in test for each in found])
    # The odds of a test fact, against a fact of no split.
    odds = special.logit(np.array([each.probability for each in found], float))
    odds += np.log(len(test) / (len(test) + len(valid)))

    def figures(rows: slice | np.ndarray) -> Metrics:
        expected = float(special.expit(odds[rows]).mean())
        return {
            "precision": float(hits[rows].mean()),
            "expected": None if np.isnan(expected) else expected,
        }

    tenths = np.array_split(np.arange(len(found)), 10) if len(found) >= _TOPS[1] else []
    return {
        "missing": [{"top": top, **figures(slice(top))} for top in _TOPS if top <= len(found)],
        "reliability": [{"facts": len(rows), **figures(rows)} for rows in tenths],
    }


def summarise(ranks: np.ndarray) -> Metrics:
    """Each figure is None where there are no queries."""
    values = {"mrr": 1 / ranks} | {f"hits@{k}": ranks <= k for k in (1, 3, 10)}
    means = {name: float(value.mean()) if len(ranks) else None for name, value in values.items()}
    return means | {"queries": len(ranks)}


def _rank_arc(context: tuple[Dataset, Grounder], task: tuple[int, Weighting]) -> Ranks:
    (dataset, grounder), (arc, weighting) = context, task
    scorer, queries = Scorer(grounder, arc, [weighting]), oriented(dataset.test, arc)
    (ranks,) = rank(scorer, dataset.known, queries)
    affected = np.isin(queries[:, 0], list(set().union(*scorer.skipped.values())))
    return Ranks(ranks, list(scorer.skipped), int(affected.sum()))
