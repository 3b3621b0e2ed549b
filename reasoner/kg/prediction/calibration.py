"""From scores, which compare only within a query, to the chance that a fact is really missing.

A logistic model of F features has coefficients for the whole graph, and for each label a correction
that is held near zero. It is fitted to tell validation facts from the other best candidates.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse, special
from threadpoolctl import threadpool_limits

from reasoner.errors import InputError
from reasoner.hooks import Hooks
from reasoner.kg.data.dataset import Dataset
from reasoner.kg.data.graph import Graph, oriented
from reasoner.kg.data.labels import given_variable, relation_of
from reasoner.kg.grounding.grounder import Budget, Grounder
from reasoner.kg.prediction.noisy_or import confident_rules, noisy_or_of_all
from reasoner.kg.prediction.ranking import highest
from reasoner.kg.prediction.scoring import LAST, Scorer
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.rule_set import RuleSet
from reasoner.kg.rules.weighting import Weighting
from reasoner.runtime import storage
from reasoner.runtime.parts import storable
from reasoner.runtime.run_record import verify
from reasoner.runtime.workers import Workers

# As `calibration.json` names them. Its "promise" is the anchor's `noisy_or`.
FEATURES = ("bias", "log_share", "log_odds", "promise", "has_answer", "answers", "degree")

_ANCHORS = 10_000  # with a validation fact, and as many without, over all labels
_MIN_ANCHORS = 20  # of a label
_CANDIDATES = 5  # of an anchor
_MIN_FOUND = 10  # validation facts among the candidates


class Shortlist(NamedTuple):
    """The K best new answers of Q anchors."""

    entities: np.ndarray  # [Q, K]
    scores: np.ndarray  # [Q, K] LAST where there are fewer
    features: np.ndarray  # [Q, K, F]


def shortlist(scorer: Scorer, anchors: np.ndarray, noisy_ors: np.ndarray, size: int) -> Shortlist:
    """`noisy_ors` has the `noisy_or` of each anchor."""
    graph, label = scorer.graph, scorer.label
    size = min(size, graph.num_entities)
    parts = [(np.zeros((0, size), int), np.zeros((0, size)), np.zeros((0, size, len(FEATURES))))]
    for rows, (scores,) in scorer.runs(anchors):
        scores[graph.adjacency(label).matrix[anchors[rows]].nonzero()] = LAST
        best = np.stack([highest(row, size) for row in scores])
        own = np.take_along_axis(scores, best, axis=1)
        found = logistic_features(graph, label, anchors[rows], noisy_ors[rows], scores, own)
        parts.append((best, own, found))
    return Shortlist(*map(np.concatenate, zip(*parts, strict=True)))


def logistic_features(
    graph: Graph,
    label: int,
    anchors: np.ndarray,
    noisy_ors: np.ndarray,
    new: np.ndarray,
    own: np.ndarray,
) -> np.ndarray:
    """[Q, K, F] for scores `own`, [Q, K], among `new`, [Q, E], where known answers are LAST."""
    top = new.max(axis=1, keepdims=True).clip(-1e30)
    # On rows of 15,000 scores, `special.logsumexp` takes 2.6 times as long.
    totals = [np.exp((row - high).clip(-50)).sum() for row, high in zip(new, top, strict=True)]
    share = (own - top - np.log(totals)[:, None]).clip(-30, -1e-3)
    answers = graph.adjacency(label).degree[anchors]
    of_anchor = [noisy_ors, answers > 0, np.log1p(answers), np.log1p(graph.degrees[anchors])]
    columns = [1, share, -np.log(-np.expm1(share)), *(each[:, None] for each in of_anchor)]
    return np.stack(np.broadcast_arrays(*columns), axis=-1)


@dataclass(frozen=True)
class Calibration:
    coefficients: dict[str, np.ndarray]  # [2, F] by relation, for a tail and for a head

    def probabilities(self, relation: str, end: int, found: np.ndarray) -> np.ndarray | None:
        """From features, [..., F]."""
        if relation not in self.coefficients:
            return None
        return special.expit(found @ self.coefficients[relation][end])

    def save(self, path: str | Path) -> None:
        relations = {name: table.round(4).tolist() for name, table in self.coefficients.items()}
        storage.write_json(Path(path), {"signs": FEATURES, "relations": relations})

    @classmethod
    def load(cls, path: str | Path) -> Self:
        verify(path := Path(path))
        try:
            tables = storage.read_json(path)["relations"].items()
            return cls({name: np.array(t, float).reshape(2, len(FEATURES)) for name, t in tables})
        except InputError:
            raise
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise InputError(f"{path}: not a calibration ({error!r})") from None


def calibrate(
    dataset: Dataset,
    rules: RuleSet,
    *,
    hooks: Hooks | None = None,
    workers: int | None = None,
    rule_memory: float = Budget.memory,
) -> Calibration:
    """Empty if there are too few validation facts. Of the test facts, only their number is used."""
    seen, labels, parts = _sample(dataset, rules, None, hooks, workers, rule_memory)
    if sum(part.found.sum() for part in parts) < _MIN_FOUND:
        return Calibration({})
    general, corrections = _fit(parts, _share(dataset))
    table = np.tile(general, (2 * seen.graph.num_relations, 1))
    table[labels] += corrections
    return Calibration(
        dict(zip(seen.vocabulary.relations, table.reshape(-1, 2, len(FEATURES)), strict=True))
    )


def recalibrate(
    before: Calibration,
    relations: Collection[int],
    dataset: Dataset,
    rules: RuleSet,
    *,
    hooks: Hooks | None = None,
    workers: int | None = None,
    rule_memory: float = Budget.memory,
) -> Calibration:
    """Corrects `before` for the relations whose rules have changed."""
    names = dataset.vocabulary.relations
    if not before.coefficients or any(names[r] not in before.coefficients for r in relations):
        return calibrate(dataset, rules, hooks=hooks, workers=workers, rule_memory=rule_memory)
    _, labels, parts = _sample(dataset, rules, relations, hooks, workers, rule_memory)
    tables = {name: table.copy() for name, table in before.coefficients.items()}
    if rows := [tables[names[relation_of(label)]][given_variable(label)] for label in labels]:
        for row, correction in zip(rows, _fit(parts, _share(dataset), rows)[1], strict=True):
            row += correction
    return Calibration(tables)


def _share(dataset: Dataset) -> float:
    return len(dataset.valid) / (len(dataset.valid) + len(dataset.test))


def _sample(
    dataset: Dataset,
    rules: RuleSet,
    relations: Collection[int] | None,
    hooks: Hooks | None,
    workers: int | None,
    memory: float,
) -> tuple[Dataset, list[int], list["Examples"]]:
    """What a learner may see, and the examples of each label that has rules."""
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
        return seen, labels, pool.run_stage("calibrate", _examples, tasks, list(quotas[labels]))


@storable
class Examples(NamedTuple):
    """N candidates of one label."""

    features: np.ndarray  # [N, F]
    found: np.ndarray  # [N] whether it is a validation fact
    weights: np.ndarray  # [N] the candidates that it stands for


def _examples(
    context: tuple[Dataset, Grounder], task: tuple[int, Weighting, dict[Rule, float], int]
) -> Examples:
    """Of anchors with a validation fact, and of those without that likely miss a fact."""
    (dataset, grounder), (label, weighting, confident, quota) = context, task
    graph, rng = dataset.graph, np.random.default_rng(label)
    noisy_ors, valid = noisy_or_of_all(grounder, label, confident), oriented(dataset.valid, label)
    asked = np.isin(np.arange(graph.num_entities), valid[:, 0])
    appeal = (noisy_ors**2 + 1e-3) * ~asked * (graph.degrees > 0)
    shares = np.where(asked, 1 / max(asked.sum(), 1), appeal / (appeal.sum() or 1))
    rates = (quota * shares).clip(max=1)
    anchors = np.flatnonzero(rng.random(len(rates)) < rates)
    best = shortlist(Scorer(grounder, label, [weighting]), anchors, noisy_ors[anchors], _CANDIDATES)
    rows, places = np.nonzero(best.scores > LAST)
    known = dataset.known.adjacency(label).weights(anchors[rows], best.entities[rows, places])
    return Examples(best.features[rows, places], known > 0, 1 / rates[anchors[rows]])


def _fit(
    parts: list[Examples], share: float, starts: Sequence[np.ndarray] = ()
) -> tuple[np.ndarray, np.ndarray]:
    """[F] and [parts, F]. A missing fact is a validation fact with chance `share`.

    With `starts`, each part's earlier coefficients, there are only corrections to those.
    """
    from scipy import optimize  # Predicting must not wait for it.

    features, found, weights = map(np.concatenate, zip(*parts, strict=True))
    design = sparse.hstack([features, sparse.block_diag([p.features for p in parts])], format="csr")
    offsets = (
        np.concatenate([p.features @ s for p, s in zip(parts, starts, strict=True)])
        if starts
        else 0
    )
    # An example that stands for many is still only one, so a thinly sampled label departs less.
    thinness = [part.weights.mean() if len(part.weights) else 1 for part in parts]
    penalty = np.r_[1e9 if starts else 0.01, np.sqrt(thinness)].repeat(len(FEATURES))
    scale = (design.power(2).T @ found + 10 * penalty + 1) ** -0.5

    def objective(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients = scaled * scale
        missing = special.expit((offsets + design @ coefficients).clip(-30, 30))
        likelihood = np.where(found, share * missing, 1 - share * missing)
        slope = weights * (1 - missing) * np.where(found, -1, share * missing / likelihood)
        loss = penalty @ coefficients**2 / 2 - weights @ np.log(likelihood)
        return loss, (design.T @ slope + penalty * coefficients) * scale

    with threadpool_limits(1):  # On vectors this short, BLAS's threads make it six times slower.
        best = optimize.minimize(
            objective, 0 * scale, jac=True, method="L-BFGS-B", options={"maxiter": 500}
        )
    table = (best.x * scale).reshape(-1, len(FEATURES))
    return table[0], table[1:]
