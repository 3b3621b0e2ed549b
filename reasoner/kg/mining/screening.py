"""Chooses among rules by their counts alone."""

from collections.abc import Iterable
from itertools import islice

from reasoner.kg.grounding.counting import UNSUPPORTED, count, is_affordable
from reasoner.kg.grounding.grounder import Grounder
from reasoner.kg.mining.scores import SCORES
from reasoner.kg.mining.settings import CountSettings
from reasoner.kg.rules.counts import Counts
from reasoner.kg.rules.rule import Rule

Candidates = dict[Rule, Counts]


def screen(grounder: Grounder, rule: Rule, config: CountSettings) -> Counts | None:
    """A first, cheap `count`."""
    budget, rows = config.screen_budget, config.screen_rows
    return count(grounder, rule, budget, max_rows=rows, min_support=config.min_support)


def best_counted(
    grounder: Grounder, rules: Iterable[Rule], number: int, config: CountSettings
) -> tuple[Candidates, int]:
    """At most `number` of a relation's rules, and how many were too costly to count."""
    first = {rule: screen(grounder, rule, config) for rule in sorted(rules)}
    screened = _distinct(first.items())

    def in_full(rule: Rule) -> Counts | None:
        if not is_affordable(grounder, rule, config.budget):
            return None
        if screened[rule].exact:
            return screened[rule]
        return count(grounder, rule, config.budget, min_support=config.min_support)

    best = {rule: in_full(rule) for rule in _best(screened, number)}
    return _distinct(best.items()), [*first.values(), *best.values()].count(None)


def _distinct(counted: Iterable[tuple[Rule, Counts | None]]) -> Candidates:
    """Of rules that make the same predictions, the shortest: a sum would count them twice."""
    shortest: dict[Counts, Rule] = {}
    for rule, counts in sorted(counted, key=lambda pair: (len(pair[0].body), pair[0])):
        if counts is not None and counts != UNSUPPORTED:
            shortest.setdefault(counts, rule)
    return {rule: counts for counts, rule in shortest.items()}


def _best(candidates: Candidates, number: int) -> list[Rule]:
    """Takes turns between broad and precise rules, and between chains and graph-like ones."""
    places: dict[Rule, int] = {}
    for linear in (True, False):
        group = [rule for rule in candidates if (rule.shape == "linear") == linear]
        for score in (SCORES["quality"], SCORES["confidence"]):
            for place, rule in enumerate(sorted(group, key=lambda rule: -score(candidates[rule]))):
                places[rule] = min(place, places.get(rule, place))
    return list(islice(sorted(places, key=places.__getitem__), number))
