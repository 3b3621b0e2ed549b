"""Takes candidate rules from their sources, and offers each rule once."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice

import numpy as np

from reasoner.kg.data.graph import Graph
from reasoner.kg.rules.rule import Rule

Source = Sequence[Iterator[Rule]]  # for each relation, its rules from the best down


class Supply:
    def __init__(
        self,
        graph: Graph,
        imported: Iterable[Rule],
        is_banned: Callable[[Rule], bool] = lambda _: False,
    ) -> None:
        self._is_banned = is_banned
        # For each relation, its rules with their origin: the source that offered each first.
        self.offered: list[dict[Rule, str]] = [{} for _ in range(graph.num_relations)]
        self._imported: list[list[Rule]] = [[] for _ in self.offered]
        for rule in sorted(set(imported), key=str):
            if is_about(graph, rule):
                self._imported[rule.relation].append(rule)

    def take(self, quotas: np.ndarray, sources: Mapping[str, Source]) -> list[list[Rule]]:
        """For each relation, the imported rules if they are new, and at most its quota of others.

        Each source, named by its origin, fills an equal part, and what the others leave.
        """
        taken = []
        for relation, quota in enumerate(map(int, quotas)):
            imported = self._new(relation, "imported", self._imported[relation], None)
            rules: list[Rule] = []
            for origin, source in list(sources.items())[:-1]:
                rules += self._new(relation, origin, source[relation], quota // len(sources))
            for origin, source in reversed(list(sources.items())):
                rules += self._new(relation, origin, source[relation], quota - len(rules))
            taken.append(imported + rules)
        return taken

    def add(self, origins: Mapping[Rule, str], taken: list[list[Rule]]) -> None:
        """Puts those of some rules that are new before the `taken` ones."""
        for rule, origin in reversed(list(origins.items())):
            taken[rule.relation][:0] = self._new(rule.relation, origin, [rule], None)

    def _new(
        self, relation: int, origin: str, rules: Iterable[Rule], number: int | None
    ) -> list[Rule]:
        offered = self.offered[relation]
        allowed = (rule for rule in rules if rule not in offered and not self._is_banned(rule))
        new = list(islice(allowed, number))
        offered |= dict.fromkeys(new, origin)
        return new


def is_about(graph: Graph, rule: Rule) -> bool:
    """False for a rule that uses a name which only test facts have."""
    entities_seen = max(rule.constants.values(), default=0) < graph.num_entities
    return entities_seen and max(rule.relations) < graph.num_relations
