"""The examples that a calibration is fitted on: held-out facts, and other candidates."""

import logging
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from reasoner.errors import InputError
from reasoner.hooks import Hooks
from reasoner.kg.data.arcs import X, Y, arc_of, orient
from reasoner.kg.data.dataset import Dataset
from reasoner.kg.data.fact_table import Rows, as_negatives
from reasoner.kg.data.graph import oriented
from reasoner.kg.data.space import Space
from reasoner.kg.grounding.grounder import Grounder
from reasoner.kg.prediction.features import (
    ANSWERS,
    LOG_SHARE,
    NOISY_OR,
    Direction,
    score_facts,
)
from reasoner.kg.prediction.noisy_or import confident_rules, noisy_or_of_all
from reasoner.kg.prediction.scoring import Scorer
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.rule_set import RuleSet, WeightedRule
from reasoner.kg.rules.weighting import Weighting
from reasoner.runtime.parts import storable
from reasoner.runtime.workers import Piece, Workers

MIN_EXAMPLES = 10  # of each class

_FACTS = 6000  # that are held out, over all relations; and as many anchors in each direction
_MIN_FACTS = 20  # of a relation
_FACTS_A_TASK = 500
_CANDIDATES = 2  # of an anchor by their shares, beside one at random
_FIRM_SUPPORT = 30
_CLASSIFIED = 10_000  # of each class, at most

_Terms = list[tuple[Weighting, dict[Rule, float]]]  # of both directions, with the confident rules

_log = logging.getLogger(__name__)


@storable
class Examples(NamedTuple):
    """N pairs of one relation: facts that were held out, and candidates that are no known fact."""

    features: np.ndarray  # [N, 2, F]
    found: np.ndarray  # [N] whether it is a fact
    rates: np.ndarray  # [N] how much likelier than a fact a candidate with these features is drawn
    weights: np.ndarray  # [N] the examples that it stands for at that rate


class _Task(NamedTuple):
    relation: int
    terms: _Terms
    held_out: np.ndarray  # [N, 2]
    quota: int


def sampled_examples(
    dataset: Dataset,
    rules: RuleSet,
    relations: Collection[int] | None,
    hooks: Hooks | None,
    workers: int | None,
    memory: float,
) -> dict[int, Examples]:
    """By relation, in the graph that predictions start from.

    There, a held-out fact of one file is scored with itself hidden, just as a missing one would be.
    """
    seen = dataset.shown.for_learning()
    facts = np.r_[dataset.valid, dataset.test] if dataset.one_source else dataset.valid
    if rules.vocabulary != dataset.vocabulary:
        rules = rules.suited_to(seen.vocabulary)
    fitted = [r for r in range(seen.graph.num_relations) if len(facts) and rules.scores(r)]
    total = max(np.isin(facts[:, 1], fitted).sum(), 1)
    chosen = [r for r in fitted if relations is None or r in relations]
    tasks = []
    for relation in chosen:
        pairs, terms = oriented(facts, arc_of(relation)), _terms(rules, relation)
        quota = max(_MIN_FACTS, round(_FACTS * len(pairs) / total))
        tasks.append(_Task(relation, terms, pairs, quota))
    sizes = [max(min(task.quota, len(task.held_out)), 1) for task in tasks]
    with Workers(Grounder(seen.graph, memory), workers, hooks) as pool:
        found = pool.run_in_pieces("calibrate", _examples, tasks, sizes, _FACTS_A_TASK)
    return {
        relation: Examples(*map(np.concatenate, zip(*parts, strict=True)))
        for relation, parts in zip(chosen, found, strict=True)
    }


def _terms(rules: RuleSet, relation: int) -> _Terms:
    """Those that predict. But a rule with a constant and few cases may exist only because of a
    held-out fact, so such rules are taken as the training facts gave them.
    """

    def is_slight(each: WeightedRule) -> bool:
        return each.rule.shape == "constant" and each.counts.support < _FIRM_SUPPORT

    own = {each.rule: each for each in rules.measured.of(relation) if is_slight(each)}
    own |= {each.rule: each for each in rules.of(relation) if not is_slight(each)}
    if rules.rests_on_all_facts:
        rules = RuleSet(rules.vocabulary, own.values(), rules.priors).with_network(rules.network)
    arcs = arc_of(relation, X), arc_of(relation, Y)
    return [(rules.weighting(arc), confident_rules(rules, arc)) for arc in arcs]


def _directions(grounder: Grounder, relation: int, terms: _Terms) -> list[Direction]:
    return [
        Direction(Scorer(grounder, arc_of(relation, end), [weighting]), confident)
        for end, (weighting, confident) in enumerate(terms)
    ]


