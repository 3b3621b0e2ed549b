"""Searches for *definitions*: single rules that give most of a relation's facts, and little else.

A rule is judged by its own F1, and may not use the head's relation, so no rule takes another's
credit. Each round grounds changes to the best rules so far, of the relations that still gain.
"""

import heapq
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from reasoner.hooks import Hooks
from reasoner.kg.grounding.counting import count_all, is_affordable
from reasoner.kg.grounding.grounder import Budget
from reasoner.kg.mining import evidence
from reasoner.kg.mining.additions import Additions
from reasoner.kg.mining.settings import SearchSettings
from reasoner.kg.mining.training_data import TrainingData
from reasoner.kg.rules.containment import shortenings
from reasoner.kg.rules.counts import Counts
from reasoner.kg.rules.rule import Rule, length_penalty
from reasoner.runtime.parts import storable
from reasoner.runtime.workers import Workers

Seeds = Mapping[str, Sequence[Iterator[Rule]]]  # the rules to start from, by origin and relation

_MIN_FACTS = 30  # Fewer fit many definitions by chance.
_MIN_COVERAGE = 0.6
_TRIED = 10  # seeds, for each that is grounded
_CHILDREN = 3  # of a parent, on average
_PARENTS_A_TASK = 12
_AGAIN = 0.5  # of a parent's merit, for each time that it has been one
_SHORTENED = 2  # of a task's parents
_AHEAD = 6  # rounds that what is left of the budget must last; most relations stop sooner
_PROGRESS = 1.05  # times the best F1 so far
_PATIENCE, _NEAR_PATIENCE = 2, 5  # rounds without progress
_NEAR = 0.3  # the merit from which a definition may be near
_FINALISTS = 5
_MIN_F1 = 0.2  # of a finalist


@storable
class Found(NamedTuple):
    counts: Counts | None  # None if it is too costly
    origin: str


@dataclass
class _State:
    """Of one relation."""

    found: dict[Rule, Found] = field(default_factory=dict)
    expanded: dict[Rule, int] = field(default_factory=dict)  # times
    best: float = 0.0
    stalled: int = 0  # rounds

    def merit(self, rule: Rule) -> float:
        """No added atom brings a lost fact back, so coverage counts for more than in F1."""
        counts = self.found[rule].counts
        if counts is None or counts.coverage < _MIN_COVERAGE:
            return 0.0
        return counts.penalised_f1(length_penalty(len(rule.atoms))) * counts.coverage**4

    def parents(self, number: int) -> list[Rule]:
        """The best rule is always among them."""
        usable = (rule for rule in self.found if self.merit(rule))
        best = heapq.nlargest(
            number, usable, lambda r: self.merit(r) * _AGAIN ** self.expanded.get(r, 0)
        )
        best = list(dict.fromkeys([max(self.found, key=self.merit), *best]))[:number]
        self.expanded |= {rule: self.expanded.get(rule, 0) + 1 for rule in best}
        return best


class _Task(NamedTuple):
    parents: dict[Rule, Counts]
    again: list[Rule]  # the parents that have been changed before
    seen: list[Rule]
    quota: int
    seed: list[int]


class Finalists(NamedTuple):
    origins: dict[Rule, str]  # a few rules of each relation, from the best down
    grounded: int  # the rules that the search counted


def search_definitions(
    workers: Workers[TrainingData], seeds: Seeds, config: SearchSettings, hooks: Hooks
) -> Finalists:
    search = _Search(workers, config, hooks)
    search.start(seeds)
    while not search.is_over:
        search.step()
    return Finalists(search.best(), search.grounded)


