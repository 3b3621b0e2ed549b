"""The three evaluations of a rule set on test facts."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from reasoner.errors import InputError
from reasoner.hooks import Hooks
from reasoner.kg.data.arcs import X, Y, arc_of
from reasoner.kg.data.dataset import Dataset
from reasoner.kg.data.graph import Graph, oriented
from reasoner.kg.grounding.grounder import Budget, Grounder
from reasoner.kg.prediction.measures import Metrics, Ranked, mrr_interval, summarise
from reasoner.kg.prediction.predictor import Predictor
from reasoner.kg.prediction.probability.calibrating import calibrate
from reasoner.kg.prediction.probability.calibration import Calibration
from reasoner.kg.prediction.scoring import Scorer, rank
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.rule_set import RuleSet
from reasoner.kg.rules.weighting import Weighting
from reasoner.runtime.parts import storable
from reasoner.runtime.workers import Workers

_TOPS = (10, 100, 1000)


@storable
class Ranks(NamedTuple):
    """The test queries of one arc."""

    ranks: np.ndarray  # [N, 2] the best and the worst
    by_popularity: np.ndarray  # [N, 2] the same, by the candidates' facts of this arc alone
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
        `mrr`, `hits@1`, `hits@3`, `hits@10` and `queries` under each of
        `standard` (head and tail queries, ties at their mean rank), `tail` (tail queries only) and
        `paper` (tail queries, ties at their best rank, as in GRiD). `intervals` has the 95%
        interval of each one's MRR, `popularity` all that for a baseline, and `by_relation` the
        `standard` figures by name.
        `too_costly` counts the rules that were `skipped` for some query, and those `queries`.
    """
    return ranks_and_metrics(dataset, rules, hooks, workers, rule_memory)[1]


def ranks_and_metrics(
    dataset: Dataset, rules: RuleSet, hooks: Hooks | None, workers: int | None, rule_memory: float
) -> tuple[list[Ranked], dict[str, Any]]:
    weighting = measured_rules(dataset, rules).weighting
    arcs = rank_test_facts(dataset, weighting, hooks or Hooks(), workers, rule_memory)
    facts = dataset.test[np.argsort(dataset.test[:, 1], kind="stable")]
    ranks = _by_fact([each.ranks for each in arcs])
    means, names = ranks.mean(axis=2), dataset.vocabulary
    metrics = _evaluations(ranks) | {
        "popularity": _evaluations(_by_fact([each.by_popularity for each in arcs])),
        "by_relation": {
            names.relations[relation]: summarise(means[facts[:, 1] == relation])
            for relation in np.unique(facts[:, 1])
        },
        "too_costly": {
            "skipped": len({rule for each in arcs for rule in each.skipped_rules}),
            "queries": sum(each.affected_queries for each in arcs),
        },
    }
    return list(map(Ranked, names.decode(facts), *means.T.tolist())), metrics


def _by_fact(parts: list[np.ndarray]) -> np.ndarray:
    """[N, 2, 2] as a tail and as a head, the best and the worst rank."""
    ends = [np.concatenate([np.zeros((0, 2)), *parts[end::2]]) for end in (X, Y)]
    return np.stack(ends, axis=1)


def _evaluations(ranks: np.ndarray) -> dict[str, Any]:
    own = {
        "standard": ranks.mean(axis=2),
        "tail": ranks[:, :1].mean(axis=2),
        "paper": ranks[:, :1, 0],
    }
    intervals = {name: mrr_interval(each) for name, each in own.items()}
    return {name: summarise(each) for name, each in own.items()} | {"intervals": intervals}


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
    context = Grounder(dataset.graph, memory), dataset.held_out, dataset.test
    with Workers(context, workers, hooks) as pool:
        return pool.run_stage("evaluate", _rank_arc, tasks, loads.tolist())


def top_precision(
    dataset: Dataset, rules: RuleSet, calibration: Calibration | None, memory: float
) -> dict[str, list[Metrics]]:
    """How many of the likeliest missing facts, other than validation facts, are test facts.

    `missing` has the figures of the top of the list, and `reliability` those of each tenth of it.
    `precision` is a lower bound, since a fact may be true and in no split. `expected` is what the
    probabilities say that it should be. All of it rests on the training facts, as a `calibration`
    must; without one, it is made here.
    """
    if not len(dataset.test):
        return {}
    rules = measured_rules(dataset, rules)
    calibration = calibration or calibrate(dataset.measured, rules, workers=1, rule_memory=memory)
    predictor = Predictor(dataset.graph, rules, calibration, rule_memory=memory)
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


def _rank_arc(context: tuple[Grounder, Graph, np.ndarray], task: tuple[int, Weighting]) -> Ranks:
    (grounder, held_out, test), (arc, weighting) = context, task
    scorer, queries = Scorer(grounder, arc, [weighting]), oriented(test, arc)
    (ranks,) = rank(scorer, held_out, queries)
    popularity = Scorer(grounder, arc, [Weighting(priors={"frequency": 1.0})])
    (baseline,) = rank(popularity, held_out, queries)
    affected = np.isin(queries[:, 0], list(set().union(*scorer.skipped.values())))
    return Ranks(ranks, baseline, list(scorer.skipped), int(affected.sum()))
