"""From scores, which compare only within a query, to the chance that a fact is really missing.

A logistic model of F signs has coefficients for the whole graph, and for each label a correction
that is held near zero. It is fitted to tell validation facts from the other best candidates.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from reasoner import storage
from reasoner.errors import InputError
from reasoner.hooks import Hooks
from reasoner.kg.dataset import Dataset
from reasoner.kg.graph import Graph, oriented
from reasoner.kg.priors import degrees
from reasoner.kg.promise import confident_rules, survey
from reasoner.kg.rule import Rule
from reasoner.kg.rule_set import RuleSet
from reasoner.kg.scoring import LAST, Scorer, Weighting
from reasoner.storage import Arrays
from reasoner.workers import Workers

SIGNS = ("bias", "log_share", "log_odds", "promise", "has_answer", "answers", "degree")

_ANCHORS = 10_000  # with a validation fact, and as many without, over all labels
_MIN_ANCHORS = 20  # of a label
_CANDIDATES = 5  # of an anchor
_MIN_FOUND = 10  # validation facts among the candidates


class Shortlist(NamedTuple):
    """The K best new answers of Q anchors."""

    entities: np.ndarray  # [Q, K]
    scores: np.ndarray  # [Q, K] LAST where there are fewer
    signs: np.ndarray  # [Q, K, F]


def shortlist(
    graph: Graph,
    label: int,
    weighting: Weighting,
    anchors: np.ndarray,
    hopes: np.ndarray,
    size: int,
) -> Shortlist:
    """`hopes` is the `promise` of each anchor."""
    size = min(size, graph.num_entities)
    parts = [(np.zeros((0, size), int), np.zeros((0, size)), np.zeros((0, size, len(SIGNS))))]
    for rows, (scores,) in Scorer(graph, label, [weighting]).runs(anchors):
        scores[graph.adjacency(label).matrix[anchors[rows]].nonzero()] = LAST
        best = np.stack([row.argpartition(-size)[-size:] for row in scores])
        own = np.take_along_axis(scores, best, axis=1)
        parts.append((best, own, signs(graph, label, anchors[rows], hopes[rows], scores, own)))
    return Shortlist(*map(np.concatenate, zip(*parts, strict=True)))


def signs(
    graph: Graph,
    label: int,
    anchors: np.ndarray,
    hopes: np.ndarray,
    new: np.ndarray,
    own: np.ndarray,
) -> np.ndarray:
    """[Q, K, F] for scores `own`, [Q, K], among `new`, [Q, E], where known answers are LAST."""
    top = new.max(axis=1, keepdims=True).clip(-1e30)
    totals = [np.exp((row - high).clip(-50)).sum() for row, high in zip(new, top, strict=True)]
    share = (own - top - np.log(totals)[:, None]).clip(-30, -1e-3)
    answers = graph.adjacency(label).degree[anchors]
    of_anchor = [hopes, answers > 0, np.log1p(answers), np.log1p(degrees(graph)[anchors])]
    columns = [1, share, -np.log(-np.expm1(share)), *(each[:, None] for each in of_anchor)]
    return np.stack(np.broadcast_arrays(*columns), axis=-1)


@dataclass(frozen=True)
class Calibration:
    coefficients: dict[str, np.ndarray]  # [2, F] by relation, for a tail and for a head

    def probabilities(self, relation: str, end: int, found: np.ndarray) -> np.ndarray | None:
        """From signs, [..., F]."""
        if relation not in self.coefficients:
            return None
        return _sigmoid(found @ self.coefficients[relation][end])

    def save(self, path: str | Path) -> None:
        relations = {name: table.round(4).tolist() for name, table in self.coefficients.items()}
        storage.write_json(Path(path), {"signs": SIGNS, "relations": relations})

    @classmethod
    def load(cls, path: str | Path) -> Self:
        try:
            tables = storage.read_json(Path(path))["relations"].items()
            return cls({name: np.array(t, float).reshape(2, len(SIGNS)) for name, t in tables})
        except InputError:
            raise
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise InputError(f"{path}: not a calibration ({error!r})") from None


def calibrate(
    dataset: Dataset, rules: RuleSet, *, hooks: Hooks | None = None, workers: int | None = None
) -> Calibration:
    """Empty if there are too few validation facts. Of the test facts, only their number is used."""
    seen = dataset.for_learning()
    sizes = np.bincount(seen.valid[:, 1], minlength=seen.graph.num_relations).repeat(2)
    quotas = (_ANCHORS * sizes / max(sizes.sum(), 1)).clip(_MIN_ANCHORS, 2 * sizes + _MIN_ANCHORS)
    labels = [label for label in range(len(sizes)) if len(seen.valid) and rules.of(label >> 1)]
    tasks = [
        (label, rules.weighting(label), confident_rules(rules, label), int(quotas[label]))
        for label in labels
    ]
    with Workers(seen, workers, hooks) as pool:
        parts = pool.run_stage("calibrate", _examples, tasks, list(quotas[labels]))
    if sum(part["found"].sum() for part in parts) < _MIN_FOUND:
        return Calibration({})
    general, corrections = _fit(
        parts, len(dataset.valid) / (len(dataset.valid) + len(dataset.test))
    )
    table = np.tile(general, (len(sizes), 1))
    table[labels] += corrections
    return Calibration(
        dict(zip(seen.vocabulary.relations, table.reshape(-1, 2, len(SIGNS)), strict=True))
    )


def _examples(dataset: Dataset, task: tuple[int, Weighting, dict[Rule, float], int]) -> Arrays:
    """Anchors with a validation fact and promising ones without, weighted to stand for all."""
    label, weighting, confident, quota = task
    graph, rng = dataset.graph, np.random.default_rng(label)
    hopes, valid = survey(graph, label, confident), oriented(dataset.valid, label)
    asked = np.isin(np.arange(graph.num_entities), valid[:, 0])
    appeal = (hopes**2 + 1e-3) * ~asked * (degrees(graph) > 0)
    chances = (quota * np.where(asked, 1 / max(asked.sum(), 1), appeal / (appeal.sum() or 1))).clip(
        max=1
    )
    anchors = np.flatnonzero(rng.random(len(chances)) < chances)
    best = shortlist(graph, label, weighting, anchors, hopes[anchors], _CANDIDATES)
    rows, places = np.nonzero(best.scores > LAST)
    known = dataset.known.adjacency(label).weights(anchors[rows], best.entities[rows, places])
    return {
        "signs": best.signs[rows, places],
        "found": known > 0,
        "weights": 1 / chances[anchors[rows]],
    }


def _fit(parts: list[Arrays], share: float) -> tuple[np.ndarray, np.ndarray]:
    """[F] and [parts, F]. A missing fact is a validation fact with chance `share`."""
    from scipy import optimize  # Predicting must not wait for it.

    found, weights = (
        np.concatenate([part[name] for part in parts]) for name in ("found", "weights")
    )
    blocks = [part["signs"] for part in parts]
    design = sparse.hstack([np.concatenate(blocks), sparse.block_diag(blocks)], format="csr")
    # An example that stands for many is still only one, so a thinly sampled label departs less.
    thinness = [part["weights"].mean() if len(part["weights"]) else 1 for part in parts]
    penalty = np.r_[0.01, np.sqrt(thinness)].repeat(len(SIGNS))
    scale = (design.power(2).T @ found + 10 * penalty + 1) ** -0.5

    def objective(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients = scaled * scale
        missing = _sigmoid(design @ coefficients)
        likelihood = np.where(found, share * missing, 1 - share * missing)
        slope = weights * (1 - missing) * np.where(found, -1, share * missing / likelihood)
        loss = penalty @ coefficients**2 / 2 - weights @ np.log(likelihood)
        return loss, (design.T @ slope + penalty * coefficients) * scale

    best = optimize.minimize(
        objective, 0 * scale, jac=True, method="L-BFGS-B", options={"maxiter": 500}
    )
    table = (best.x * scale).reshape(-1, len(SIGNS))
    return table[0], table[1:]


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-logits.clip(-30, 30)))