class _Search:
    def __init__(
        self, workers: Workers[TrainingData], config: SearchSettings, hooks: Hooks
    ) -> None:
        self._workers, self._config, self._hooks = workers, config, hooks
        large = np.flatnonzero(workers.context.sizes >= _MIN_FACTS).tolist()
        self._states = {relation: _State() for relation in large if config.search}
        self.grounded, self._round = 0, 0

    def start(self, seeds: Seeds) -> None:
        config = self._config
        quota = self._quota(len(self._states)) * (2 if config.search_rounds else 1)
        tried = _TRIED if config.guidance else 1
        tasks = [
            {
                rule: origin
                for origin, source in seeds.items()
                for rule in islice(
                    (r for r in source[relation] if not r.is_recursive), tried * quota
                )
            }
            for relation in self._states
        ]
        self._run(partial(_seeds, config, quota), tasks, list(map(len, tasks)))

    @property
    def is_over(self) -> bool:
        return self._round > self._config.search_rounds or not self._active()

    def step(self) -> None:
        """One round of changes."""
        active = self._active()
        quota, tasks = self._quota(len(active)), []
        for relation in active:
            state = self._states[relation]
            parents = state.parents(math.ceil(quota / _CHILDREN))
            for first in range(0, len(parents), _PARENTS_A_TASK):
                some = parents[first : first + _PARENTS_A_TASK]
                task = _Task(
                    parents={rule: counts for rule in some if (counts := state.found[rule].counts)},
                    again=[rule for rule in some if state.expanded[rule] > 1],
                    seen=list(state.found),
                    quota=math.ceil(quota * len(some) / len(parents)),
                    seed=[self._config.seed, self._round, relation, first],
                )
                tasks.append(task)
        self._run(partial(_children, self._config), tasks, [task.quota for task in tasks])

    def best(self) -> dict[Rule, str]:
        return {
            rule: state.found[rule].origin
            for state in self._states.values()
            for rule in heapq.nlargest(_FINALISTS, state.found, state.merit)
            if (counts := state.found[rule].counts) and counts.f1 >= _MIN_F1
        }

    def _active(self) -> list[int]:
        return [
            relation
            for relation, state in self._states.items()
            if state.best and state.stalled < (_NEAR_PATIENCE if state.best > _NEAR else _PATIENCE)
        ]

    def _quota(self, relations: int) -> int:
        """What is left of the budget, for each relation in this round."""
        config = self._config
        rounds = config.search_rounds + 1 - self._round
        return max(
            _CHILDREN, (config.search - self.grounded) // max(relations, 1) // min(rounds, _AHEAD)
        )

    def _run(
        self, function: Callable[..., dict[Rule, Found]], tasks: Sequence[object], loads: list[int]
    ) -> None:
        parts = self._workers.run_stage(f"search-{self._round}", function, tasks, loads)
        for rule, found in chain.from_iterable(part.items() for part in parts):
            self._states[rule.relation].found.setdefault(rule, found)
        self.grounded += sum(map(len, parts))
        self._round += 1
        for state in self._states.values():
            best = max(map(state.merit, state.found), default=0)
            state.stalled = 0 if best > _PROGRESS * state.best else state.stalled + 1
            state.best = best
        figures = {"grounded": self.grounded, "relations": len(self._active())}
        self._hooks.record("search", self._round, figures)


def _seeds(
    config: SearchSettings, quota: int, data: TrainingData, origins: dict[Rule, str]
) -> dict[Rule, Found]:
    if not origins:
        return {}
    facts = data.examples(next(iter(origins)).relation)
    facts = np.random.default_rng(config.seed).permutation(facts)[: evidence.BITS]
    wide = (
        r
        for r in origins
        if not config.guidance or evidence.covers(data.graph, r.body, facts).mean() >= _MIN_COVERAGE
    )
    return _ground(config, data, {rule: origins[rule] for rule in islice(wide, quota)})


def _children(config: SearchSettings, data: TrainingData, task: _Task) -> dict[Rule, Found]:
    """A parent's shortenings come first. The best additions of all parents compete for the rest."""
    rng, seen = np.random.default_rng(task.seed), set(task.seen)
    best = list(task.parents)[:_SHORTENED]
    new = {rule: "edit" for parent in best for rule in shortenings(parent) if rule not in seen}
    ranked = [
        Additions(data, rule, counts, rule in task.again, config, rng).ranked()
        for rule, counts in task.parents.items()
    ]
    merged = (rule for _, rule in heapq.merge(*ranked, key=lambda pair: -pair[0]))
    for rule in islice((r for r in merged if r not in seen and r not in new), task.quota):
        new[rule] = "edit"
    return _ground(config, data, new)


def _ground(
    config: SearchSettings, data: TrainingData, origins: dict[Rule, str]
) -> dict[Rule, Found]:
    """An estimate from a few rows can look perfect, so a good one must be confirmed on many."""
    grounder, budget = data.grounder, config.search_budget
    counted = count_all(grounder, origins, budget)
    doubtful = [
        r for r, counts in counted.items() if counts and not counts.exact and counts.f1 > _NEAR
    ]
    cheap = (
        rule
        for rule in doubtful
        if is_affordable(grounder, rule, Budget(budget.work / 3, budget.memory))
    )
    counted |= dict.fromkeys(doubtful) | count_all(grounder, cheap, config.count_budget)
    return {rule: Found(counts, origins[rule]) for rule, counts in counted.items()}
