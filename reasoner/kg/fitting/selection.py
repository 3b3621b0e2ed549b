"""Chooses one relation's rules for the rulebook. A rule serves both directions."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from reasoner.kg.data.arcs import X, Y, arc_of, given_variable
from reasoner.kg.fitting.assembly import DIGITS, Assembled
from reasoner.kg.fitting.coefficients import Coefficients, Term
from reasoner.kg.fitting.elimination import SmallRegression, eliminate
from reasoner.kg.fitting.fit import Fit
from reasoner.kg.fitting.penalties import rulebook_penalty, rulebook_price
from reasoner.kg.fitting.settings import FitSettings
from reasoner.kg.grounding.counting import count_all
from reasoner.kg.grounding.types import count_unary
from reasoner.kg.mining.queries import draw_queries
from reasoner.kg.mining.recounting import counts_of
from reasoner.kg.mining.training_data import TrainingData
from reasoner.kg.rules.clauses import to_clause
from reasoner.kg.rules.containment import is_surer, shortenings
from reasoner.kg.rules.rule import BRANCHED, Rule
from reasoner.kg.rules.rule_set import WeightedRule, best_first, is_definition
from reasoner.kg.rules.unary import row_of
from reasoner.logic.subsumption import subsumes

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
        self._data, self._relation = data, relation
        # A rulebook names each of its terms, so it has no routes and no families.
        self._config = config = replace(
            config, proximity=False, constant_rules=0, rivals=_NEGATIVES
        )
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
            joining: list[Rule] = [rule for rule in self._known if not rule.is_unary]
            joining.sort(key=lambda rule: -self._confidence(rule))
            return self._assembled(self._without_idle(joining)[:size])
        rules = self._narrow(self._candidates(size + _SPARE_RULES), size * 3 // 2 + 1, _SHARES[0])
        rules = self._narrow(self._without_idle(self._counted(rules)), size, _SHARES[1])
        return self._assembled(self._narrow(rules, size, _SHARES[2], is_open=False))

    def _candidates(self, number: int) -> list[Rule]:
        """The best rules that join X and Y, without their idle atoms.

        The surest are among them whatever their weight, since in the whole model many rules with a
        constant may do their work. A rule with a branch has to beat the same rule without it.
        """
        joining = [each for each in self._known.values() if not each.rule.is_unary]
        rules: dict[Rule, None] = {}
        for order, limit in ((sorted(joining, key=best_first), number // 4), (joining, number)):
            for each in order:
                if len(rules) < limit:
                    rule = self._shortened(each.rule)
                    bare = shortenings(rule) if rule.shape in BRANCHED else ()
                    rules |= dict.fromkeys(
                        [rule, *(self._shortened(r) for r in bare if r in self._known)]
                    )
                    for end in self._ends:
                        end.setdefault(rule, end[each.rule])
        return list(rules)

    def _counted(self, rules: list[Rule]) -> list[Rule]:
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
        self, rules: list[Rule], size: int, share: float, is_open: bool = True
    ) -> list[Rule]:
        """Keeps the best `size`. Types and rules with a constant may join while it `is_open`."""
        if not (fits := self._draw(rules, share)):
            return []
        if is_open:
            rules = rules + self._entrants(fits, rules)
        queries = sum(len(fit.queries) for fit in fits)
        work = [sum(fit.features.work.get(rule, 0) for fit in fits) / 2 for rule in rules]
        known = [self._known[rule] for rule in rules]
        prices = np.array(
            [rulebook_price(*pair, queries) for pair in zip(known, work, strict=True)]
        )
        # A sure rule is easier to trust.
        favours = 1 + np.array(list(map(self._confidence, rules)))
        if definition := self._definition(rules):  # Rules that restate the head would displace it.
            prices[rules.index(definition)] = -np.inf
        terms: list[Term] = [*self._config.priors, *rules]
        models, first = [_in_full(fit, terms) for fit in fits], len(terms) - len(rules)
        left = eliminate(models, np.arange(first, len(terms)), favours, prices, size)
        self._ends = [{}, {}]
        for fit, model in zip(fits, models, strict=True):
            pairs = zip(model.terms, model.weights.reshape(-1, 2).tolist(), strict=True)
            fit.coefficients = {terms[i]: (a, b) for i, (a, b) in pairs}
            kept = fit.coefficients if is_open else fit.with_sure_rules_ahead()
            self._ends[given_variable(fit.queries.arc)] = kept
        return [rules[index] for index in left - first]

    def _draw(self, rules: list[Rule], share: float) -> list[Fit]:
        """A fit of `rules` in each direction, on negative samples that they draw themselves."""
        data, config, fits = self._data, self._config, []
        terms: list[Term] = [*config.priors, *rules]
        # Most queries are of the largest relations, so those get the most care.
        scale = math.sqrt(data.sizes[self._relation] * data.sizes.sum() / (data.sizes @ data.sizes))
        number = math.ceil(share * max(scale * config.queries, _MIN_QUERIES))
        for end, before in enumerate(self._ends):
            queries = draw_queries(data, arc_of(self._relation, end), number, 0, self._rng)
            start = {term: before.get(term, (0, 0)) for term in terms}
            if len(queries):
                fits.append(
                    Fit(data, queries, start, rulebook_penalty, config, self._rng, all_up_to=0)
                )
        return fits

    def _entrants(self, fits: list[Fit], rules: list[Rule]) -> list[Rule]:
        """Of those that fire on the same candidates, only one."""

        def firings(rule: Rule) -> object:
            end = row_of(rule).variable if rule.shape == "type" else None
            own = (fit for fit in fits if given_variable(fit.queries.arc) != end)
            return end, *(fit.features.profiles[rule].fingerprint for fit in own)

        data = self._data
        offered = [
            rule
            for rule, each in self._known.items()
            if rule.is_unary
            and rule.shape == "constant"
            and _merit(each)
            and (each.counts.held_out_support >= _MIN_SUPPORT or each.origin == "imported")
        ][:_CONSTANTS]
        for fit in fits:
            fit.refit()
            offered += fit.new_types(_TYPES) if self._config.types else []
        offered = [r for r in dict.fromkeys(offered) if r not in rules and not data.vetoes.ban(r)]
        for fit in fits:
            fit.features.add_rules(offered)
        gains = np.sum([fit.gains(offered) for fit in fits], axis=0)
        taken, distinct = set(map(firings, rules)), dict[object, Rule]()
        for index in np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > 1)]:
            if (key := firings(offered[index])) not in taken:
                distinct.setdefault(key, offered[index])
        best = list(distinct.values())[:_ENTRANTS]
        new = [rule for rule in best if rule not in self._known]
        for rule, counts in count_unary(data.graph, data.grounder.types, new).items():
            self._known[rule] = WeightedRule(rule, counts, "constant", (0, 0))
        return best

    def _shortened(self, rule: Rule) -> Rule:
        """Without its idle atoms."""
        shorter = list(shortenings(rule))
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

    def _without_idle(self, rules: list[Rule]) -> list[Rule]:
        """Leaves out a rule that is another of them with idle atoms."""
        names = self._data.dataset.vocabulary
        clauses = {rule: to_clause(rule, names) for rule in rules}

        def is_idle(rule: Rule, part: Rule) -> bool:
            surer = is_surer(self._confidence(rule), self._confidence(part))
            return rule != part and not surer and subsumes(clauses[part], clauses[rule])

        parts = [rule for rule in rules if not rule.is_unary]
        return [rule for rule in rules if not any(is_idle(rule, part) for part in parts)]

    def _definition(self, rules: list[Rule]) -> Rule | None:
        best = min((self._known[rule] for rule in rules), key=best_first, default=None)
        return best.rule if best and is_definition(best) else None

    def _confidence(self, rule: Rule) -> float:
        return self._known[rule].counts.held_out.smoothed_confidence

    def _assembled(self, rules: list[Rule]) -> Assembled:
        found = []
        for rule in rules:
            table = np.round([end.get(rule, (0, 0)) for end in self._ends], DIGITS).T
            if table.any() or is_definition(self._known[rule]):
                fires, groundings = map(tuple, table.tolist())
                found.append(
                    replace(self._known[rule], weights=fires, grounding_weights=groundings)
                )
        priors = {
            arc_of(self._relation, index): weights
            for index, end in enumerate(self._ends)
            for own in [{n: round(end.get(n, (0, 0))[0], DIGITS) for n in self._config.priors}]
            if (weights := {name: weight for name, weight in own.items() if weight})
        }
        return Assembled(sorted(found, key=best_first), priors)


def _in_full(fit: Fit, terms: list[Term]) -> SmallRegression:
    """The fit with a dense matrix, since elimination needs its second derivatives."""
    features = fit.matrix(terms).T.toarray(order="C")
    penalty = fit.penalty(terms, fit.features)
    return SmallRegression(features, fit.offsets, penalty, fit.weights(terms))


def _merit(each: WeightedRule) -> float:
    """A guess at what a rule does in its favour. A user's rule always gets a hearing."""
    weight = np.add(each.weights, each.grounding_weights).clip(0).sum()
    return (weight + 100 * (each.origin == "imported")) * math.sqrt(each.counts.held_out_support)