def _examples(grounder: Grounder, task: _Task, piece: Piece) -> Examples:
    """Each piece of a relation is a sample of its own, at its share of the rates."""
    (relation, terms, held_out, quota), graph = task, grounder.graph
    rng, directions = np.random.default_rng(relation), _directions(grounder, relation, terms)
    is_known = graph.adjacency(arc_of(relation)).has(*held_out.T)
    # An entity with no other fact would not be in the graph, so no candidate is like such a fact.
    usable = held_out[graph.degrees[held_out].min(axis=1, initial=2) > is_known]
    facts = piece.taken(rng.permutation(usable)[:quota])
    rng = rng.spawn(piece.number)[-1] if piece.number else rng
    samplers = [_Sampler(grounder, direction, quota / piece.of) for direction in directions]
    drawn = {(h, t) for sampler in samplers for h, t in sampler.draw(rng)}
    others = np.array(sorted(drawn.difference(map(tuple, held_out.tolist()))), int).reshape(-1, 2)
    pairs = np.r_[facts, others]
    _, features = score_facts(directions, pairs)
    found = np.arange(len(pairs)) < len(facts)
    chances = [s.chances(pairs[:, end], features[:, end]) for end, s in enumerate(samplers)]
    nominal, actual = 1 - np.prod(1 - np.array(chances), axis=0)
    taken = len(facts) / len(usable) if len(facts) else 1 / piece.of
    return Examples(
        features, found, nominal / taken, np.where(found, 1, nominal / actual.clip(1e-30))
    )


class _Sampler:
    """Draws candidates in one direction, most of them where a missing fact is likely."""

    def __init__(self, grounder: Grounder, direction: Direction, anchors: float) -> None:
        self._scorer, graph = direction.scorer, grounder.graph
        self._promises = noisy_or_of_all(grounder, self._scorer.arc, direction.confident)
        self._answers, self._degrees = graph.adjacency(self._scorer.arc).degree, graph.degrees
        totals = [(self._promises.values**4).sum(), self._answers.values.sum(), graph.num_entities]
        self._scales = anchors / 3 / np.clip(totals, 1, None)

    def draw(self, rng: np.random.Generator) -> list[tuple[int, int]]:
        """Heads and tails."""
        scorer, pairs, size = self._scorer, list[tuple[int, int]](), len(self._degrees)
        special = np.r_[self._promises.space.ids, self._answers.space.ids]
        special = Space.of(special, size)
        others = rng.choice(size, rng.binomial(size, min(self._scales[2], 1)), replace=False)
        anchors = special.ids[rng.random(special.size) < self._rates(special.ids)]
        anchors = np.union1d(anchors, others[~special.has(others) & (self._degrees[others] > 0)])
        for batch in scorer.batches(anchors):
            rows = batch.without_known(scorer.graph, scorer.arc)
            for anchor, row in zip(batch.anchors.tolist(), rows, strict=True):
                drawn = row.draw(_CANDIDATES, 1 / size, rng)
                drawn = drawn[self._degrees[drawn] > 0]
                pairs += (orient(scorer.arc, anchor, entity) for entity in drawn.tolist())
        return pairs

    def chances(self, anchors: np.ndarray, features: np.ndarray) -> np.ndarray:
        """[2, N] that a candidate is drawn: as its features say, and in fact.

        The two differ where a rule was too costly to try on every anchor.
        """
        nominal = self._anchor_rates(features[:, NOISY_OR], np.expm1(features[:, ANSWERS]))
        shares = np.exp(features[:, LOG_SHARE])
        rates = np.minimum(_CANDIDATES * shares + 1 / len(self._degrees), 1)
        return np.stack([nominal, self._rates(anchors)]) * rates

    def _rates(self, anchors: np.ndarray) -> np.ndarray:
        rates = self._anchor_rates(self._promises[anchors], self._answers[anchors])
        return rates * (self._degrees[anchors] > 0)

    def _anchor_rates(self, promises: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """There are three ways to draw anchors, each of which draws a third."""
        return np.minimum(self._scales @ [promises**4, answers, np.ones(len(answers))], 1)


def classified_examples(
    dataset: Dataset, rules: RuleSet, negatives: Rows, memory: float
) -> dict[int, Examples]:
    """Each relation that has negatives, with those and its validation facts, as many in all."""
    seen, given = dataset.shown.for_learning(), set(as_negatives(negatives))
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
    true = dataset.valid[np.isin(dataset.valid[:, 1], false[:, 1])]
    if min(len(true), len(false)) < MIN_EXAMPLES:
        raise InputError(
            f"calibrating needs {MIN_EXAMPLES} negatives, and as many validation facts of their"
            f" relations; there are {len(false)} and {len(true)}"
        )
    if lacking := np.setdiff1d(dataset.valid[:, 1], false[:, 1]).tolist():
        _log.warning(
            "warning: %d relations have no negatives, such as %s, and follow the others",
            *(len(lacking), names.relations[lacking[0]]),
        )
    classes = [rng.permutation(facts)[:_CLASSIFIED] for facts in (false, true)]
    rules = rules if rules.vocabulary == dataset.vocabulary else rules.suited_to(names)
    grounder, parts = Grounder(seen.graph, memory), {}
    for relation in np.unique(false[:, 1]).tolist():
        pairs = [oriented(facts, arc_of(relation)) for facts in classes]
        directions = _directions(grounder, relation, _terms(rules, relation))
        _, features = score_facts(directions, np.concatenate(pairs))
        found = np.arange(len(features)) >= len(pairs[0])
        rates = np.full(len(found), len(classes[0]) / len(classes[1]))
        parts[relation] = Examples(features, found, rates, np.ones(len(found)))
    return parts
