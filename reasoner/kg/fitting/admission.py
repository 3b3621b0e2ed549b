"""Forward selection: of the rules that are offered to a fit, those with the highest gain join."""

from collections.abc import Sequence

from reasoner.kg.fitting.coefficients import Term
from reasoner.kg.fitting.fit import Fit
from reasoner.kg.fitting.settings import FitSettings
from reasoner.kg.rules.rule import BRANCHED, Rule

_BATCH = 200  # rules that are grounded, and held in memory, at once
_ENTRANTS = 50  # terms that join the fit at once; as many again wait for the next turn
_TYPES = 30  # that are offered with a value, and as many without
_MAX_WORK = 1e5  # multiply-adds for a query
_TRIAL = 0.01  # of `rule_work`, which a candidate may cost before its gain is known


def offer(fit: Fit, rules: Sequence[Rule], config: FitSettings) -> None:
    """Lets the best of `rules` join, and the best types and families."""
    if config.types:
        fit.features.add_rules(fit.new_types(_TYPES))
    for start in range(0, len(rules), _BATCH):
        fit.features.add_rules(rules[start : start + _BATCH], config.rule_work * _TRIAL)
        _admit(fit, config.min_gain)
    _admit(fit, config.min_gain)


def too_costly(fit: Fit, rules: Sequence[Rule]) -> list[Rule]:
    """Those of the offered `rules` that had no fair chance to join."""
    work, over = fit.features.work, fit.features.over_budget
    left = (rule for rule in rules if rule not in fit.coefficients)
    return [rule for rule in left if rule in over or work.get(rule, 0) >= _MAX_WORK]


def _admit(fit: Fit, min_gain: float) -> None:
    """Refits with the waiting terms of highest gain."""
    features = fit.features
    waiting = [term for term in features.by_term if term not in fit.coefficients]
    gains, idle = dict(zip(waiting, fit.gains(waiting), strict=True)), _idle(fit, waiting)
    best = [
        term
        for term in sorted(gains, key=lambda term: -gains[term])
        if gains[term] > min_gain and features.work.get(term, 0) < _MAX_WORK and term not in idle
    ][: 2 * _ENTRANTS]
    features.forget(term for term in waiting if isinstance(term, Rule) and term not in best)
    if entrants := best[:_ENTRANTS]:
        features.complete(entrants)
        fit.refit(entrants)


def _idle(fit: Fit, waiting: Sequence[Term]) -> set[Term]:
    """The rules with a branch that fire just where a shorter rule does."""
    rules = [t for t in (*fit.coefficients, *waiting) if isinstance(t, Rule) and not t.is_unary]
    shortest: dict[tuple[int, int], Rule] = {}
    return {
        rule
        for rule in sorted(rules, key=lambda rule: len(rule.body))
        if shortest.setdefault(fit.features.profiles[rule].fingerprint, rule) != rule
        and rule.shape in BRANCHED
    }
