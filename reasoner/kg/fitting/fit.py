"""The regression of one label: which terms have weights, and which should join them."""

from collections.abc import Sequence
from itertools import filterfalse, islice

import numpy as np
from scipy import sparse

from reasoner.kg.data.labels import relation_of
from reasoner.kg.fitting import regression
from reasoner.kg.fitting.coefficients import Coefficients, Term, weighting
from reasoner.kg.fitting.features import Features
from reasoner.kg.fitting.negatives import draw_negatives
from reasoner.kg.fitting.penalties import model_penalty
from reasoner.kg.fitting.regression import Penalty
from reasoner.kg.fitting.settings import FitSettings
from reasoner.kg.mining.constants import constant_rules
from reasoner.kg.mining.queries import Queries
from reasoner.kg.mining.training_data import TrainingData
from reasoner.kg.mining.types import surprising_types
from reasoner.kg.rules.rule import BRANCHED, Rule
from reasoner.kg.rules.trait_rule import AnyRule, TraitRule

_BATCH = 200  # rules that are grounded, and held in memory, at once
_ENTRANTS = 50  # terms that join the fit at once; as many again wait for the next turn
_MAX_WORK = 1e5
_TRIAL = 0.01  # of `rule_work`, which a candidate may cost before its gain is known


class Fit:
    """Starts from `coefficients`, on negative samples that are drawn by them."""

    def __init__(
        self,
        data: TrainingData,
        queries: Queries,
        coefficients: Coefficients,
        config: FitSettings,
        rng: np.random.Generator,
    ) -> None:
        self._grounder, self._queries, self._config = data.grounder, queries, config
        constants = constant_rules(data, relation_of(queries.label), config.constant_rules)
        self._priors, self._vetoes = config.priors, data.vetoes
        coefficients = dict.fromkeys(self._priors, (0.0, 0.0)) | coefficients
        so_far = weighting(queries.label, coefficients, constants)
        self._negatives = draw_negatives(data, queries, so_far, config.rivals, rng)
        self._offsets = self._negatives.offsets[: queries.fitted]
        self._features = features = Features(data.grounder, queries, self._negatives, config.budget)
        features.add_trait_rules([term for term in coefficients if isinstance(term, TraitRule)])
        for found in constants:
            features.add_families(found, config.ridge)
        self.coefficients = {t: pair for t, pair in coefficients.items() if t in features.by_term}
        self._l1 = config.l1

    def offer(self, rules: Sequence[AnyRule], is_first: bool = False) -> float:
        """Lets those of `rules` that add the most join, and the best type rules and families.

        The first rules join before the priors are fitted. Where all entities have as many facts,
        a prior could tell a hidden answer by its one fact less, and leave no gain to an exact rule.

        Returns:
            The fall in a query's loss.
        """
        features = self._features
        rules = [rule for rule in rules if rule not in self.coefficients]
        if not is_first:
            self.refit()
        before = self._loss()
        if self._config.types:
            entities, label = self._negatives.entities[: self._queries.fitted], self._queries.label
            types = surprising_types(self._grounder.traits, label, entities, self._softmax()[0])
            new = (rule for rule in types if rule not in self.coefficients)
            features.add_trait_rules(list(filterfalse(self._vetoes.ban, new)))
        for start in range(0, len(rules), _BATCH):
            batch = rules[start : start + _BATCH]
            joining = (rule for rule in batch if isinstance(rule, Rule))
            features.add_rules(joining, self._config.rule_work * _TRIAL)
            features.add_trait_rules([rule for rule in batch if isinstance(rule, TraitRule)])
            self._admit()
        self._admit()
        return before - self._loss()

    def too_costly(self, rules: Sequence[AnyRule]) -> list[AnyRule]:
        """Those of the offered `rules` that had no fair chance to join."""
        work, over = self._features.work, self._features.over_budget
        left = (rule for rule in rules if rule not in self.coefficients)
        return [rule for rule in left if rule in over or work.get(rule, 0) >= _MAX_WORK]

    def refit(self, entrants: Sequence[Term] = (), strength: float = 1) -> Coefficients:
        """Fits the kept terms and `entrants`, and drops those that get no weight."""
        self._l1 = strength * self._config.l1
        terms = list(dict.fromkeys([*self._priors, *self.coefficients, *entrants]))
        start = np.array([self.coefficients.get(term, (0, 0)) for term in terms], float).ravel()
        weights = regression.fit(self._fitted(terms), self._offsets, self._penalty(terms), start)
        pairs = zip(terms, weights.reshape(-1, 2).tolist(), strict=True)
        self.coefficients = {term: (a, b) for term, (a, b) in pairs if a or b}
        return self.coefficients

    def validate(self) -> tuple[np.ndarray, np.ndarray]:
        """The cross-entropy and the estimated rank of each validation query."""
        offsets = self._negatives.offsets[self._queries.fitted :]
        scores = self._scores()[self._queries.fitted :]
        ahead = (np.sign(scores[:, 1:] - scores[:, :1]) + 1) / 2
        losses = regression.softmax(scores + offsets)[1]
        return losses, 1 + (ahead * np.exp(offsets[:, 1:])).sum(1)

    def _admit(self) -> None:
        """Refits with the waiting terms of highest gain."""
        features = self._features
        waiting = [term for term in features.by_term if term not in self.coefficients]
        each = regression.gains(self._fitted(waiting), self._softmax()[0], self._penalty(waiting))
        gains = dict(zip(waiting, each.reshape(-1, 2).max(axis=1).tolist(), strict=True))
        ranked = (
            t for t in sorted(gains, key=lambda t: -gains[t]) if gains[t] > self._config.min_gain
        )
        affordable = (term for term in ranked if features.work.get(term, 0) < _MAX_WORK)
        best = list(
            islice(filterfalse(self._idle(waiting).__contains__, affordable), 2 * _ENTRANTS)
        )
        features.forget(term for term in waiting if isinstance(term, AnyRule) and term not in best)
        if entrants := best[:_ENTRANTS]:
            features.complete(entrants)
            self.refit(entrants)

    def _idle(self, waiting: Sequence[Term]) -> set[Term]:
        """The rules with a branch that fire just where a shorter rule does."""
        rules = [term for term in (*self.coefficients, *waiting) if isinstance(term, Rule)]
        shortest: dict[tuple[int, int], Rule] = {}
        return {
            rule
            for rule in sorted(rules, key=lambda rule: len(rule.body))
            if shortest.setdefault(self._features.profiles[rule].fingerprint, rule) != rule
            and rule.shape in BRANCHED
        }

    def _weights(self) -> np.ndarray:
        return np.array(list(self.coefficients.values()), np.float32).ravel()

    def _scores(self) -> np.ndarray:
        scores = self._features.matrix(list(self.coefficients)).T @ self._weights()
        return scores.reshape(self._negatives.offsets.shape)

    def _softmax(self) -> tuple[np.ndarray, np.ndarray]:
        return regression.softmax(self._scores()[: self._queries.fitted] + self._offsets)

    def _loss(self) -> float:
        """Of a query, with its share of the L1 penalty, so that fitting noise is no progress."""
        penalty = self._penalty(list(self.coefficients)).l1 @ abs(self._weights())
        return float(self._softmax()[1].sum() + penalty) / self._queries.fitted

    def _fitted(self, terms: Sequence[Term]) -> sparse.csr_array:
        features = self._features.matrix(terms)
        whole = self._queries.fitted == len(self._queries)
        return features if whole else features[:, : self._offsets.size]

    def _penalty(self, terms: Sequence[Term]) -> Penalty:
        return model_penalty(terms, self._features, self._l1, self._config.l2 * self._l1)
