"""The examples that a calibration is fitted on. No test fact is among them."""

import logging
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from reasoner.errors import InputError
from reasoner.hooks import Hooks
from reasoner.kg.data.dataset import Dataset
from reasoner.kg.data.fact_table import Rows, as_negatives
from reasoner.kg.data.graph import oriented
from reasoner.kg.data.labels import X, Y, given_variable, label_of, relation_of
from reasoner.kg.grounding.grounder import Grounder
from reasoner.kg.prediction.noisy_or import confident_rules, noisy_or_of_all
from reasoner.kg.prediction.scoring import LAST, Scorer
from reasoner.kg.prediction.signs import score_pairs, shortlist
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.rule_set import RuleSet
from reasoner.kg.rules.weighting import Weighting
from reasoner.runtime.parts import storable
from reasoner.runtime.workers import Workers

MIN_EXAMPLES = 10  # of each class

_ANCHORS = 10_000  # with a validation fact, and as many without, over all labels
_MIN_ANCHORS = 20  # of a label
_LIKELY, _LIKELIEST = 0.7, 1000  # a `noisy_or`, and the anchors above it that are all taken
_CANDIDATES = 5  # of an anchor
_CLASSIFIED = 10_000  # of each class, at most

_log = logging.getLogger(__name__)


@storable
class Examples(NamedTuple):
    """N candidates of one label."""

    features: np.ndarray  # [N, F]
    found: np.ndarray  # [N] whether it is a validation fact
    weights: np.ndarray  # [N] the candidates that it stands for


def sampled_examples(
    dataset: Dataset,
    rules: RuleSet,
    relations: Collection[int] | None,
    hooks: Hooks | None,
    workers: int | None,
    memory: float,
) -> tuple[list[int], list[Examples]]:
    """Each label that has rules, with the best candidates of some anchors."""
    seen = dataset.for_learning()
    if rules.vocabulary != dataset.vocabulary:
        rules = rules.suited_to(seen.vocabulary)
    sizes = np.bincount(seen.valid[:, 1], minlength=seen.graph.num_relations).repeat(2)
    quotas = (_ANCHORS * sizes / max(sizes.sum(), 1)).clip(_MIN_ANCHORS, 2 * sizes + _MIN_ANCHORS)
    labels = [
        label
        for label in range(len(sizes) if len(seen.valid) else 0)
        if rules.of(relation_of(label)) and (relations is None or relation_of(label) in relations)
    ]
    tasks = [
        (label, rules.weighting(label), confident_rules(rules, label), int(quotas[label]))
        for label in labels
    ]
    with Workers((seen, Grounder(seen.graph, memory)), workers, hooks) as pool:
        return labels, pool.run_stage("calibrate", _examples, tasks, list(quotas[labels]))


def _examples(
    context: tuple[Dataset, Grounder], task: tuple[int, Weighting, dict[Rule, float], int]
) -> Examples:
    """Of anchors with a validation fact, and of those without that likely miss a fact."""
    (dataset, grounder), (label, weighting, confident, quota) = context, task
    graph, rng = dataset.graph, np.random.default_rng(label)
    noisy_ors, valid = noisy_or_of_all(grounder, label, confident), oriented(dataset.valid, label)
    asked = np.isin(np.arange(graph.num_entities), valid[:, 0])
    appeal = (noisy_ors**2 + 1e-3) * (graph.degrees > 0)
    others = (quota * appeal / appeal.sum()).clip(max=1)  # the rate without a validation fact
    if given_variable(label) == X:  # Missing facts come from these, so no sample may flatter them.
        likeliest = np.argsort(-noisy_ors, kind="stable")[: min(2 * len(valid), _LIKELIEST)]
        others[likeliest[noisy_ors[likeliest] > _LIKELY]] = 1
    rates = np.where(asked, np.maximum(others, min(quota / max(asked.sum(), 1), 1)), others)
    anchors = np.flatnonzero(rng.random(len(rates)) < rates)
    best = shortlist(Scorer(grounder, label, [weighting]), anchors, noisy_ors[anchors], _CANDIDATES)
    rows, places = np.nonzero(best.scores > LAST)
    known = dataset.known.adjacency(label).weights(anchors[rows], best.entities[rows, places])
    # Where few anchors stand for many, the confident errors among them are usually all missed.
    # Trusting those less biases nothing, since `others` does not depend on the answer.
    weights = np.sqrt(others) / rates.clip(1e-30)
    return Examples(best.signs[rows, places], known > 0, weights[anchors[rows]])


def classified_examples(
    dataset: Dataset, rules: RuleSet, negatives: Rows, memory: float
) -> tuple[list[int], list[Examples]]:
    """Each label that has negatives, with those and its validation facts, which weigh as much."""
    seen, given = dataset.for_learning(), set(as_negatives(negatives))
    names, rng = seen.vocabulary, np.random.default_rng(0)
    entities, known = names.entity_ids, set(names.decode(seen.facts))
    usable = {
        (h, r, t)
        for h, r, t in given - known
        if h in entities and t in entities and r in names.relation_ids
    }
    if left_out := given - usable:
        _log.warning(
            "warning: %d negatives are known facts or have an unknown name, such as %s",
            *(len(left_out), ", ".join(min(left_out))),
        )
    false = names.encode(usable)
    true = seen.valid[np.isin(seen.valid[:, 1], false[:, 1])]
    if min(len(true), len(false)) < MIN_EXAMPLES:
        raise InputError(
            f"calibrating needs {MIN_EXAMPLES} negatives, and as many validation facts of their"
            f" relations; there are {len(false)} and {len(true)}"
        )
    if lacking := np.setdiff1d(seen.valid[:, 1], false[:, 1]).tolist():
        _log.warning(
            "warning: %d relations have no negatives, such as %s, and follow the others",
            *(len(lacking), names.relations[lacking[0]]),
        )
    classes = [rng.permutation(facts)[:_CLASSIFIED] for facts in (false, true)]
    weights = np.array([1, len(classes[0]) / len(classes[1])])
    weights /= weights.min()
    rules = rules if rules.vocabulary == dataset.vocabulary else rules.suited_to(names)
    grounder, parts = Grounder(seen.graph, memory), []
    labels = [label_of(r, end) for r in np.unique(false[:, 1]).tolist() for end in (X, Y)]
    for label in labels:
        pairs = [oriented(facts, label) for facts in classes]
        scorer = Scorer(grounder, label, [rules.weighting(label)])
        _, signs = score_pairs(scorer, confident_rules(rules, label), np.concatenate(pairs))
        kinds = np.arange(2).repeat(list(map(len, pairs)))
        parts.append(Examples(signs, kinds > 0, weights[kinds]))
    return labels, parts
