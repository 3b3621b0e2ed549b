"""Chooses one relation's rules for the rulebook. A rule serves both directions."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from reasoner.kg.data.labels import X, Y, given_variable, label_of
from reasoner.kg.fitting import regression
from reasoner.kg.fitting.assembly import DIGITS, Assembled
from reasoner.kg.fitting.coefficients import Coefficients, Term, weighting
from reasoner.kg.fitting.elimination import SmallRegression, eliminate
from reasoner.kg.fitting.features import Features
from reasoner.kg.fitting.negatives import draw_negatives
from reasoner.kg.fitting.penalties import rulebook_penalty, rulebook_price
from reasoner.kg.fitting.settings import FitSettings
from reasoner.kg.grounding.counting import count_all
from reasoner.kg.grounding.traits import count_trait_rules
from reasoner.kg.mining.queries import Queries, draw_queries
from reasoner.kg.mining.recounting import counts_of
from reasoner.kg.mining.training_data import TrainingData
from reasoner.kg.mining.types import surprising_types
from reasoner.kg.rules.clauses import to_clause
from reasoner.kg.rules.containment import contains, is_surer, shortenings
from reasoner.kg.rules.rule import BRANCHED, Rule
from reasoner.kg.rules.rule_set import WeightedRule, best_first, is_definition
from reasoner.kg.rules.trait_rule import AnyRule, TraitRule

_SHARES = (0.12, 0.35, 0.7)  # of a relation's queries, for each draw of negative samples
_SHORTENED = "shortened"  # an origin
_MIN_QUERIES = 500
_NEGATIVES = 32
_SPARE_RULES = 30  # candidates that join X and Y, beyond the rulebook's size
_TYPES = 5  # offered in each draw and direction, with a value and without
_CONSTANTS, _ENTRANTS = 12, 10
_MIN_SUPPORT = 30  # of a rule with a constant; of so many, some always look good on fewer facts


class Selection:
    def __init__(
        self,
        data: TrainingData,
        relation: int,
        rules: Sequence[WeightedRule],
        priors: Sequence[dict[str, float]],
        config: FitSettings,
    ) -> None:
        """`rules`, and the `priors` of each direction, are those of the whole model."""
        self._data, self._relation, self._config = data, relation, config
        self._rng = np.random.default_rng([config.seed, relation])
        ranked = sorted(
            (each for each in rules if each.counts.held_out_support), key=_merit, reverse=True
        )
        self._known = {each.rule: each for each in ranked}
        self._ends: list[Coefficients] = [
            {name: (priors[end].get(name, 0), 0) for name in config.priors}
            | {each.rule: (each.weights[end], each.grounding_weights[end]) for each in ranked}
            for end in (X, Y)
        ]

    def choose(self, size: int) -> Assembled:
        """A relation with too few facts to fit keeps its best rules as they are."""
        if self._data.sizes[self._relation] < self._config.min_facts:
            joining: list[AnyRule] = [rule for rule in self._known if isinstance(rule, Rule)]
            joining.sort(key=lambda rule: -self._confidence(rule))
            return self._assembled(self._without_idle(joining)[:size])
        rules = self._narrow(self._candidates(size + _SPARE_RULES), size * 3 // 2 + 1, _SHARES[0])
        rules = self._narrow(self._without_idle(self._counted(rules)), size, _SHARES[1])
        return self._assembled(self._narrow(rules, size, _SHARES[2], is_open=False))

    def _candidates(self, number: int) -> list[AnyRule]:
        """The best rules that join X and Y, without their idle atoms.

        The surest are among them whatever their weight, since in the whole model many rules with a
        constant may do their work. A rule with a branch has to beat the same rule without it.
        """
        joining = [each for each in self._known.values() if isinstance(each.rule, Rule)]
        rules: dict[AnyRule, None] = {}
        for order, limit in ((sorted(joining, key=best_first), number // 4), (joining, number)):
            for each in order:
                if len(rules) < limit:
                    rule = self._shortened(each.rule)
                    bare = (
                        shortenings(rule)
                        if isinstance(rule, Rule) and rule.shape in BRANCHED
                        else ()
                    )
                    rules |= dict.fromkeys(
                        [rule, *(self._shortened(r) for r in bare if r in self._known)]
                    )
                    for end in self._ends:
                        end.setdefault(rule, end[each.rule])
        return list(rules)

    def _counted(self, rules: list[AnyRule]) -> list[AnyRule]:
        """A shortened rule was counted on a few rows only."""
        rough = [
            r
            for r in rules
            if self._known[r].origin == _SHORTENED and not self._known[r].counts.exact
        ]
        for rule, counts in counts_of(self._config, self._data, rough).items():
            self._known[rule] = replace(
                self._known[rule], counts=counts or self._known[rule].counts
            )
        return rules

    def _narrow(
        self, rules: list[AnyRule], size: int, share: float, is_open: bool = True
    ) -> list[AnyRule]:
        """Keeps the best `size`. Types and rules with a constant may join while it `is_open`."""
        if not (fits := self._draw(rules, share)):
            return []
        if is_open:
            rules = rules + self._entrants(fits, rules)
            for fit in fits:
                fit.refit(rules)
        queries, first = sum(len(fit.queries) for fit in fits), len(self._config.priors)
        work = [sum(fit.features.work.get(rule, 0) for fit in fits) / 2 for rule in rules]
        known = [self._known[rule] for rule in rules]
        prices = np.array(
            [rulebook_price(*pair, queries) for pair in zip(known, work, strict=True)]
        )
        favours = 1 + np.array(
            list(map(self._confidence, rules))
        )  # A sure rule is easier to trust.
        if definition := self._definition(rules):  # Rules that restate the head would displace it.
            prices[rules.index(definition)] = -np.inf
        models = [fit.model for fit in fits]
        left = eliminate(models, first + np.arange(len(rules)), favours, prices, size)
        fitted = {fit.queries.label: fit.coefficients for fit in fits}
        self._ends = [fitted.get(label_of(self._relation, end), {}) for end in (X, Y)]
        return [rules[index] for index in left - first]

    def _draw(self, rules: list[AnyRule], share: float) -> list["_SmallFit"]:
        """Fits `rules` in each direction, on negative samples that they draw themselves."""
        data, config, fits = self._data, self._config, []
        # Most queries are of the largest relations, so those get the most care.
        scale = math.sqrt(data.sizes[self._relation] * data.sizes.sum() / (data.sizes @ data.sizes))
        number = math.ceil(share * max(scale * config.queries, _MIN_QUERIES))
        for end, before in enumerate(self._ends):
            queries = draw_queries(data, label_of(self._relation, end), number, 0, self._rng)
            start: Coefficients = {
                term: before.get(term, (0, 0)) for term in (*config.priors, *rules)
            }
            if len(queries):
                fits.append(_SmallFit(data, queries, start, config, self._rng))
        return fits

    def _entrants(self, fits: list["_SmallFit"], rules: list[AnyRule]) -> list[TraitRule]:
        """Of those that fire on the same candidates, only one."""

        def firings(rule: AnyRule) -> object:
            end = rule.variable if isinstance(rule, TraitRule) and rule.shape == "type" else None
            own = (fit for fit in fits if given_variable(fit.queries.label) != end)
            return end, *(fit.features.profiles[rule].fingerprint for fit in own)

        data = self._data
        offered = [
            rule
            for rule, each in self._known.items()
            if isinstance(rule, TraitRule)
            and rule.shape == "constant"
            and _merit(each)
            and (each.counts.held_out_support >= _MIN_SUPPORT or each.origin == "imported")
        ][:_CONSTANTS]
        for fit in fits if self._config.types else ():
            found = fit.queries.label, fit.negatives.entities, fit.model.probabilities
            offered += surprising_types(data.grounder.traits, *found, _TYPES)
        offered = [r for r in dict.fromkeys(offered) if r not in rules and not data.vetoes.ban(r)]
        gains = np.sum([fit.gains(offered) for fit in fits], axis=0)
        taken, distinct = set(map(firings, rules)), dict[object, TraitRule]()
        for index in np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > 1)]:
            if (key := firings(offered[index])) not in taken:
                distinct.setdefault(key, offered[index])
        best = list(distinct.values())[:_ENTRANTS]
        new = [rule for rule in best if rule not in self._known]
        for rule, counts in count_trait_rules(data.graph, data.grounder.traits, new).items():
            self._known[rule] = WeightedRule(rule, counts, "constant", (0, 0))
        return best

    def _shortened(self, rule: AnyRule) -> AnyRule:
        """Without its idle atoms."""
        shorter = list(shortenings(rule)) if isinstance(rule, Rule) else []
        new = (each for each in shorter if each not in self._known)
        for each, counts in count_all(
            self._data.grounder,
            new,
            self._config.screen_budget,
            max_rows=self._config.screen_rows,
            singly=True,
        ).items():
            if counts:
                self._known[each] = WeightedRule(each, counts, _SHORTENED, (0, 0))
        best = max((r for r in shorter if r in self._known), key=self._confidence, default=None)
        if best is None or is_surer(self._confidence(rule), self._confidence(best)):
            return rule
        return self._shortened(best)

    def _without_idle(self, rules: list[AnyRule]) -> list[AnyRule]:
        """Leaves out a rule that is another of them with idle atoms."""
        names = self._data.dataset.vocabulary
        clauses = {rule: to_clause(rule, names) for rule in rules}

        def is_idle(rule: AnyRule, part: AnyRule) -> bool:
            surer = is_surer(self._confidence(rule), self._confidence(part))
            return rule != part and not surer and contains(clauses[rule], clauses[part])

        parts = [rule for rule in rules if isinstance(rule, Rule)]
        return [rule for rule in rules if not any(is_idle(rule, part) for part in parts)]

    def _definition(self, rules: list[AnyRule]) -> AnyRule | None:
        best = min((self._known[rule] for rule in rules), key=best_first, default=None)
        return best.rule if best and is_definition(best) else None

    def _confidence(self, rule: AnyRule) -> float:
        return self._known[rule].counts.held_out.smoothed_confidence

    def _assembled(self, rules: list[AnyRule]) -> Assembled:
        found = []
        for rule in rules:
            table = np.round([end.get(rule, (0, 0)) for end in self._ends], DIGITS).T
            if table.any() or is_definition(self._known[rule]):
                fires, groundings = map(tuple, table.tolist())
                found.append(
                    replace(self._known[rule], weights=fires, grounding_weights=groundings)
                )
        priors = {
            label_of(self._relation, index): weights
            for index, end in enumerate(self._ends)
            for own in [{n: round(end.get(n, (0, 0))[0], DIGITS) for n in self._config.priors}]
            if (weights := {name: weight for name, weight in own.items() if weight})
        }
        return Assembled(sorted(found, key=best_first), priors)


def _merit(each: WeightedRule) -> float:
    """A guess at what a rule does in its favour. A user's rule always gets a hearing."""
    weight = np.add(each.weights, each.grounding_weights).clip(0).sum()
    return (weight + 100 * (each.origin == "imported")) * math.sqrt(each.counts.held_out_support)


