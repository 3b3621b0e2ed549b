"""The weights of the terms that a candidate's score is the sum of."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from reasoner.kg.rules.network import Network
from reasoner.kg.rules.rule import Rule

PRIORS = {
    "frequency": "log(1 + the facts of this relation with the candidate in this place)",
    "degree": "log(1 + all the candidate's facts)",
    "isolated": "the candidate has no facts",
    "linked": "another fact leads from the head to the tail",
    "linked_back": "another fact leads from the tail to the head",
    "itself": "the head and the tail are the same entity",
}
LINK_PRIORS = ("linked", "linked_back")

# The terms of proximity. A route has a letter for each step: `.` along any fact, in either
# direction, and `r` along the query's relation, from an entity to one of its known answers.
ROUTES = {
    **{f"near_{steps}": "." * steps for steps in (2, 3, 4, 5, 6, 8)},
    **{f"answer_of_near_{steps}": "." * steps + "r" for steps in (1, 2, 3, 4)},
    **{f"near_answer_{steps}": "r" + "." * steps for steps in (1, 2, 4)},
}
LOG = "_log"  # ends the name of a route's second weight


class Weight(NamedTuple):
    """A rule with n > 0 groundings contributes `fires + groundings * log(n)`.

    So does a route with n walkers.
    """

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
    priors: dict[str, float] = field(default_factory=dict)
    network: Network | None = None  # that corrects the sum of those

    def of_pairs(self, term: Rule | str) -> Weight:
        """Of a term that joins an anchor to a candidate."""
        if isinstance(term, str):
            return Weight(self.priors.get(term, 0), self.priors.get(term + LOG, 0))
        return self.rules.get(term, Weight(0))
