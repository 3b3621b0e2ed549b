"""The weights of the terms that a candidate's score is the sum of."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.trait_rule import TraitRule

PRIORS = {
    "frequency": "log(1 + the facts of this relation with the candidate in this place)",
    "degree": "log(1 + all the candidate's facts)",
    "linked": "another fact leads from the head to the tail",
    "linked_back": "another fact leads from the tail to the head",
    "itself": "the head and the tail are the same entity",
}


class Weight(NamedTuple):
    """A rule with n > 0 groundings contributes `fires + groundings * log(n)`."""

    fires: float
    groundings: float = 0.0

    def contributions(self, counts: np.ndarray) -> np.ndarray:
        values = (counts > 0) * np.float32(self.fires)
        if self.groundings:
            logs = np.maximum(counts, 1)
            np.log(logs, out=logs)
            logs *= np.float32(self.groundings)
            values += logs
        return values


@dataclass(frozen=True)
class Weighting:
    """All that scores the candidates of one relation, in one direction."""

    rules: dict[Rule, Weight] = field(default_factory=dict)
    trait_rules: dict[TraitRule, Weight] = field(default_factory=dict)
    priors: dict[str, float] = field(default_factory=dict)
