"""The regression of one arc: its queries, their negative samples, and its terms' weights."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse

from reasoner.kg.data.arcs import relation_of
from reasoner.kg.fitting import regression
from reasoner.kg.fitting.coefficients import Coefficients, Term, weighting
from reasoner.kg.fitting.features import Features
from reasoner.kg.fitting.negatives import FEW_ENTITIES, draw_negatives
from reasoner.kg.fitting.regression import Penalty
from reasoner.kg.fitting.settings import FitSettings
from reasoner.kg.mining.constants import constant_rules
from reasoner.kg.mining.queries import Queries
from reasoner.kg.mining.training_data import TrainingData
from reasoner.kg.mining.types import surprising_types
from reasoner.kg.rules.rule import Rule


class Fit:
    """Starts from `coefficients`, on negative samples that are drawn by them.

    A term can be weighed once it is in `features`. `penalty` says what each pays for its weights.
    """

    def __init__(
        self,
        data: TrainingData,
        queries: Queries,
        coefficients: Coefficients,
        penalty: Callable[[Sequence[Term], Features], Penalty],
        config: FitSettings,
        rng: np.random.Generator,
        all_up_to: int = FEW_ENTITIES,
    ) -> None:
        self.queries, self.penalty = queries, penalty
        self._data, self._priors = data, config.priors
        constants = constant_rules(data, relation_of(queries.arc), config.constant_rules)
        coefficients = dict.fromkeys(self._priors, (0.0, 0.0)) | coefficients
        so_far = weighting(queries.arc, coefficients, constants)
        self._negatives = draw_negatives(data, queries, so_far, config.rivals, rng, all_up_to)
        self.offsets = self._negatives.offsets[: queries.fitted]
        self.features = features = Features(data.grounder, queries, self._negatives, config.budget)
        features.add_rules(t for t in coefficients if isinstance(t, Rule) and t.is_unary)
        for found in constants:
            features.add_families(found, config.ridge)
        self.coefficients = {t: pair for t, pair in coefficients.items() if t in features.by_term}

    def refit(self, entrants: Sequence[Term] = ()) -> Coefficients:
        """Fits the kept terms and `entrants`, and drops those that get no weight."""
        terms = list(dict.fromkeys([*self._priors, *self.coefficients, *entrants]))
        penalty = self.penalty(terms, self.features)
        weights = regression.fit(self.matrix(terms), self.offsets, penalty, self.weights(terms))
        pairs = zip(terms, weights.reshape(-1, 2).tolist(), strict=True)
        self.coefficients = {term: (a, b) for term, (a, b) in pairs if a or b}
        return self.coefficients

    def gains(self, terms: Sequence[Term]) -> np.ndarray:
        """[T] by how much each of some new terms would lower the penalised loss."""
        penalty = self.penalty(terms, self.features)
        each = regression.gains(self.matrix(terms), self._softmax()[0], penalty)
        return each.reshape(-1, 2).max(axis=1)

    def new_types(self, number: int) -> list[Rule]:
        """The `surprising_types` under the weights so far, if they are not kept or banned."""
        data, entities = self._data, self._negatives.entities[: self.queries.fitted]
        found = surprising_types(
            data.grounder.types, self.queries.arc, entities, self._softmax()[0], number
        )
        return [r for r in found if r not in self.coefficients and not data.vetoes.ban(r)]

    def loss(self) -> float:
        """Of a query, with its share of the L1 penalty, so that fitting noise is no progress."""
        terms = list(self.coefficients)
        penalty = self.penalty(terms, self.features).l1 @ abs(self.weights(terms))
        return float(self._softmax()[1].sum() + penalty) / self.queries.fitted

    def validate(self) -> tuple[np.ndarray, np.ndarray]:
        """The cross-entropy and the estimated rank of each validation query."""
        offsets = self._negatives.offsets[self.queries.fitted :]
        scores = self._scores()[self.queries.fitted :]
        ahead = (np.sign(scores[:, 1:] - scores[:, :1]) + 1) / 2
        losses = regression.softmax(scores + offsets)[1]
        return losses, 1 + (ahead * np.exp(offsets[:, 1:])).sum(1)

    def matrix(self, terms: Sequence[Term]) -> sparse.csr_array:
        """[2 T, Q * M] the features on the fitted queries."""
        features = self.features.matrix(terms)
        whole = self.queries.fitted == len(self.queries)
        return features if whole else features[:, : self.offsets.size]

    def weights(self, terms: Sequence[Term]) -> np.ndarray:
        """[2 T], with 0 for a term that is not kept."""
        return np.array([self.coefficients.get(term, (0, 0)) for term in terms], float).ravel()

    def _scores(self) -> np.ndarray:
        terms = list(self.coefficients)
        scores = self.features.matrix(terms).T @ self.weights(terms).astype(np.float32)
        return scores.reshape(self._negatives.offsets.shape)

    def _softmax(self) -> tuple[np.ndarray, np.ndarray]:
        return regression.softmax(self._scores()[: self.queries.fitted] + self.offsets)
