"""What a term pays for its weights, in the whole model and in the rulebook."""

from collections.abc import Sequence

import numpy as np

from reasoner.kg.fitting.coefficients import Term
from reasoner.kg.fitting.features import Features, Profile
from reasoner.kg.fitting.regression import Penalty
from reasoner.kg.mining.constants import Family
from reasoner.kg.rules.rule import BRANCHED, Rule
from reasoner.kg.rules.rule_set import WeightedRule
from reasoner.kg.rules.unary import ANY, row_of
from reasoner.kg.rules.weighting import LINK_PRIORS, ROUTES

# A rule's L1 penalty grows by its whole for this many more atoms, or this much work for a query.
_ATOMS, _WORK = 5, 3000
_GROUNDINGS_L2 = 0.3  # against the penalty on firing
_PRIOR_L2 = 0.1
_RULEBOOK_L2, _TYPE_L2 = 8.0, 1.0
# Nats that the best of many rules saves by chance: of those that name an entity, and of others.
_CHANCE_NAMED, _CHANCE = 9.0, 2.0
_BRANCH = 10  # atoms. One that joins nothing is the hardest to make sense of.
_ATOM_PRICE = 0.35  # nats, and as many again for each thousand queries


def model_penalty(l1: float, ratio: float, terms: Sequence[Term], features: Features) -> Penalty:
    """Long and costly rules must add more. `ratio` is that of the L2 penalty to `l1`."""
    l2 = ratio * l1

    def of(term: Term) -> tuple[float, ...]:
        """L1 for each feature, then L2."""
        if isinstance(term, str) and term not in ROUTES:
            return 0, 0, _PRIOR_L2, _PRIOR_L2
        if isinstance(term, Family):
            return l1, l1, l2, l2 * _GROUNDINGS_L2
        own, profile = l1, features.profiles[term]
        if isinstance(term, Rule) and not term.is_unary:
            extra = l1 * ((len(term.body) - 1) / _ATOMS + features.work[term] / _WORK)
            doubt, (fires, logs) = _doubt(term, profile), _squares(l2, profile)
            return doubt * l1 + extra, (l1 + extra) * (1 + profile.padding), doubt * fires, logs
        if isinstance(term, str):  # Where a rule says the same, the rule should say it.
            own, profile = l1 * (1 + len(ROUTES[term]) / _ATOMS), profile._replace(rarity=1)
        return own, own * (1 + profile.padding), *_squares(l2, profile)

    table = np.array([of(term) for term in terms], float).reshape(-1, 4)
    # Links only count against. In favour they'd take the place of a rule that names the link.
    signs = np.array([isinstance(term, Family) - (term in LINK_PRIORS) for term in terms])
    return Penalty(table[:, :2].ravel(), table[:, 2:].ravel(), signs.repeat(2))


def rulebook_penalty(terms: Sequence[Term], features: Features) -> Penalty:
    """A rule only counts in favour, so that it means what it says."""

    def of(term: Term) -> tuple[float, float]:
        if isinstance(term, str):
            return _PRIOR_L2, _PRIOR_L2
        # Two types that say the same would otherwise halve their penalty by sharing a weight.
        is_type = isinstance(term, Rule) and term.shape == "type"
        return _squares(_TYPE_L2 if is_type else _RULEBOOK_L2, features.profiles[term])

    l2 = list(map(of, terms))
    signs = [-(term in LINK_PRIORS) if isinstance(term, str) else 1 for term in terms]
    return Penalty(np.zeros(2 * len(terms)), np.ravel(l2), np.repeat(signs, 2))


def rulebook_price(each: WeightedRule, work: float, queries: int) -> float:
    """The loss that a rule must save. Of two that save as much, the shorter is left."""
    rule = each.rule
    atoms = len(rule.atoms) + _BRANCH * (rule.shape in BRANCHED)
    chance = _CHANCE_NAMED if rule.is_unary and row_of(rule).value != ANY else _CHANCE
    return chance + _ATOM_PRICE * (1 + queries / 1000) * atoms + work / _WORK


def _doubt(rule: Rule, profile: Profile) -> float:
    """From 1, for a rule that is right half the time or less, to 0 for one that always is.

    A sure rule's weight is then nearly free, so the rule takes the credit for what it explains,
    and softer terms get only what is left. Of long rules there are many, so they need more cases.
    """
    cases = max(profile.predictions, profile.support) + len(rule.body) ** 2
    return min(1, 2 * (1 - profile.support / cases)) ** 2


def _squares(l2: float, profile: Profile) -> tuple[float, float]:
    """A selective rule may have a larger weight.

    Padding costs more, or an idle atom that multiplies the groundings would be a cheap way to a
    high score.
    """
    return l2 / profile.rarity**2, l2 * _GROUNDINGS_L2 * (1 + profile.padding) ** 2
