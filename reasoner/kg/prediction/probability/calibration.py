"""From scores, which compare only within a query, to a fact's one probability.

The probability is a logistic function of the fact's features in its tail query and its head query.
A search cannot ask the other query of every candidate, so it first *guesses* from one of them.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import special

from reasoner.errors import InputError
from reasoner.kg.data.arcs import X, Y
from reasoner.kg.prediction.features import BIAS, FEATURES, LOG_SHARE
from reasoner.runtime import migration, storage
from reasoner.runtime.manifest import verify

TENTH = 0.1

MEANINGS = {
    "held_out": "the chance that the fact is a validation or a test fact. A true fact that is in no"
    " split counts as false, so on an incomplete graph it errs low",
    "one_file": "the chance that the fact is true, if the graph lacks a random {share} of the true"
    " facts, or fewer of a relation that its rules show to be more complete",
    "negatives": "the chance that the fact is true, among as many true facts as false ones like the"
    " given negatives",
}


class Law(NamedTuple):
    """Of one relation. Each field has a row for the tail query, and one for the head query."""

    coefficients: np.ndarray  # [2, F] whose two rows add up to the log-odds
    guesses: np.ndarray  # [2, F] of the log-odds from either query alone
    single: np.ndarray  # [2] whether a query has one answer, so that a share is a ceiling

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        """From the features of both queries, [..., 2, F]."""
        return combined(*(self.half(given, features[..., given, :]) for given in (X, Y)))

    def half(self, given: int, features: np.ndarray) -> np.ndarray:
        """[2, ...] what one query adds to the log-odds, and its ceiling on the probability."""
        ceilings = np.exp(features[..., LOG_SHARE] * self.single[given])
        return np.stack([features @ self.coefficients[given], ceilings])

    def guess(self, given: int, features: np.ndarray) -> np.ndarray:
        """From the features, [..., F], of the query that has the variable `given`."""
        return special.expit(features @ self.guesses[given])


def combined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The probabilities, from the `half` of each query."""
    return np.minimum(special.expit(first[0] + second[0]), np.minimum(first[1], second[1]))


@dataclass(frozen=True)
class Calibration:
    laws: dict[str, Law]  # by relation
    kind: str = "held_out"  # of the MEANINGS
    lacking: float = TENTH  # the share of the true facts that one file is taken to lack

    @property
    def meaning(self) -> str:
        """What a probability is the chance of."""
        share = round(self.lacking, 1)
        return MEANINGS[self.kind].format(share="tenth" if share == TENTH else f"{share:.0%}")

    def save(self, path: str | Path) -> None:
        laws = {
            name: {
                "coefficients": law.coefficients.round(4).tolist(),
                "guesses": law.guesses.round(4).tolist(),
                "single": law.single.tolist(),
            }
            for name, law in self.laws.items()
        }
        about = {"signs": FEATURES, "kind": self.kind, "lacking": round(self.lacking, 4)}
        storage.write_json(Path(path), about | {"laws": laws})

    @classmethod
    def load(cls, path: str | Path) -> Self:
        verify(path := Path(path))
        record = storage.read_json(path)
        try:
            record = migration.calibration(record, BIAS)
            laws = {name: _law(**fields) for name, fields in record["laws"].items()}
            if record["kind"] not in MEANINGS:
                raise KeyError(record["kind"])
            return cls(laws, record["kind"], float(record["lacking"]))
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise InputError(f"{path}: not a calibration ({error!r})") from None


def _law(coefficients: Any, guesses: Any, single: Any) -> Law:
    tables = (np.array(table, float).reshape(2, len(FEATURES)) for table in (coefficients, guesses))
    return Law(next(tables), next(tables), np.array(single, bool).reshape(2))
