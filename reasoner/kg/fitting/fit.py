"""The regression of one arc: its queries, their negative samples, and its terms' weights."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy import sparse

from reasoner.kg.data.arcs import relation_of
from reasoner.kg.fitting import regression
from reasoner.kg.fitting.coefficients import Coefficients, Term, weighting
from reasoner.kg.fitting.features import Features
from reasoner.kg.fitting.negatives import FEW_ENTITIES, draw_negatives
from reasoner.kg.fitting.penalties import is_sure
from reasoner.kg.fitting.regression import Penalty
from reasoner.kg.fitting.settings import FitSettings
from reasoner.kg.mining.constants import constant_rules
from reasoner.kg.mining.queries import Queries
from reasoner.kg.mining.training_data import TrainingData
from reasoner.kg.mining.types import surprising_types
from reasoner.kg.prediction.priors import base_priors
from reasoner.kg.rules.rule import Rule

_GOOD_SHARE = 0.05
_ROUNDING = 0.002  # of an MRR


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
        scores = self._scores(self.coefficients)[self.queries.fitted :]
        return regression.softmax(scores + offsets)[1], _ranks(scores, offsets)

    def with_sure_rules_ahead(self) -> Coefficients:
        """The coefficients, with sure rules that outweigh any lack of popularity.

        A fit gives a rule only the weight that known answers need. An entity unlike those, such as
        a new country that has no citizens yet, would lose more by its priors than the rule gives.
        Nothing changes if the fitted queries would rank worse.
        """
        least = self._popularity_range() + np.log(self._data.graph.num_entities)
        raised = dict(self.coefficients)
        for rule in self._sure_rules():
            raised[rule] = max(raised[rule][0], least), raised[rule][1]
        if raised == self.coefficients:
            return raised
        before, after = (
            np.mean(1 / _ranks(self._scores(each)[: self.queries.fitted], self.offsets))
            for each in (self.coefficients, raised)
        )
        return raised if after >= before - _ROUNDING else self.coefficients

    def matrix(self, terms: Sequence[Term]) -> sparse.csr_array:
        """[2 T, Q * M] the features on the fitted queries."""
        features = self.features.matrix(terms)
        whole = self.queries.fitted == len(self.queries)
        return features if whole else features[:, : self.offsets.size]

    def weights(self, terms: Sequence[Term]) -> np.ndarray:
        """[2 T], with 0 for a term that is not kept."""
        return np.array([self.coefficients.get(term, (0, 0)) for term in terms], float).ravel()

    def _sure_rules(self) -> Iterator[Rule]:
        """Each answers a good share of the queries that those before it do not."""
        profiles, answered = self.features.profiles, set[int]()
        joining = [t for t in self.coefficients if isinstance(t, Rule) and not t.is_unary]
        for rule in sorted(joining, key=lambda rule: -profiles[rule].support):
            if self.coefficients[rule][0] > 0 and is_sure(profiles[rule]):
                cells, width = self.features.by_term[rule][0][0], self.offsets.shape[1]
                new = set((cells[cells % width == 0] // width).tolist()) - answered
                if len(new) >= _GOOD_SHARE * len(self.queries):
                    answered |= new
                    yield rule

    def _popularity_range(self) -> float:
        """From the entity that the priors favour least to a typical answer."""
        weights = {name: self.coefficients.get(name, (0, 0))[0] for name in self._priors}
        scores = base_priors(self._data.graph, self.queries.arc, weights)
        answers = self._negatives.entities[:, 0]
        return float(np.median(scores[answers]) - scores.min())

    def _scores(self, coefficients: Coefficients) -> np.ndarray:
        weights = np.array(list(coefficients.values()), np.float32).ravel()
        scores = self.features.matrix(list(coefficients)).T @ weights
        return scores.reshape(self._negatives.offsets.shape)

    def _softmax(self) -> tuple[np.ndarray, np.ndarray]:
        scores = self._scores(self.coefficients)[: self.queries.fitted]
        return regression.softmax(scores + self.offsets)


def _ranks(scores: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """[Q] of the answers among all entities, as estimated from the negative samples."""
    ahead = (np.sign(scores[:, 1:] - scores[:, :1]) + 1) / 2
    return 1 + (ahead * np.exp(offsets[:, 1:])).sum(1)
