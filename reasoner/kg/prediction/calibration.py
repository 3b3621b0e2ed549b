"""From scores, which compare only within a query, to the chance that a fact is really missing.

A logistic model of F features has coefficients for the whole graph, and for each label a correction
that is held near zero. It is fitted to tell validation facts from the other best candidates.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy import sparse, special
from threadpoolctl import threadpool_limits

from reasoner.errors import InputError
from reasoner.hooks import Hooks
from reasoner.kg.data.dataset import Dataset
from reasoner.kg.data.fact_table import Rows
from reasoner.kg.data.labels import given_variable, relation_of
from reasoner.kg.grounding.grounder import Budget
from reasoner.kg.prediction.calibration_data import (
    MIN_EXAMPLES,
    Examples,
    classified_examples,
    sampled_examples,
)
from reasoner.kg.prediction.signs import LOG_ODDS, LOG_SHARE, SIGNS, of_share
from reasoner.kg.rules.rule_set import RuleSet
from reasoner.runtime import storage
from reasoner.runtime.run_record import verify

MEANINGS = {
    "held_out": "the chance that the fact is a validation or a test fact. A true fact that is in no"
    " split counts as false, so on an incomplete graph it errs low",
    "one_file": "the chance that the fact is true, if the graph lacks a random tenth of the true"
    " facts",
    "negatives": "the chance that the fact is true, among as many true facts as false ones like the"
    " given negatives",
}

_LACKING = 0.1  # of the true facts, as assumed for one file
_CLASSIFYING = 10  # times the penalty on a label's departure, with negatives


@dataclass(frozen=True)
class Calibration:
    coefficients: dict[str, np.ndarray]  # [2, F] by relation, for a tail and for a head
    kind: str = "held_out"  # of the MEANINGS
    offset: float = 0.0  # of the log-odds, against those of being held out

    @property
    def meaning(self) -> str:
        """What a probability is the chance of."""
        return MEANINGS[self.kind]

    def probabilities(self, relation: str, end: int, found: np.ndarray) -> np.ndarray | None:
        """From signs, [..., F]. Within a query, a lower share never gives a higher probability."""
        if relation not in self.coefficients:
            return None
        own = self.coefficients[relation][end]
        a, b = own[LOG_SHARE], own[LOG_ODDS]
        if min(a, b) >= 0:
            return special.expit(found @ own + self.offset)
        varying = [LOG_SHARE, LOG_ODDS]
        of_query = np.delete(found, varying, -1) @ np.delete(own, varying) + self.offset

        def curve(log_shares: np.ndarray) -> np.ndarray:
            share, odds = of_share(log_shares)
            return a * share + b * odds

        shares, turn = found[..., LOG_SHARE], np.log(a / (a - b) + 1e-30) if max(a, b) > 0 else 0
        if a > 0:  # It falls past the turn, but only as far as the next candidate can come.
            following = np.minimum(shares, -found[..., LOG_ODDS]).clip(max=turn)
            return special.expit(of_query + np.maximum(curve(following), curve(shares)))
        return special.expit(of_query + curve(shares.clip(turn)))

    def save(self, path: str | Path) -> None:
        relations = {name: table.round(4).tolist() for name, table in self.coefficients.items()}
        about = {"signs": SIGNS, "kind": self.kind, "offset": round(self.offset, 4)}
        storage.write_json(Path(path), about | {"relations": relations})

    @classmethod
    def load(cls, path: str | Path) -> Self:
        verify(path := Path(path))
        try:
            record: dict[str, Any] = {"kind": "held_out", "offset": 0, **storage.read_json(path)}
            tables = {
                n: np.array(t, float).reshape(2, len(SIGNS)) for n, t in record["relations"].items()
            }
            if record["kind"] not in MEANINGS:
                raise KeyError(record["kind"])
            return cls(tables, record["kind"], float(record["offset"]))
        except InputError:
            raise
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise InputError(f"{path}: not a calibration ({error!r})") from None


def calibrate(
    dataset: Dataset,
    rules: RuleSet,
    *,
    negatives: Rows | None = None,
    hooks: Hooks | None = None,
    workers: int | None = None,
    rule_memory: float = Budget.memory,
) -> Calibration:
    """Empty if there are too few validation facts. Of the test facts, only their number is used.

    Args:
        negatives: Facts known to be false. Probabilities then tell validation facts from such.
    """
    if negatives is not None:
        labels, parts = classified_examples(dataset, rules, negatives, rule_memory)
        return Calibration(_tables(dataset, labels, *_fit(parts, 1, _CLASSIFYING)), "negatives")
    labels, parts = sampled_examples(dataset, rules, None, hooks, workers, rule_memory)
    if sum(part.found.sum() for part in parts) < MIN_EXAMPLES:
        return Calibration({})
    tables = _tables(dataset, labels, *_fit(parts, _share(dataset)))
    if not dataset.one_source:
        return Calibration(tables)
    # We chose how much to hold out, so that must not show in a probability.
    held_out = len(dataset.valid) + len(dataset.test)
    kept = dataset.graph.sizes[np.unique(dataset.valid[:, 1])].sum()
    return Calibration(tables, "one_file", float(special.logit(_LACKING) - np.log(held_out / kept)))


def _tables(
    dataset: Dataset, labels: list[int], general: np.ndarray, corrections: np.ndarray
) -> dict[str, np.ndarray]:
    names = dataset.for_learning().vocabulary.relations
    table = np.tile(general, (2 * len(names), 1))
    table[labels] += corrections
    return dict(zip(names, table.reshape(-1, 2, len(SIGNS)), strict=True))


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
    labels, parts = sampled_examples(dataset, rules, relations, hooks, workers, rule_memory)
    tables = {name: table.copy() for name, table in before.coefficients.items()}
    if rows := [tables[names[relation_of(label)]][given_variable(label)] for label in labels]:
        for row, correction in zip(rows, _fit(parts, _share(dataset), starts=rows)[1], strict=True):
            row += correction
    return replace(before, coefficients=tables)


def _share(dataset: Dataset) -> float:
    return len(dataset.valid) / (len(dataset.valid) + len(dataset.test))


def _fit(
    parts: list[Examples], share: float, strictness: float = 1, starts: Sequence[np.ndarray] = ()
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
    penalty = np.r_[1e9 if starts else 0.01, strictness * np.sqrt(thinness)].repeat(len(SIGNS))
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
    table = (best.x * scale).reshape(-1, len(SIGNS))
    return table[0], table[1:]
