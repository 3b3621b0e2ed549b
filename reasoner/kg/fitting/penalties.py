"""What a term pays for its weights, in the whole model and in the rulebook."""

from collections.abc import Sequence

import numpy as np

from reasoner.kg.fitting.coefficients import Term
from reasoner.kg.fitting.features import Features, Profile
from reasoner.kg.fitting.regression import Penalty
from reasoner.kg.mining.constants import Family
from reasoner.kg.rules.counts import UNSEEN
from reasoner.kg.rules.rule import BRANCHED, Rule, length_penalty
from reasoner.kg.rules.rule_set import WeightedRule
from reasoner.kg.rules.unary import ANY, row_of
from reasoner.kg.rules.weighting import LINK_PRIORS, ROUTES

_WORK = 3000  # multiply-adds for a query, for which a rule pays its L1 penalty once more
_GROUNDINGS_L2 = 0.3  # against the penalty on firing
_PRIOR_L2 = 0.1
_RULEBOOK_L2, _TYPE_L2 = 8.0, 1.0
# Nats that the best of many rules saves by chance: of those that name an entity, and of others.
_CHANCE_NAMED, _CHANCE = 9.0, 2.0
_READING = 0.35  # nats that any rule costs, and as many again for each thousand queries
_BRANCH = 11  # times that. An atom that joins nothing is the hardest to make sense of.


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
            extra = l1 * (length_penalty(term.length) - 1 + features.work[term] / _WORK)
            doubt, (fires, logs) = _doubt(profile), _squares(l2, profile)
            return doubt * l1 + extra, (l1 + extra) * (1 + profile.padding), doubt * fires, logs
        if isinstance(term, str):  # Where a rule says the same, the rule should say it.
            own, profile = l1 * length_penalty(1 + len(ROUTES[term])), profile._replace(rarity=1)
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
    reading = _READING * (1 + queries / 1000) * (_BRANCH if rule.shape in BRANCHED else 1)
    chance = _CHANCE_NAMED if rule.is_unary and row_of(rule).value != ANY else _CHANCE
    return (chance + reading) * length_penalty(rule.length) + work / _WORK


def is_sure(profile: Profile) -> bool:
    """Whether a rule is right nineteen times in twenty, where a query has an answer."""
    return _doubt(profile) <= 0.01


def _doubt(profile: Profile) -> float:
    """From 1, for a rule that is right half the time or less, to 0 for one that always is.

    A sure rule's weight is then nearly free, so the rule takes the credit for what it explains,
    and softer terms get only what is left.
    """
    cases = max(profile.predictions, profile.support) + UNSEEN
    return min(1, 2 * (1 - profile.support / cases)) ** 2


def _squares(l2: float, profile: Profile) -> tuple[float, float]:
    """A selective rule may have a larger weight.

    Padding costs more, or an idle atom that multiplies the groundings would be a cheap way to a
    high score.
    """
    return l2 / profile.rarity**2, l2 * _GROUNDINGS_L2 * (1 + profile.padding) ** 2