class _SmallFit:
    """The regression of one direction, on negative samples that `start` draws."""

    def __init__(
        self,
        data: TrainingData,
        queries: Queries,
        start: Coefficients,
        config: FitSettings,
        rng: np.random.Generator,
    ) -> None:
        self.queries, so_far = queries, weighting(queries.label, start, [])
        self.negatives = draw_negatives(data, queries, so_far, _NEGATIVES, rng, all_up_to=0)
        self.features = Features(data.grounder, queries, self.negatives, config.budget)
        self.features.add_trait_rules(list(so_far.trait_rules))
        self._fit(start)

    @property
    def coefficients(self) -> Coefficients:
        pairs = zip(self.model.terms, self.model.weights.reshape(-1, 2).tolist(), strict=True)
        return {self._terms[index]: (fires, log) for index, (fires, log) in pairs}

    def gains(self, rules: Sequence[TraitRule]) -> np.ndarray:
        """Of rules that may then be passed to `refit`."""
        self.features.add_trait_rules(rules)
        penalty = rulebook_penalty(rules, self.features)
        each = regression.gains(self.features.matrix(rules), self.model.probabilities, penalty)
        return each.reshape(-1, 2).max(axis=1)

    def refit(self, rules: Sequence[AnyRule]) -> None:
        """With those of `rules` that are new after the terms so far."""
        self._fit(self.coefficients | {r: (0, 0) for r in rules if r not in self._terms})

    def _fit(self, start: Coefficients) -> None:
        self._terms: list[Term] = list(start)
        self.model = SmallRegression(
            self.features.matrix(self._terms).T.toarray(order="C"),
            self.negatives.offsets,
            rulebook_penalty(self._terms, self.features),
            np.array(list(start.values()), float).ravel(),
        )
